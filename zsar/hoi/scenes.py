"""Scenes as GPNN reads them: complete graphs of people and objects, over one or more time steps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor

UNLABELLED = -1


@dataclass(frozen=True)
class Scene:
    """S steps (1 for an image) and n nodes. A batch has the same fields with a leading axis, padded.

    `labels` is [S, n] of class numbers, or [S, n, classes] of 0 and 1 where several may hold.
    `labels` and `links`, the true adjacency, are `UNLABELLED` where they are not known.
    """

    nodes: Tensor  # [S, n, d_V]
    edges: Tensor  # [S, n, n, d_E]
    is_present: Tensor  # [S, n]
    is_person: Tensor  # [S, n]
    labels: Tensor
    links: Tensor  # [S, n, n]

    def to(self, device: torch.device) -> "Scene":
        return Scene(*(getattr(self, field.name).to(device) for field in fields(self)))


def batch_of(scenes: Sequence[Scene]) -> Scene:
    def padded(name: str) -> Tensor:
        parts = [getattr(scene, name) for scene in scenes]
        shape = [max(sizes) for sizes in zip(*(part.shape for part in parts), strict=True)]
        batch = parts[0].new_full((len(parts), *shape), UNLABELLED if name in ("labels", "links") else 0)
        for row, part in zip(batch, parts, strict=True):
            row[tuple(map(slice, part.shape))] = part
        return batch

    return Scene(*(padded(field.name) for field in fields(Scene)))
