"""Scoring every segment of many videos, into the cache and optionally into matrices."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kg.graph import Graph
from video.decoder import VideoError
from video.features import Clip
from video.paths import find_videos
from zsar.presets import Preset
from zsar.results import Failure, Tabular
from zsar.zero_shot.graphs import as_graph, preset_for
from zsar.zero_shot.matrices import Matrix
from zsar.zero_shot.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, claim_folder, distinct_paths


@dataclass(frozen=True)
class Extraction(Tabular):
    """How many videos needed decoding, how many were wholly in the cache, and which could not be read."""

    scored: int
    cached: int
    failed: list[Failure]


def extract(
    paths: PathLike | Iterable[PathLike],
    *,
    graph: Graph | PathLike | None = None,
    out: PathLike | None = None,
    preset: str | Preset | None = None,
    frame_folders: bool = False,
) -> Extraction:
    """Fill the cache. With `graph` and `out`, also write each video's 16 x O matrix under `out`."""
    if out is not None and graph is None:
        raise UsageError("writing matrices needs a graph, which names their objects")
    loaded = None if graph is None else as_graph(graph)
    pipeline = Pipeline(preset_for(preset, loaded))
    inner_paths = _inner_paths([paths] if isinstance(paths, str | Path) else list(paths), frame_folders)  # type: ignore[arg-type]
    object_scores = pipeline.object_scores(loaded) if loaded and out is not None else None
    made_from = {"scorer": pipeline.scorer_record(), "graph": loaded.digest if loaded else None}
    folder = None if out is None else claim_folder(out, "features")

    def score(clip: Clip) -> tuple[bool, np.ndarray | None]:
        features = clip.features()
        return clip.was_decoded, object_scores(features) if object_scores else None

    scored, cached, failed = 0, 0, []
    outcomes = progress.track(pipeline.extractor.map(score, inner_paths), "Scoring videos", len(inner_paths))
    for path, outcome in zip(distinct_paths(list(inner_paths.values()), ".npz"), outcomes, strict=True):
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(outcome.video, outcome))
            if folder:  # an earlier version of the video must not stand in for it
                (folder / path).unlink(missing_ok=True)
            continue
        was_decoded, scores = outcome
        scored, cached = scored + was_decoded, cached + (not was_decoded)
        if folder and loaded and scores is not None:
            Matrix(folder / path, scores, tuple(loaded.objects), made_from).save()
    return Extraction(scored, cached, failed)


def _inner_paths(paths: list[PathLike], frame_folders: bool) -> dict[str, Path]:
    """Each video, with its path inside the folder that was given; under that folder's name if there are several."""
    inner = {}
    for root in paths:
        for video in find_videos([root], frame_folders=frame_folders):
            name, relative = Path(root).absolute().name or "video", Path(video).relative_to(root)
            inner[video] = relative if len(paths) == 1 and relative.name else Path(name.replace("..", "up"), relative)
    return inner
