"""GPNN's losses. Unlabelled entries, padding among them, count for nothing."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsar.hoi.scenes import UNLABELLED, Scene

# On logits; a satisfied label then reads 0.95 or 0.05 after the sigmoid.
HINGE_MARGIN = 3.0


def adjacency_loss(adjacency: Tensor, links: Tensor) -> Tensor:
    """L1, with links and non-links weighing the same in all: links are rare, and A would settle at 0."""
    return (_mean_where(1 - adjacency, links == 1) + _mean_where(adjacency, links == 0)) / 2


def hinge_loss(logits: Tensor, labels: Tensor, positive_weight: float) -> Tensor:
    """The weighted multi-label hinge: w · max(0, margin - y · s), with y = ±1, and w = 1 for negatives."""
    is_positive = labels == 1
    losses = (HINGE_MARGIN - torch.where(is_positive, logits, -logits)).relu()
    return _mean_where(torch.where(is_positive, positive_weight * losses, losses), labels != UNLABELLED)


def single_label_loss(person_logits: Tensor, object_logits: Tensor, scenes: Scene) -> Tensor:
    """Mean cross-entropy over people, plus that over objects."""
    total = person_logits.new_zeros(())
    for logits, kind in ((person_logits, scenes.is_person), (object_logits, ~scenes.is_person)):
        if (known := kind & (scenes.labels != UNLABELLED)).any():
            total = total + cross_entropy(logits[known], scenes.labels[known], label_smoothing=0.05)
    return total


def _mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=1)
