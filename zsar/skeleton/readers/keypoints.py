"""2D keypoints from pose detectors: OpenPose's folders, and the JSON of COCO, MMPose and ST-GCN."""

import re
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from video.paths import numeric_order
from zsar.skeleton.readers.clip import by_person
from zsar.skeleton.readers.tracking import identities
from zsar_base.files import read_json

OPENPOSE_FILE = re.compile(r"(?!\.)(.*?)_?(\d+)_keypoints\.json")

# A longer gap in the frame numbers is a mistake, not a few frames without a detection.
_LONGEST_GAP_FRAMES = 10_000
# A detection that scores under this share of the clip's best is a ghost. Detectors' scales differ, so it is a share.
_GHOST_SHARE = 0.25


class _Detected(NamedTuple):
    joints: np.ndarray
    score: float = 1.0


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
    def people(file: Path) -> list[_Detected]:
        listed = (person.get("pose_keypoints_2d") or person["pose_keypoints"] for person in read_json(file)["people"])
        return [_Detected(_triples(flat)) for flat in listed]

    return _tracked(_in_order({number: people(file) for number, file in files.items()}))


def read_coco(data: Any) -> np.ndarray:
    """An annotation file, or a detector's list of results. Its images are the frames, in name order."""
    annotations, images = (data, []) if isinstance(data, list) else (data["annotations"], data.get("images", []))
    names = {image["id"]: image.get("file_name", image["id"]) for image in images}
    people: dict[Hashable, list[_Detected]] = {image: [] for image in names}
    for annotation in annotations:
        detected = _Detected(_triples(annotation["keypoints"]), float(annotation.get("score", 1)))
        people.setdefault(annotation["image_id"], []).append(detected)
    order = sorted(people, key=lambda image: numeric_order(str(names.get(image, image))))
    return _tracked([people[image] for image in order])


def read_mmpose(frames: list[dict[str, Any]]) -> np.ndarray:
    """The frames of its demo's `instance_info`, or the list that its inferencer writes."""

    def person(instance: dict[str, Any]) -> _Detected:
        points = np.array(instance["keypoints"], np.float32)
        return _Detected(
            _seen(points, instance.get("keypoint_scores", 1)), float(np.ravel(instance.get("bbox_score", 1))[0])
        )

    return _tracked(_in_order({frame["frame_id"]: list(map(person, frame["instances"])) for frame in frames}))


def read_stgcn(frames: list[dict[str, Any]]) -> np.ndarray:
    """The `data` of a clip in ST-GCN's Kinetics-skeleton."""

    def person(skeleton: dict[str, Any]) -> _Detected:
        return _Detected(_seen(np.array(skeleton["pose"], np.float32).reshape(-1, 2), skeleton["score"]))

    return _tracked(_in_order({frame["frame_index"]: list(map(person, frame["skeleton"])) for frame in frames}))


def _triples(flat: list[float]) -> np.ndarray:
    joints = np.array(flat, np.float32).reshape(-1, 3)
    return _seen(joints[:, :2], joints[:, 2])


def _seen(points: np.ndarray, confidences: Any) -> np.ndarray:
    """A joint is missing if it has no confidence, or is at the very corner."""
    is_seen = (np.asarray(confidences) > 0) & points.any(axis=1)
    return np.where(is_seen[:, None], points, np.nan)


def _in_order(frames: dict[int, list[_Detected]]) -> list[list[_Detected]]:
    """A frame without anyone may be left out of the file."""
    if not frames:
        raise ValueError("holds no frames")
    if max(frames) - min(frames) > len(frames) + _LONGEST_GAP_FRAMES:
        raise ValueError("its frame numbers are too far apart for one clip")
    return [frames.get(number, []) for number in range(min(frames), max(frames) + 1)]


def _tracked(frames: list[list[_Detected]]) -> np.ndarray:
    least_score = _GHOST_SHARE * max((each.score for frame in frames for each in frame), default=0)
    poses = [[each.joints for each in frame if each.score >= least_score] for frame in frames]
    pairs = zip(poses, identities(poses), strict=True)
    return by_person([{person: frame[place] for person, place in places.items()} for frame, places in pairs])
