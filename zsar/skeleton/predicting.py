"""Ranking a trained model's labels for new clips."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from video.paths import is_video, walk
from zsar.engine import SHARED_ENGINE, Engine
from zsar.results import Answer, Failure, LabelScore, Results
from zsar.skeleton.compiled import CompiledModel
from zsar.skeleton.layouts import load_layout
from zsar.skeleton.readers import Clip
from zsar.skeleton.readers.keypoints import openpose_files
from zsar.skeleton.reading import Prepared, prepared
from zsar.skeleton.videos import LAYOUT, ClipSource, Nobody, read_clips
from zsar_base import progress
from zsar_base.devices import Device, uses_cuda
from zsar_base.errors import ZsarError, check_at_least
from zsar_base.files import PathLike, one_or_many
from zsar_base.maths import softmax

if TYPE_CHECKING:
    from zsar.skeleton.model import SkeletonModel

_PREDICTED_AT_ONCE = 256


@dataclass(frozen=True)
class SkeletonPrediction(Answer):
    """`predictions` ranks the labels, best first, unless `has_nobody`, or `error` says why the file was not used."""

    file: str
    predictions: list[LabelScore] = field(default_factory=list)
    error: str | None = None
    has_nobody: bool = False

    def rows(self) -> list[dict[str, Any]]:
        ranked = [vars(prediction) for prediction in self.predictions] or [{"label": None, "score": None}]
        return [
            {"file": self.file, **prediction, "error": self.error, "has_nobody": self.has_nobody}
            for prediction in ranked
        ]


def predict(
    model: "SkeletonModel | PathLike",
    clips: ClipSource | Iterable[ClipSource],
    *,
    top: int | None = None,
    device: Device = "auto",
    engine: Engine | None = None,
) -> Results[SkeletonPrediction]:
    """Rank the model's labels for each clip.

    Args:
        model: A `SkeletonModel`, or its folder.
        clips: One or several of: a pose file, an array [frames, joints, coordinates], a video, a folder of videos.
        top: Keep only so many of the best labels.
        device, engine: As for `train`.

    Returns:
        For each clip, its `predictions` of `label` and `score`, best first, or an `error`. A video in which no
        pose is found has no predictions, and `has_nobody`.

    Example:
        >>> len(skeleton.predict("pose-model", "wave2.npy")[0].predictions)
        2
    """
    check_at_least(1, top=top)
    engine = engine or SHARED_ENGINE
    ready = _ready(model, device, engine)
    sources = [each for source in one_or_many(clips, np.ndarray, Clip) for each in _videos_under(source) or [source]]
    check_estimator(ready, sources, engine)
    read = progress.track(read_clips(sources, engine), "Reading clips", len(sources))
    outcomes = (prepared(ready.feed, each) if isinstance(each, Clip) else each for each in read)
    results = Results[SkeletonPrediction]()
    while batch := list(itertools.islice(outcomes, _PREDICTED_AT_ONCE)):
        usable = [outcome.points for outcome in batch if isinstance(outcome, Prepared)]
        scores = iter(softmax(ready.summed_logits(usable).astype(float)) if usable else ())
        for outcome in batch:
            if isinstance(outcome, Failure):
                results.append(SkeletonPrediction(outcome.file, error=outcome.error))
            elif isinstance(outcome, Nobody):
                results.append(SkeletonPrediction(outcome.name, has_nobody=True))
            else:
                ranked = sorted(map(LabelScore, ready.labels, next(scores).tolist()), key=lambda item: -item.score)
                results.append(SkeletonPrediction(outcome.name, ranked[:top]))
    return results


def _ready(model: "SkeletonModel | PathLike", device: Device, engine: Engine) -> "SkeletonModel | CompiledModel":
    if isinstance(model, str | os.PathLike) and not uses_cuda(device):
        return CompiledModel(model, engine)
    from zsar.skeleton.model import as_model

    return as_model(model, device)


def check_estimator(model: "SkeletonModel | CompiledModel", sources: Sequence[ClipSource], engine: Engine) -> None:
    """Each estimator places joints in its own way, and a model learns that too."""
    if not any(map(is_video, sources)):
        return
    if len(model.feed.layout.joints) != len(load_layout(LAYOUT).joints) or model.feed.coordinates != 2:
        has = f"{model.feed.coordinates}D clips in {model.feed.layout}"
        raise ZsarError(f"poses from videos are 2D and in the layout {LAYOUT}, but this model learnt from {has}")
    if (learnt := model.pose_estimator) and learnt["digest"] != (current := engine.pose_estimator.record)["digest"]:
        raise ZsarError(f"the model learnt from the poses of {learnt['name']}, and {current['name']} has other weights")


def _videos_under(source: ClipSource) -> list[ClipSource]:
    """A folder may also be one clip of OpenPose's."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir() or openpose_files(Path(source)):
        return []
    return list(filter(is_video, walk(os.fspath(source))))
