"""A researcher's own method, as a table with a row for each video and a column for each class."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from zsar.zero_shot.data.dataset import Dataset
from zsar.zero_shot.data.splits import video_key
from zsar.zero_shot.evaluation.protocols import Trial
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, read_text
from zsar_base.tables import find_header, read_cells
from zsar_base.words import label_key

_EVERY_SPLIT = 0


class OwnScores:
    """Higher is better, on any scale. With a `split` column, each row is for one split, counted from 1."""

    def __init__(self, path: PathLike, dataset: Dataset) -> None:
        self._path = path
        lines = read_text(path).split("\n")
        header = find_header(lines, lambda columns: "file" in columns and len(columns) > 1)
        if header is None:
            raise ZsarError(f"{path}: needs a header row with the column file, and a column for each class")
        rows = read_cells(path, lines, header.separator, header.line)
        names = next(rows)[1]
        self._classes = _class_columns(path, names, dataset.classes)
        finder = _Finder(dataset, Path(path).parent)
        self._rows: dict[tuple[int, str], np.ndarray] = {}
        for place, cells in rows:
            if any(cells[len(names) :]):
                raise ZsarError(
                    f"{place}: has more cells than the header; quote a cell that holds {header.separator!r}"
                )
            cells += [""] * (len(names) - len(cells))
            given = dict(zip(header.columns, cells, strict=False))
            if not (split := given.get("split") or "1").isdecimal() or not int(split):
                raise ZsarError(f"{place}: its split must be a number from 1, not {split!r}")
            for video in finder.videos(given["file"], place):
                if (key := (int(given.get("split") or _EVERY_SPLIT), video)) in self._rows:
                    raise ZsarError(f"{place}: {given['file']} has had a row already")
                self._rows[key] = np.array([_number(cells[column], place) for column in self._classes.values()])
        self._position = {name: position for position, name in enumerate(self._classes)}

    def of(self, dataset: Dataset, trial: Trial, number: int) -> np.ndarray:
        """[test videos, candidates], for the split of this number, counted from 0."""
        classes = [dataset.classes[index] for index in trial.candidates]
        if lacking := [name for name in classes if name not in self._classes]:
            raise ZsarError(f"{self._path}: has no column for {len(lacking)} classes, such as {lacking[0]!r}")
        videos = [dataset.examples[index].video for index in trial.test]
        rows = [self._rows.get((number + 1, video), self._rows.get((_EVERY_SPLIT, video))) for video in videos]
        if lacking := [video for video, row in zip(videos, rows, strict=True) if row is None]:
            raise ZsarError(
                f"{self._path}: has no row for {len(lacking)} videos of split {number + 1}, such as {lacking[0]}"
            )
        scores = np.array(rows)[:, [self._position[name] for name in classes]]
        if len(gaps := np.argwhere(np.isnan(scores))):
            raise ZsarError(f"{self._path}: has no score for {videos[gaps[0, 0]]} and {classes[gaps[0, 1]]!r}")
        return scores


class _Finder:
    """Finds examples by their path, as absolute or from the data set, the table or here; or by its last parts."""

    def __init__(self, dataset: Dataset, table_folder: Path) -> None:
        root = Path(dataset.path)
        self._folders = [root if root.is_dir() else root.parent, table_folder, Path()]
        self._by_path = {os.path.abspath(each.video): each.video for each in dataset.examples}  # noqa: PTH100 (no links)
        self._by_ending = defaultdict(set)
        for each in dataset.examples:
            for ending in (*_endings(each.inner.as_posix()), video_key(f"{each.label}/{each.inner.name}")):
                self._by_ending[ending].add(each.video)

    def videos(self, name: str, place: str) -> set[str]:
        """One, or none if the data set lacks it."""
        for folder in self._folders:
            if video := self._by_path.get(os.path.abspath(folder / name)):  # noqa: PTH100
                return {video}
        endings = list(_endings(name.replace("\\", "/")))
        # A file under some other class's folder is not ours, though its name may be.
        found = next((self._by_ending[each] for each in endings[:-1] or endings if each in self._by_ending), set())
        if len(found) > 1:
            raise ZsarError(f"{place}: {name} could be {' or '.join(sorted(found)[:2])}; give its folder and suffix")
        return found


def _endings(path: str) -> Iterator[tuple[str, ...]]:
    """Keys for the whole path, and for it with ever fewer folders."""
    parts = path.strip("/").split("/")
    yield from (video_key("/".join(parts[first:])) for first in range(len(parts) - 1))
    yield video_key(f"/{parts[-1]}")


def _class_columns(path: PathLike, header: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    named, columns = {label_key(name): name for name in classes}, {}
    for column, cell in enumerate(header):
        if name := named.get(label_key(cell)):
            if name in columns:
                raise ZsarError(f"{path}: has two columns for {name!r}")
            columns[name] = column
    return columns


def _number(cell: str, place: str) -> float:
    try:
        return float(cell.replace(",", ".") or "nan")
    except ValueError:
        raise ZsarError(f"{place}: a score must be a number, not {cell!r}") from None
