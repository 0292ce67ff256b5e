"""Scoring every segment of many videos, into the cache and optionally into matrices."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np

from kg.graph import Graph
from video.decoder import VideoError
from video.features import Clip
from video.paths import find_videos
from zsar.presets import Preset
from zsar.results import Failure, Tabular
from zsar.zero_shot.dataset import TABLE_SUFFIXES, read_dataset
from zsar.zero_shot.feature_folder import Origin, set_aside_stale, stale_name
from zsar.zero_shot.graphs import as_graph, preset_for
from zsar.zero_shot.matrices import Matrix
from zsar.zero_shot.pipeline import Pipeline
from zsar_base import progress
from zsar_base.cache import shared_cache
from zsar_base.cores import one_blas_thread
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, claim_folder, distinct_paths, one_or_many


@dataclass(frozen=True)
class Extraction(Tabular):
    """How many videos needed decoding, how many were wholly in the cache, and which could not be read."""

    scored: int
    cached: int
    failed: list[Failure]


@dataclass(frozen=True)
class Scored:
    """One video's features [16, D], and the same as cache entries."""

    features: np.ndarray
    was_decoded: bool
    cache_entries: dict[str, dict[str, np.ndarray]]


# Runs `score_videos` elsewhere, and yields its outcomes in order.
Spread = Callable[[Preset, Sequence[str]], Iterator[Scored | VideoError]]

# A cluster's worker is called many times, and should load its scorer once.
_worker_pipeline = lru_cache(maxsize=1)(Pipeline)


def score_videos(preset: Preset | Pipeline, videos: Iterable[str]) -> Iterator[Scored | VideoError]:
    def score(clip: Clip) -> Scored:
        return Scored(features := clip.features(), clip.was_decoded, clip.cache_entries(features))

    return (preset if isinstance(preset, Pipeline) else _worker_pipeline(preset)).extractor.map(score, videos)


def extract(
    paths: PathLike | Iterable[PathLike],
    *,
    graph: Graph | PathLike | None = None,
    out: PathLike | None = None,
    preset: str | Preset | None = None,
    frame_folders: bool = False,
    spread: Spread | None = None,
) -> Extraction:
    """Fill the cache. With `graph` and `out`, also write each video's 16 x O matrix under `out`."""
    if out is not None and graph is None:
        raise UsageError("writing matrices needs a graph, which names their objects")
    loaded = None if graph is None else as_graph(graph)
    pipeline = Pipeline(preset_for(preset, loaded))
    origins, names = _inputs(list(one_or_many(paths)), frame_folders)
    object_scores = pipeline.object_scores(loaded) if loaded and out is not None else None
    made_from = {"scorer": pipeline.scorer_record(), "graph": loaded.digest if loaded else None}
    folder = Path() if out is None else claim_folder(out, "features")
    files = [folder / name for name in distinct_paths(names, ".npz")]
    if out is not None:
        set_aside_stale(folder, dict(zip(files, origins, strict=True)))

    scored, cached, failed, videos = 0, 0, [], [origin.video for origin in origins]
    outcomes = _spread_out(spread, pipeline, videos) if spread else score_videos(pipeline, videos)
    outcomes = progress.track(outcomes, "Scoring videos", len(videos))
    with one_blas_thread():  # so that matrices are the same from a cluster as from this machine
        for origin, file, outcome in zip(origins, files, outcomes, strict=True):
            if isinstance(outcome, VideoError):
                failed.append(Failure.reported(outcome.video, outcome))
                continue
            scored, cached = scored + outcome.was_decoded, cached + (not outcome.was_decoded)
            if loaded and object_scores:
                scores = object_scores(outcome.features)
                Matrix(file, scores, tuple(loaded.objects), made_from | origin.to_header()).save()
                stale_name(file).unlink(missing_ok=True)
    return Extraction(scored, cached, failed)


def _spread_out(spread: Spread, pipeline: Pipeline, videos: list[str]) -> Iterator[Scored | VideoError]:
    """Only what this machine's cache lacks is sent out, and it joins that cache when it comes back."""
    is_remote = [cached is False for cached in pipeline.extractor.map(Clip.is_cached, videos)]
    remote = spread(pipeline.preset, list(compress(videos, is_remote)))
    local = score_videos(pipeline, compress(videos, (not flag for flag in is_remote)))
    for was_sent in is_remote:
        outcome = next(remote if was_sent else local)
        if was_sent and isinstance(outcome, Scored):
            for kind, entries in outcome.cache_entries.items():
                shared_cache().put(kind, entries)
            outcome = dataclasses.replace(outcome, was_decoded=True)
        yield outcome


def _inputs(paths: list[PathLike], frame_folders: bool) -> tuple[list[Origin], list[Path]]:
    """Each video, and its path inside the folder that was given; under that folder's name if there are several."""
    found: dict[str, tuple[Origin, Path]] = {}
    for given in paths:
        if Path(given).suffix.lower() in TABLE_SUFFIXES:
            for example in read_dataset(given).examples:
                found[example.video] = Origin(example.video, Path(given).parent), example.inner
            continue
        name = (Path(given).absolute().name or "video").replace("..", "up")
        for video in find_videos([given], frame_folders=frame_folders):
            inner = Path(video).relative_to(given)
            found[video] = Origin(video, Path(given)), inner if len(paths) == 1 and inner.name else Path(name, inner)
    return [origin for origin, _ in found.values()], [inner for _, inner in found.values()]
