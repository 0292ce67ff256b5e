"""Skeleton files of every supported format, as clips."""

from pathlib import Path

import numpy as np

from zsar.skeleton.readers.acclaim import read_acclaim
from zsar.skeleton.readers.arrays import read_array
from zsar.skeleton.readers.clip import Clip
from zsar.skeleton.readers.keypoints import (
    OPENPOSE_FILE,
    openpose_files,
    read_coco,
    read_mmpose,
    read_openpose,
    read_stgcn,
)
from zsar.skeleton.readers.ntu import read_ntu
from zsar_base.errors import parsing
from zsar_base.files import PathLike, read_json, reading

__all__ = ["Clip", "read_clip"]


def read_clip(source: PathLike | np.ndarray | Clip) -> Clip:
    """Read one skeleton clip.

    Args:
        source: An array, or a file of any [format that is read](skeletons.md#files).

    Returns:
        A `Clip`.

    Example:
        >>> skeleton.read_clip("wave.npy").points.shape
        (1, 30, 17, 2)
    """
    if isinstance(source, Clip):
        return source
    name = "<array>" if isinstance(source, np.ndarray) else str(source)
    with parsing(name, "cannot be read as a skeleton"), reading(name):
        points, layouts = (read_array(source), {}) if isinstance(source, np.ndarray) else _read(Path(source))
        return Clip.of(name, points, layouts.get(points.shape[-2]) if points.ndim > 1 else None)


def _read(path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """The points, and the layout that each number of joints means in this format."""
    suffix = path.suffix.lower()
    if (not path.is_file() and suffix not in (".npy", ".skeleton", ".amc")) or OPENPOSE_FILE.fullmatch(path.name):
        if files := openpose_files(path):
            return read_openpose(files), {18: "openpose18", 25: "body25"}
        raise FileNotFoundError("holds no OpenPose files" if path.is_dir() else "no such file")
    if suffix == ".npy":
        # Mapped, so that a header cannot claim more memory than the file holds.
        return read_array(np.lib.format.open_memmap(path, "r")), {}
    if suffix == ".skeleton":
        return read_ntu(path), {25: "ntu25"}
    if suffix == ".amc":
        return read_acclaim(path), {31: "hdm05"}
    if suffix != ".json":
        raise ValueError("is not a .npy, .skeleton, .amc or .json file")
    data = read_json(path)
    first = data[0] if isinstance(data, list) and data else data
    keys = first.keys() if isinstance(first, dict) else set()
    if "skeletons" in keys:
        return np.array(data["skeletons"], np.float32), {20: "kinect20"}
    if "annotations" in keys or "image_id" in keys:
        return read_coco(data), {17: "coco17"}
    if "instance_info" in keys or "instances" in keys:
        return read_mmpose(data if isinstance(data, list) else data["instance_info"]), {17: "coco17"}
    if "data" in keys:
        return read_stgcn(data["data"]), {18: "openpose18"}
    raise ValueError("its JSON is not that of COCO, MMPose, ST-GCN or N-UCLA, nor named as OpenPose's is")
