"""Poses as arrays, whose axes and people may be in any order."""

import numpy as np

from zsar.skeleton.readers.clip import by_person
from zsar.skeleton.readers.tracking import identities

_MEDIAPIPE_JOINTS = 33
_CLEARLY_MORE_ALIKE = 0.3
_ALIKE = 0.9


def read_array(array: np.ndarray) -> np.ndarray:
    """[frames, joints, coordinates], or with people first. Other orders of the axes are refused."""
    if array.ndim >= 3 and array.shape[-2] == _MEDIAPIPE_JOINTS and array.shape[-1] in (4, 5):
        array = array[..., :3]  # its visibility and presence follow, and it places even the joints that it cannot see
    if array.ndim != 4 or array.shape[-1] not in (1, 2, 3) or not array.size:
        return array
    array = np.array(array, np.float32)
    people, frames = array.shape[:2]
    if people > max(frames, 3):
        raise ValueError("seems to be (frames, people, joints, coordinates); save it as array.transpose(1, 0, 2, 3)")
    if people in (2, 3) and _has_coordinates_first(array):
        raise ValueError("seems to be (coordinates, frames, joints, people); save it as array.transpose(3, 1, 2, 0)")
    if people == 1:
        return array
    places = identities(list(array.swapaxes(0, 1)))
    pairs = {pair for frame in places for pair in frame.items()}
    if len(pairs) == len(dict(pairs)) == len({place for _, place in pairs}):  # each person keeps a place
        return array
    return by_person(
        [{person: array[place, time] for person, place in frame.items()} for time, frame in enumerate(places)]
    )


def _has_coordinates_first(array: np.ndarray) -> bool:
    """Whether it is the last axis that looks like people: one is absent, or they are shaped alike."""
    points = np.nan_to_num(array)
    if array.shape[-1] == 1 or not points[..., 1].any():
        return True
    first, third = points[0], points[-1]
    if len(array) == 3 and first.max() > 2 and third.any() and 0 <= third.min() <= third.max() <= 1.05:
        return True  # pixels, and then a confidence
    shapes = points.mean(axis=1)[:2, :, :2]
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    if not shapes[1].any():
        return False
    return _likeness(shapes.transpose(2, 1, 0)) > max(_likeness(shapes) + _CLEARLY_MORE_ALIKE, _ALIKE)


def _likeness(bodies: np.ndarray) -> float:
    """Of two bodies [2, joints, 2], by the coordinate in which they correlate best."""
    one, other = bodies / np.maximum(np.linalg.norm(bodies, axis=1, keepdims=True), 1e-9)
    return float(np.abs((one * other).sum(axis=0)).max())
