"""Labelled videos: a folder with one sub-folder per class, or a table of `file,label`."""

import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kg.labels import Label, as_labels
from video.paths import is_clutter, walk
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike
from zsar_base.tables import read_table
from zsar_base.words import label_key

TABLE_SUFFIXES = (".csv", ".tsv")

_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}

# Clips cut from one source video: UCF101's v_Class_g07_c02, and HMDB51's title_class_f_cm_np1_ri_med_3.
_UCF_SOURCE = re.compile(r"(v_.+_g\d+)_c\d+")
_HMDB_SOURCE = re.compile(r"(.+)_[a-z]_[a-z]m_np\d+_[a-z]{2}_[a-z]{3}_\d+")

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Example:
    """`inner` is the video's path within the data set. Examples with one `source` were cut from one video."""

    video: str
    inner: Path
    label: str
    source: str


@dataclass(frozen=True)
class Dataset:
    path: str
    examples: Sequence[Example]
    frame_folders: bool = False
    frame_rate: float | None = None

    def where(self, chosen: np.ndarray) -> "Dataset":
        return dataclasses.replace(self, examples=list(itertools.compress(self.examples, chosen)))

    @cached_property
    def classes(self) -> list[str]:
        return sorted({example.label for example in self.examples}, key=lambda name: Label(name).phrase)

    @cached_property
    def targets(self) -> np.ndarray:
        """Each example's position in `classes`."""
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[example.label] for example in self.examples])

    @cached_property
    def files(self) -> np.ndarray:
        """A number for each example's file. Links to one file, and two spellings of its path, share a number."""
        return _numbered(_file_identity(example.video) for example in self.examples)

    @cached_property
    def sources(self) -> np.ndarray:
        """A number for each example's source video. Two sources that share a file are one."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        named, count = _numbered(example.source for example in self.examples), len(self.examples)
        source_to_file = coo_array((np.ones(count), (named, count + self.files)), shape=(2 * count, 2 * count))
        return connected_components(source_to_file, directed=False)[1][named]

    @cached_property
    def holds_matrices(self) -> bool:
        return all(example.inner.suffix == ".npz" for example in self.examples)


def read_dataset(path: PathLike, *, frame_folders: bool = False, frame_rate: float | None = None) -> Dataset:
    """List the labelled videos of a data set, without decoding them.

    Args:
        path: A folder with a sub-folder for each class, or a table of `file` and `label`. It may hold `.npz` matrices.
        frame_folders: Whether each folder of images is one video.
        frame_rate: The frames a second of such folders.

    Returns:
        Its `classes`, and its `examples`, each with a `video` and a `label`.

    Example:
        >>> len(zsar.read_dataset("my-videos").classes)
        4
    """
    if not Path(path).exists():
        raise ZsarError(f"{path}: no such data set")
    examples = list(_in_folders(str(path), frame_folders) if Path(path).is_dir() else _in_table(Path(path)))
    dataset = Dataset(str(path), examples, frame_folders, frame_rate)
    if len(dataset.classes) < 2:
        found = f"only {dataset.classes[0]!r}" if examples else "none"
        raise ZsarError(f"{path}: a data set needs at least two classes, each a sub-folder of videos; found {found}")
    if Path(path).is_dir() and {name.lower() for name in dataset.classes} <= _PARTS:
        raise ZsarError(
            f"{path}: its sub-folders are parts, not classes; give one, such as {Path(path, dataset.classes[0])}"
        )
    if all(name.isdecimal() for name in dataset.classes):
        log.warning("%s: its classes are numbers, which say nothing of the action; name them in words.", path)
    try:
        as_labels(dataset.classes)
    except UsageError as error:
        raise ZsarError(f"{path}: {error}") from None
    return dataset


def as_dataset(dataset: Dataset | PathLike) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else read_dataset(dataset)


def _in_folders(root: str, frame_folders: bool) -> Iterator[Example]:
    videos = list(walk(root, frame_folders=frame_folders))
    matrices = () if videos else sorted(Path(root).rglob("*.npz"))
    spelling: dict[str, str] = {}
    for video in videos or map(str, matrices):
        inner = Path(video).relative_to(root)
        if len(inner.parts) > 1 and not any(map(is_clutter, inner.parts)):
            folder = inner.parts[0]
            yield Example(video, inner, spelling.setdefault(label_key(folder), folder), _source(inner))


def _in_table(table: Path) -> Iterator[Example]:
    spelling: dict[str, str] = {}
    label_of: dict[Path, str] = {}
    for row in read_table(table, ["file", "label"], ["source"]):
        inner = Path(row["file"].replace("\\", "/"))
        label = spelling.setdefault(label_key(row["label"]), row["label"])
        if inner not in label_of:
            label_of[inner] = label
            # Its matrix goes under this path, which must not lead out of the features folder.
            inside = Path(*(part.replace("..", "up") for part in inner.parts[bool(inner.anchor) :]))
            yield Example(str(table.parent / inner), inside, label, row["source"] or _source(inner))
        elif label_of[inner] != label:
            raise ZsarError(f"{row.place}: {row['file']} is already listed as {label_of[inner]!r}")


def _numbered(names: Iterable[str]) -> np.ndarray:
    return np.unique(list(names), return_inverse=True)[1]


def _file_identity(video: str) -> str:
    with suppress(OSError):
        if (status := Path(video).stat()).st_ino:
            return f"{status.st_dev} {status.st_ino}"
    return os.path.realpath(video)


def _source(inner: Path) -> str:
    match = _UCF_SOURCE.fullmatch(inner.stem) or _HMDB_SOURCE.fullmatch(inner.stem)
    return match[1] if match else str(inner)
