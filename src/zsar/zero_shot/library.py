"""A folder's moments as one matrix, kept up to date. It is derived from the cache, and can always be rebuilt."""

import hashlib
import itertools
import json
import math
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from video.decoder import VideoError
from video.features import Clip
from video.paths import find_videos
from zsar.results import Failure
from zsar.zero_shot.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import ZsarError
from zsar_base.files import home, replacing
from zsar_base.maths import unit

FOLDER_NAME = "libraries"
MOMENT_SECONDS = 2.0

_VERSION = 1
_MOMENTS_AT_ONCE = 256


@dataclass(frozen=True)
class Library:
    """`moments` has a row for each moment: its frame vector, then its baseline (see `TextSpace.baseline`).

    Video i has the rows from `starts[i]` up to `starts[i + 1]`, evenly spread over its duration.
    """

    videos: list[str]
    durations_seconds: list[float]
    starts: np.ndarray
    moments: np.ndarray
    failed: list[Failure]


def open_library(folder: str, pipeline: Pipeline) -> Library:
    """Decodes only the files that are new or have changed, and forgets those that are gone."""
    if not Path(folder).is_dir():
        raise ZsarError(f"{folder}: is not a folder; a search takes the folder, then the query")
    preset, prefix = pipeline.preset, len(os.path.join(folder, ""))  # noqa: PTH118 (Path would tidy the name)
    identity = (_VERSION, Path(folder).resolve(), pipeline.scorer.network.identity, preset.reader, preset.sampling)
    store = home() / FOLDER_NAME / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    store.mkdir(parents=True, exist_ok=True)
    states = {video[prefix:]: _state(video) for video in find_videos([folder])}
    with FileLock(store / "lock"):
        entries, moments = _load(store)
        failed: list[Failure] = []
        if states != {name: entry[0] for name, entry in entries.items()}:
            failed = _update(store, os.path.join(folder, ""), states, entries, moments, pipeline)  # noqa: PTH118
            entries, moments = _load(store)
    counts = [count for _, _, _, count in entries.values()]
    videos = [folder[:prefix].ljust(prefix, os.sep) + name for name in entries]
    return Library(videos, [entry[1] for entry in entries.values()], np.cumsum([0, *counts]), moments, failed)


# By the path inside the folder: the file's state, its duration, its first row and its number of rows.
_Entries = dict[str, tuple[str, float, int, int]]


def _state(video: str) -> str:
    try:
        status = os.stat(video)  # noqa: PTH116 (several times quicker, for very many files)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _load(store: Path) -> tuple[_Entries, np.ndarray]:
    try:
        index = json.loads((store / "index.json").read_bytes())
        return index["videos"], np.memmap(store / Path(index["matrix"]).name, "<f4", "r", shape=tuple(index["shape"]))
    except (FileNotFoundError, ValueError, KeyError):
        return {}, np.empty((0, 0), np.float32)


def _update(
    store: Path, root: str, states: dict[str, str], old: _Entries, moments: np.ndarray, pipeline: Pipeline
) -> list[Failure]:
    text = pipeline.scorer_text
    assert text

    def rows_of(clip: Clip) -> tuple[float, np.ndarray]:
        spans = clip.frames_of(math.ceil(clip.duration_seconds / MOMENT_SECONDS))
        pieces = (unit(clip.features(spans[n : n + _MOMENTS_AT_ONCE])) for n in range(0, len(spans), _MOMENTS_AT_ONCE))
        return clip.duration_seconds, np.concatenate(
            [np.column_stack([piece, text.baseline(piece)]) for piece in pieces]
        )

    kept = {name: entry for name, entry in old.items() if states.get(name) == entry[0]}
    stale = [name for name in states if name not in kept]
    outcomes = progress.track(pipeline.extractor.map(rows_of, (root + name for name in stale)), "Indexing", len(stale))
    leading = []
    for outcome in outcomes:
        leading.append(outcome)
        if not isinstance(outcome, VideoError):
            break
    else:
        if len(kept) == len(old):  # unreadable files are tried every time, and must not cost a rewrite
            return [Failure.reported(error.video, error) for error in leading if isinstance(error, VideoError)]
    outcomes = itertools.chain(leading, outcomes)
    matrix, entries, failed, rows, width = store / f"{uuid.uuid4().hex}.f32", _Entries(), [], 0, 0
    with matrix.open("wb") as file:
        for name, state in states.items():
            if name in kept:
                _, duration, first, count = kept[name]
                block = moments[first : first + count]
            elif isinstance(outcome := next(outcomes), VideoError):
                failed.append(Failure.reported(outcome.video, outcome))
                continue
            else:
                duration, block = outcome
            file.write(np.ascontiguousarray(block, "<f4").data)
            entries[name], rows, width = (state, duration, rows, len(block)), rows + len(block), block.shape[1]
    next(outcomes, None)  # ends the progress bar
    with replacing(store / "index.json") as draft:
        draft.write_text(json.dumps({"matrix": matrix.name, "shape": [rows, width], "videos": entries}))
    for other in store.glob("*.f32"):
        if other != matrix:
            with suppress(PermissionError):  # Windows keeps a file that is mapped; the next update removes it
                other.unlink()
    return failed
