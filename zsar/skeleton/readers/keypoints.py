"""2D keypoints from pose detectors: OpenPose's folders and COCO's JSON. Both give x, y and a confidence."""

import re
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from video.paths import numeric_order
from zsar.skeleton.readers.clip import by_person
from zsar_base.files import read_json

OPENPOSE_FILE = re.compile(r"(?!\.)(.*?)_?(\d+)_keypoints\.json")

# A longer gap in the frame numbers is a mistake, not a few frames without a detection.
_LONGEST_GAP_FRAMES = 10_000


def openpose_files(path: Path) -> dict[int, Path]:
    """A clip's files by frame number. `path` is its folder, any one of its files, or FOLDER/CLIP_NAME."""
    folder = path if path.is_dir() else path.parent
    clips: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in folder.iterdir() if folder.is_dir() else ():
        if match := OPENPOSE_FILE.fullmatch(file.name):
            clips[match[1]][int(match[2])] = file
    if not path.is_dir():
        return clips.get(match[1] if (match := OPENPOSE_FILE.fullmatch(path.name)) else path.name, {})
    if len(clips) > 1:
        raise ValueError(f"holds {len(clips)} clips; name one, such as {path / min(clips)}")
    return next(iter(clips.values()), {})


def read_openpose(files: dict[int, Path]) -> np.ndarray:
    if max(files) - min(files) > len(files) + _LONGEST_GAP_FRAMES:
        raise ValueError("its frame numbers are too far apart for one clip")
    frames = []
    for number in range(min(files), max(files) + 1):
        people = read_json(files[number])["people"] if number in files else []
        frames.append([_joints(person.get("pose_keypoints_2d") or person["pose_keypoints"]) for person in people])
    return _tracked(frames)


def read_coco(data: Any) -> np.ndarray:
    """An annotation file, or a detector's list of results. Its images are the frames, in name order."""
    annotations = data if isinstance(data, list) else data["annotations"]
    names = (
        {}
        if isinstance(data, list)
        else {image["id"]: image.get("file_name", image["id"]) for image in data.get("images", [])}
    )
    people: dict[Hashable, list[np.ndarray]] = {image: [] for image in names}
    for annotation in annotations:
        people.setdefault(annotation["image_id"], []).append(_joints(annotation["keypoints"]))

    return _tracked(
        [people[image] for image in sorted(people, key=lambda image: numeric_order(str(names.get(image, image))))]
    )


def _joints(flat: list[float]) -> np.ndarray:
    joints = np.array(flat, np.float32).reshape(-1, 3)
    return np.where(joints[:, 2:] > 0, joints[:, :2], np.nan)


def _tracked(frames: list[list[np.ndarray]]) -> np.ndarray:
    """Detectors list people in any order. Give each the identity of the nearest person seen before."""
    last_seen: list[np.ndarray] = []
    identified = []
    for frame in frames:
        people = [joints for joints in frame if np.isfinite(joints).any()]
        costs = np.array([_distance(joints, known) for joints in people for known in last_seen])
        rows, columns = linear_sum_assignment(costs.reshape(len(people), len(last_seen)))
        identity = dict(zip(rows.tolist(), columns.tolist(), strict=True))
        for row, joints in enumerate(people):
            if row not in identity:
                identity[row] = len(last_seen)
                last_seen.append(joints)
            last_seen[identity[row]] = joints
        identified.append({identity[row]: joints for row, joints in enumerate(people)})
    return by_person(identified)


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    gaps = np.linalg.norm(one - other, axis=1)
    if np.isfinite(gaps).any():
        return float(np.nanmean(gaps))
    return float(np.linalg.norm(np.nanmean(one, axis=0) - np.nanmean(other, axis=0)))
