"""Boxes are [..., 4]: left, top, right and bottom, in pixels."""

import numpy as np


def around(points: np.ndarray) -> np.ndarray:
    """Of points [n, 2], some of which may be NaN."""
    return np.concatenate([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).clip(0).prod(axis=-1)


def share_inside(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    return _shared_areas(inner, outer) / np.maximum(areas(inner), 1e-9)


def overlaps(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = _shared_areas(one, other)
    return shared / np.maximum(areas(one) + areas(other) - shared, 1e-9)


def _shared_areas(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])).clip(0).prod(axis=-1)
