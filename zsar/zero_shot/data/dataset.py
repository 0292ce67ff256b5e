"""Labelled videos, whichever way they were listed."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kg.labels import Label, as_labels
from zsar.zero_shot.data.listings import Example, in_file, in_folders
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike
from zsar_base.parts import Part, tested_part
from zsar_base.words import first_spellings

LIST_SUFFIXES = (".csv", ".tsv", ".txt")

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Dataset:
    """`tested_part` is None unless the data set has parts of its own. Then only that part is tested on, and only
    the training part trained on."""

    path: str
    examples: Sequence[Example]
    frame_folders: bool = False
    frame_rate: float | None = None
    class_file: str | None = None
    tested_part: Part | None = None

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
    def may_train(self) -> np.ndarray:
        return np.array([not self.tested_part or example.part in ("train", None) for example in self.examples])

    @cached_property
    def may_test(self) -> np.ndarray:
        return np.array([not self.tested_part or example.part == self.tested_part for example in self.examples])

    @cached_property
    def holds_matrices(self) -> bool:
        return all(example.inner.suffix == ".npz" for example in self.examples)


def read_dataset(
    path: PathLike, *, frame_folders: bool = False, frame_rate: float | None = None, class_file: PathLike | None = None
) -> Dataset:
    """List the labelled videos of a data set, without decoding them.

    Args:
        path: A folder with a sub-folder for each class, a table or a list. See [your own data set](datasets.md).
        frame_folders: Whether each folder of images is one video.
        frame_rate: The frames a second of such folders.
        class_file: The names, where a list's labels are numbers. By default, such a file beside the list.

    Returns:
        Its `classes`, and its `examples`, each with a `video` and a `label`.

    Example:
        >>> len(zsar.read_dataset("my-videos").classes)
        4
    """
    if not Path(path).exists():
        raise ZsarError(f"{path}: no such data set")
    listed = in_folders(str(path), frame_folders) if Path(path).is_dir() else in_file(Path(path), class_file)
    spelling = first_spellings(example.label for example in listed)
    examples = [dataclasses.replace(example, label=spelling[example.label]) for example in listed]
    parts = {example.part or "train" for example in examples}
    tested = tested_part(parts) if len(parts) > 1 else None
    dataset = Dataset(
        str(path),
        examples,
        frame_folders,
        frame_rate,
        None if class_file is None else str(Path(class_file).absolute()),
        tested,
    )
    if len(dataset.classes) < 2:
        found = f"only {dataset.classes[0]!r}" if examples else "none"
        raise ZsarError(f"{path}: a data set needs at least two classes, each a sub-folder of videos; found {found}")
    if all(name.isdecimal() for name in dataset.classes):
        log.warning("%s: its classes are numbers, which say nothing of the action; name them, or give --classes.", path)
    try:
        as_labels(dataset.classes)
    except UsageError as error:
        raise ZsarError(f"{path}: {error}") from None
    return dataset


def as_dataset(dataset: Dataset | PathLike) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else read_dataset(dataset)


def _numbered(names: Iterable[str]) -> np.ndarray:
    return np.unique(list(names), return_inverse=True)[1]


def _file_identity(video: str) -> str:
    with suppress(OSError):
        if (status := Path(video).stat()).st_ino:
            return f"{status.st_dev} {status.st_ino}"
    return os.path.realpath(video)
