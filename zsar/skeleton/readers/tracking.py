"""Following people from frame to frame. Detectors list them in any order."""

from collections.abc import Sequence

import numpy as np
import scipy

# How far a person's joints can move between two frames, in body sizes; and how much further for each frame unseen.
_REACH = 1.0
_REACH_PER_FRAME = 0.1
_LONGEST_REACH = 3.0


def identities(frames: Sequence[Sequence[np.ndarray]]) -> list[dict[int, int]]:
    """For each frame, which person each pose [joints, coordinates] is: {person: its place in the frame's list}.

    A pose continues the nearest person within reach, or else starts a new one.
    """
    last_pose: list[np.ndarray] = []
    last_frame: list[int] = []
    result = []
    for number, frame in enumerate(frames):
        poses = {place: _seen_points(pose) for place, pose in enumerate(frame)}
        poses = {place: pose for place, pose in poses.items() if np.isfinite(pose).any()}
        places = list(poses)
        distances = np.array([_distance(pose, known) for pose in poses.values() for known in last_pose])
        distances = distances.reshape(len(places), len(last_pose))
        sizes = np.maximum.outer(list(map(_size, poses.values())), list(map(_size, last_pose)))
        reach = sizes * np.minimum(_REACH + _REACH_PER_FRAME * (number - np.array(last_frame)), _LONGEST_REACH)
        pairs = zip(*scipy.optimize.linear_sum_assignment(np.minimum(distances, reach.max(initial=0))), strict=True)
        person_of = {places[row]: int(person) for row, person in pairs if distances[row, person] <= reach[row, person]}
        for place, pose in poses.items():
            if place not in person_of:
                person_of[place] = len(last_pose)
                last_pose.append(pose)
                last_frame.append(number)
            last_pose[person_of[place]] = pose
            last_frame[person_of[place]] = number
        result.append({person: place for place, person in person_of.items()})
    return result


def _seen_points(pose: np.ndarray) -> np.ndarray:
    """Only x and y, since a third column may be a confidence."""
    return np.where(pose[:, :2].any(axis=1, keepdims=True), pose[:, :2], np.nan)


def _size(pose: np.ndarray) -> float:
    return float(np.linalg.norm(np.nanmax(pose, axis=0) - np.nanmin(pose, axis=0)))


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    if one.shape == other.shape and np.isfinite(gaps := np.linalg.norm(one - other, axis=1)).any():
        return float(np.nanmean(gaps))
    return float(np.linalg.norm(np.nanmean(one, axis=0) - np.nanmean(other, axis=0)))
