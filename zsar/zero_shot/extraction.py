"""Scoring every segment of many videos, into the cache and optionally into matrices."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, repeat
from pathlib import Path

import numpy as np

from kg.graph import Graph
from video.errors import VideoError
from video.features import CachedVideo, CacheEntries
from video.paths import find_videos
from video.sources import Source
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Tabular
from zsar.zero_shot.data.dataset import LIST_SUFFIXES, read_dataset
from zsar.zero_shot.data.feature_folder import Origin, set_aside_stale, stale_name
from zsar.zero_shot.data.matrices import Matrix
from zsar.zero_shot.graphs import as_graph, preset_for
from zsar.zero_shot.scoring.observations import Panel
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.spreading import Spread, check_spread
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, claim_folder, distinct_paths, one_or_many


@dataclass(frozen=True)
class Extraction(Tabular):
    """How many videos needed decoding, how many were wholly in the cache, and which could not be read."""

    scored: int
    cached: int
    failed: list[Failure]


@dataclass(frozen=True)
class VideoFeatures:
    """Each scorer's features [16, D] for one video, and the same as cache entries."""

    features: list[np.ndarray]
    was_decoded: bool
    cache_entries: CacheEntries


def score_videos(pipeline: Pipeline, videos: Iterable[str]) -> Iterator[VideoFeatures | VideoError]:
    def score(video: CachedVideo) -> VideoFeatures:
        video.entries_used = defaultdict(dict)
        features = [video.sample(scorer) for scorer in pipeline.scorers]
        return VideoFeatures(features, video.was_decoded, video.entries_used)

    return pipeline.map(score, map(Source, videos))


def extract(
    paths: PathLike | Iterable[PathLike],
    *,
    graph: Graph | PathLike | None = None,
    out: PathLike | None = None,
    preset: str | Preset | None = None,
    frame_folders: bool = False,
    class_file: PathLike | None = None,
    spread: Spread | None = None,
    engine: Engine | None = None,
) -> Extraction:
    """Score all 16 segments of each video into the cache, and optionally write them as matrices.

    Args:
        paths: Videos, folders of them, or a data set's table.
        graph: A `Graph` or its file, which names the matrices' objects.
        out: A folder for a 16 x objects matrix of each video.
        preset: By default the one that the graph was built with.
        frame_folders: Take each folder of images as one video.
        class_file: As for `read_dataset`, where a list is given.
        spread: What `pipelines.cluster.ray_cluster` yields, to score on a cluster.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The numbers `scored` and `cached`, and the files that `failed`.

    Example:
        >>> zsar.extract("my-videos").failed
        []
    """
    if out is not None and graph is None:
        raise UsageError("writing matrices needs a graph, which names their objects")
    loaded = None if graph is None else as_graph(graph)
    pipeline = Pipeline(preset_for(preset, loaded), engine)
    check_spread(spread, engine)
    origins, names = _inputs(list(one_or_many(paths)), frame_folders, class_file)
    panel = Panel(pipeline.scorers, loaded) if loaded and out is not None else None
    made_from = {"scorer": pipeline.scorer_record(), "graph": loaded.digest if loaded else None}
    folder = Path() if out is None else claim_folder(out, "features")
    files = [folder / name for name in distinct_paths(names, ".npz")]
    if panel:
        set_aside_stale(folder, dict(zip(files, origins, strict=True)))

    scored, failed = 0, []
    videos = [origin.video for origin in origins]
    outcomes = _spread_out(spread, pipeline, videos) if spread else score_videos(pipeline, videos)
    watcher = pipeline.watcher(loaded) if loaded and panel else None
    motions = (
        pipeline.map(watcher.everything, map(Source, videos))
        if watcher and watcher.kinds
        else repeat(np.zeros(1, np.float32))
    )
    tracked = progress.track(outcomes, "Scoring videos", len(videos))
    for (origin, file, features), motion in zip(zip(origins, files, tracked, strict=True), motions, strict=False):
        outcome = motion if isinstance(motion, VideoError) else features
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(outcome.video, outcome))
            continue
        scored += outcome.was_decoded
        if panel:
            (scores,) = panel.from_features(outcome.features).scores
            Matrix(file, scores + motion, tuple(panel.graph.objects), made_from | origin.to_header()).save()
            stale_name(file).unlink(missing_ok=True)
    return Extraction(scored, len(videos) - scored - len(failed), failed)


def _spread_out(spread: Spread, pipeline: Pipeline, videos: list[str]) -> Iterator[VideoFeatures | VideoError]:
    """Only what this machine's cache lacks is sent out, and it joins that cache when it comes back."""
    checks = pipeline.map(lambda video: video.is_cached(pipeline.scorers[0]), map(Source, videos))
    is_remote = [is_cached is False for is_cached in checks]
    remote = spread.score(pipeline.preset, list(compress(videos, is_remote)))
    local = score_videos(pipeline, compress(videos, (not flag for flag in is_remote)))
    for was_sent in is_remote:
        outcome = next(remote if was_sent else local)
        if was_sent and isinstance(outcome, VideoFeatures):
            for kind, entries in outcome.cache_entries.items():
                pipeline.engine.cache.put(kind, entries)
            outcome = dataclasses.replace(outcome, was_decoded=True)
        yield outcome


def _inputs(paths: list[PathLike], frame_folders: bool, class_file: PathLike | None) -> tuple[list[Origin], list[Path]]:
    """Each video, and its path inside the folder that was given; under that folder's name if there are several."""
    found: dict[str, tuple[Origin, Path]] = {}
    for given in paths:
        if Path(given).suffix.lower() in LIST_SUFFIXES:
            for example in read_dataset(given, class_file=class_file).examples:
                found[example.video] = Origin(example.video, Path(given).parent), example.inner
            continue
        name = (Path(given).absolute().name or "video").replace("..", "up")
        for video in find_videos([given], frame_folders=frame_folders):
            inner = Path(video).relative_to(given)
            found[video] = Origin(video, Path(given)), inner if len(paths) == 1 and inner.name else Path(name, inner)
    return [origin for origin, _ in found.values()], [inner for _, inner in found.values()]
