"""The fixed graphs of both models, as [K, V, V] with G[k, v, w] weighing sender v for receiver w."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from zsar.core.adjacency import symmetric_normalised
from zsar.skeleton.layouts import Layout


def direction_graphs(layout: Layout) -> Tensor:
    """AGCN's A: a joint receives itself, then its parent, then the mean of its children."""
    from_parent = _from_parent(layout)
    graphs = np.stack([np.eye(len(from_parent)), from_parent, from_parent.T])
    return torch.tensor(graphs / np.maximum(graphs.sum(axis=1, keepdims=True), 1), dtype=torch.float32)


def part_graphs(layout: Layout, parts: Iterable[Sequence[int]]) -> Tensor:
    """PB-GCN's: the identity, then D^-½ A D^-½ of the bones inside each part."""
    bones = _undirected(layout)
    inside = (bones * np.outer(member, member) for member in _members(layout, parts))
    graphs = [np.eye(len(bones)), *(symmetric_normalised(part, self_loops=False).toarray() for part in inside)]
    return torch.tensor(np.stack(graphs), dtype=torch.float32)


def crossing_graphs(layout: Layout, parts: Iterable[Sequence[int]]) -> Tensor:
    """For each of `part_graphs`, where its result goes when parts also merge over connecting edges:
    it stays at the part's own joints, and each joint just outside takes the mean of its neighbours inside."""
    bones = _undirected(layout)
    leaving = [np.zeros_like(bones), *(bones * np.outer(member, ~member) for member in _members(layout, parts))]
    graphs = [np.eye(len(bones)) + edges / np.maximum(edges.sum(axis=0), 1) for edges in leaving]
    return torch.tensor(np.stack(graphs), dtype=torch.float32)


def _from_parent(layout: Layout) -> np.ndarray:
    matrix = np.zeros((len(layout.joints),) * 2)
    for child, parent in layout.bones:
        matrix[parent, child] = 1
    return matrix


def _undirected(layout: Layout) -> np.ndarray:
    return (matrix := _from_parent(layout)) + matrix.T


def _members(layout: Layout, parts: Iterable[Sequence[int]]) -> list[np.ndarray]:
    return [np.isin(np.arange(len(layout.joints)), part) for part in parts]
