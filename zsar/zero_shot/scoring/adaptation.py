"""Improving the answers for a batch of unlabelled videos from how they resemble one another (transductive)."""

import numpy as np

from zsar_base.maths import softmax, unit

# Chosen on UCF101 groups 1-10.
_NEIGHBOURS = 5
_CENTRE_STRENGTH = 10.0
_ROUNDS = 6
# Videos for each label in use: below the first there is nothing to learn from, and at the second, enough.
_SPARSE, _DENSE = 2, 6
# The spread of the labels' shares (std / mean): the labels are balanced below the first, and never above the second.
_EVEN, _UNEVEN = 0.35, 0.5
_ROWS_AT_ONCE = 1024


def adapted(probabilities: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Revise probabilities [videos, labels] over several rounds, given the videos' `vectors` [videos, D].

    Each round adds three terms to a video's logits: the labels of its nearest neighbours; its likeness to the mean
    of each label's other videos; and, if the batch already looks evenly spread over the labels, a bias that evens it.
    """
    counts = probabilities.sum(axis=0)
    shares = counts / len(vectors)
    labels_in_use = np.exp(-(shares * np.log(shares + 1e-12)).sum())
    trust = np.interp(len(vectors) / labels_in_use, (_SPARSE, _DENSE), (0, 1))
    if not trust or len(vectors) <= _NEIGHBOURS:
        return probabilities
    balance = trust * np.interp(counts.std() / counts.mean(), (_EVEN, _UNEVEN), (1, 0))

    points = unit(vectors - vectors.mean(axis=0))
    neighbours, closeness = _nearest(points)
    prior = np.log(probabilities + 1e-30)
    current = probabilities
    bias = np.zeros(len(counts))
    for _ in range(_ROUNDS):
        counts = current.sum(axis=0)
        to_centres = (points @ (points.T @ current) - current) / (counts - current + 2)
        from_neighbours = np.einsum("vk,vkl->vl", closeness, current[neighbours])
        bias -= balance * np.log((counts + 1) / (counts.mean() + 1))
        current = softmax(prior + trust * (from_neighbours + _CENTRE_STRENGTH * to_centres) + bias)
    return current


def _nearest(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    neighbours, closeness = [], []
    for start in range(0, len(points), _ROWS_AT_ONCE):
        cosines = points[start : start + _ROWS_AT_ONCE] @ points.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        nearest = np.argpartition(cosines, -_NEIGHBOURS)[:, -_NEIGHBOURS:].copy()
        neighbours.append(nearest)
        closeness.append(np.maximum(np.take_along_axis(cosines, nearest, axis=1), 0) ** 2)
    return np.concatenate(neighbours), np.concatenate(closeness)
