"""One vector for each video, for a researcher's own method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from video.errors import VideoError
from video.features import CachedVideo
from video.sources import Videos, as_sources
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Tabular, json_of
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base import progress
from zsar_base.files import PathLike, replacing
from zsar_base.maths import unit


@dataclass(frozen=True, eq=False)
class Embeddings(Tabular):
    """`vectors` has a float32 row for each of the `videos`. Those that `failed` are in neither."""

    videos: list[str]
    vectors: np.ndarray = field(repr=False)
    scorer: str
    failed: list[Failure]

    def save(self, path: PathLike) -> None:
        """Write `videos` and `vectors` as an .npz, which `numpy.load` reads."""
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, videos=np.array(self.videos, str), vectors=self.vectors)

    def to_json(self) -> dict[str, Any]:
        summary = {"videos": len(self.videos), "dimensions": self.vectors.shape[1], "scorer": self.scorer}
        return summary | {"failed": list(map(json_of, self.failed))}


def embed(
    videos: Videos,
    *,
    preset: str | Preset = "modern",
    frame_folders: bool = False,
    frame_rate: float | None = None,
    engine: Engine | None = None,
) -> Embeddings:
    """Give each video a vector: the mean of the scorer's features over its 16 segments, at length 1.

    Args:
        videos: As for `classify`. A video that shows nothing gets zeros.
        preset: "modern", "paper" or a `Preset`. With a classifier as scorer, the features are its probabilities.
        frame_folders: Take each folder of images as one video.
        frame_rate: The frames a second of arrays and frame folders.
        engine: An `Engine` to use instead of the shared one. Several scorers' vectors are joined end to end.

    Returns:
        The `videos`, their `vectors`, and the files that `failed`.

    Example:
        >>> zsar.embed("my-videos").vectors.shape
        (16, 768)
    """
    sources, pipeline = as_sources(videos, frame_folders, frame_rate), Pipeline(preset, engine)

    def vector_of(video: CachedVideo) -> tuple[str, np.ndarray]:
        return video.name, unit(np.hstack([unit(video.sample(scorer).mean(axis=0)) for scorer in pipeline.scorers]))

    names, rows, failed = [], [], []
    for outcome in progress.track(pipeline.map(vector_of, sources), "Embedding", len(sources)):
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(outcome.video, outcome))
        else:
            names.append(outcome[0])
            rows.append(outcome[1])
    vectors = np.stack(rows) if rows else np.empty((0, 0), np.float32)
    return Embeddings(names, vectors, pipeline.preset.scorer, failed)
