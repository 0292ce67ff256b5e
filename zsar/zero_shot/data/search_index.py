"""A folder's moments as one matrix, kept up to date. It is derived from the cache, and can always be rebuilt."""

import hashlib
import heapq
import itertools
import math
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from video.errors import VideoError
from video.features import CachedVideo
from video.paths import find_videos
from video.sources import Source
from zsar.results import Failure
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.scorer import Scorer
from zsar_base import progress
from zsar_base.archive import Format
from zsar_base.cache import size_limit
from zsar_base.errors import ZsarError
from zsar_base.files import checksum, home, replacing
from zsar_base.locks import locked
from zsar_base.maths import in_pieces, unit

FOLDER_NAME = "libraries"
MOMENT_SECONDS = 2.0

_FORMAT = Format("search index", 4)
_MOMENTS_AT_ONCE = 256


class IndexEntry(NamedTuple):
    """One indexed video. `state` changes whenever the file does."""

    state: str
    duration_seconds: float
    first_row: int
    rows: int


@dataclass(frozen=True)
class SearchIndex:
    """`moments` has a row for each moment: its frame vector, then its `TextSpace.frame_cues`.

    `entries` are by the path inside the folder, in the order of their rows. A video's rows are evenly spread over
    its duration.
    """

    entries: dict[str, IndexEntry]
    moments: np.ndarray

    def rows_of(self, name: str) -> np.ndarray:
        entry = self.entries[name]
        return self.moments[entry.first_row : entry.first_row + entry.rows]


class _Addition(NamedTuple):
    """A video on its way into an index."""

    name: str
    duration_seconds: float
    moments: np.ndarray


def open_index(folder: str, pipeline: Pipeline, scorer: Scorer) -> tuple[SearchIndex, list[Failure]]:
    """The index, and the files that could not be read. Only new and changed files are decoded."""
    if not Path(folder).is_dir():
        raise ZsarError(f"{folder}: is not a folder; a search takes the folder, then the query")
    preset = pipeline.preset
    identity = (_FORMAT, Path(folder).resolve(), scorer.identity, preset.reader, preset.sampling)
    store = home() / FOLDER_NAME / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    root = os.path.join(folder, "")  # noqa: PTH118 (Path would tidy the name)
    states = {video.removeprefix(root): _state(video) for video in find_videos([folder])}
    failed: list[Failure] = []
    with locked(store, "indexing this folder"):
        index = _load(store)
        unchanged = {name for name, entry in index.entries.items() if states.get(name) == entry.state}
        fresh = _indexed(root, [name for name in states if name not in unchanged], pipeline, scorer, failed)
        first_fresh = next(fresh, None)
        # Unreadable files are tried every time, and must not cost a rewrite.
        if first_fresh or len(unchanged) < len(index.entries):
            kept = (
                _Addition(name, index.entries[name].duration_seconds, index.rows_of(name))
                for name in states
                if name in unchanged
            )
            fresh = itertools.chain([first_fresh] if first_fresh else [], fresh)
            # In the folder's order, so that equal scores rank alike however the index came about.
            position = {name: number for number, name in enumerate(states)}
            _save(store, heapq.merge(kept, fresh, key=lambda video: position[video.name]), states)
            index = _load(store)
            _drop_least_used(store)
        with suppress(OSError):
            os.utime(store)
    return index, failed


def _drop_least_used(kept: Path) -> None:
    """Indexes have the cache's size limit, and a folder that has moved leaves one behind."""
    room = size_limit()
    with suppress(FileNotFoundError, PermissionError):  # another command is at work there; the next update goes on
        stores = [path for path in kept.parent.glob("[0-9a-f]" * 16) if path != kept]
        for store in [kept, *sorted(stores, key=lambda path: -path.stat().st_mtime_ns)]:
            for matrix in store.glob("*.f32"):
                room -= matrix.stat().st_size
                if room < 0 and store != kept:
                    matrix.unlink()
                    (store / "index.npz").unlink()


def _state(video: str) -> str:
    try:
        status = os.stat(video)  # noqa: PTH116 (several times quicker, for very many files)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _indexed(
    root: str, names: list[str], pipeline: Pipeline, scorer: Scorer, failed: list[Failure]
) -> Iterator[_Addition]:
    """Those of the videos that can be read. The others are added to `failed`."""
    text = scorer.text_space
    assert text

    def rows_of(video: CachedVideo) -> _Addition:
        count = math.ceil(video.duration_seconds / MOMENT_SECONDS)
        pieces = (unit(video.moments(scorer, some, of=count)) for some in in_pieces(count, _MOMENTS_AT_ONCE))
        moments = np.concatenate([np.column_stack([piece, text.frame_cues(piece)]) for piece in pieces])
        return _Addition(video.name.removeprefix(root), video.duration_seconds, moments)

    if not names:
        return
    outcomes = pipeline.map(rows_of, (Source(root + name) for name in names))
    for outcome in progress.track(outcomes, "Indexing", len(names)):
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(outcome.video, outcome))
        else:
            yield outcome


def _load(store: Path) -> SearchIndex:
    """An index that is absent or damaged is an empty one."""
    with suppress(ZsarError, FileNotFoundError):
        header, _ = _FORMAT.read(store / "index.npz")
        matrix = store / Path(header["matrix"]).name
        if header["entries"] and checksum(matrix) == header["checksum"]:
            entries = {name: IndexEntry(*fields) for name, fields in header["entries"].items()}
            return SearchIndex(entries, np.memmap(matrix, "<f4", "r").reshape(-1, header["width"]))
    return SearchIndex({}, np.empty((0, 0), np.float32))


def _save(store: Path, videos: Iterator[_Addition], states: dict[str, str]) -> None:
    """The matrix gets a new name each time, since a running search may have the old one mapped."""
    matrix = store / f"{uuid.uuid4().hex}.f32"
    entries: dict[str, IndexEntry] = {}
    rows = width = 0
    with replacing(matrix) as draft, draft.open("wb") as file:
        for video in videos:
            file.write(np.ascontiguousarray(video.moments, "<f4").data)
            entries[video.name] = IndexEntry(states[video.name], video.duration_seconds, rows, len(video.moments))
            rows += len(video.moments)
            width = video.moments.shape[1]
    header = {"matrix": matrix.name, "checksum": checksum(matrix), "width": width, "entries": entries}
    _FORMAT.write(store / "index.npz", header, {})
    for outdated in [*store.glob("*.f32"), *store.glob(".*.draft")]:
        if outdated != matrix:
            with suppress(PermissionError):  # Windows keeps a file that is mapped; the next update removes it
                outdated.unlink()
