"""When each action happens in a long video."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from video.errors import VideoError
from video.features import CachedVideo
from video.sources import VideoLike, as_sources
from zsar.choices import Method
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Results
from zsar.zero_shot.classification import Classifier
from zsar.zero_shot.events import STEP_SECONDS, change_costs, evidence_of
from zsar.zero_shot.graphs import Edits, Labels
from zsar.zero_shot.scoring.motion.links import Motion
from zsar.zero_shot.smoothing import best_paths, runs
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike
from zsar_base.maths import in_pieces

if TYPE_CHECKING:
    from zsar.zero_shot.tsgcn.model import Model

_STEPS_AT_ONCE = 64
# Among events that overlap, the one that heads the span changes this many times less readily.
_HEADING_COST_FACTOR = 4


@dataclass(frozen=True)
class Span:
    """`label` is None where none applies, and `also` has the other labels that apply throughout.

    `score` is the mean over the span of the label's `applies`, or of 1 - `match`. It is None without a calibration.
    """

    start_seconds: float
    end_seconds: float
    label: str | None
    score: float | None
    also: list[str] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        return [vars(self) | {"also": "; ".join(self.also)}]


class _Steps(NamedTuple):
    """Each label's `applies` and ranking `scores` [T, labels], and each frame's cosine with the one before, [T]."""

    applies: np.ndarray
    scores: np.ndarray
    likeness: np.ndarray


def timeline(
    video: VideoLike,
    labels: Labels | Classifier | None = None,
    *,
    step_seconds: float = STEP_SECONDS,
    frame_rate: float | None = None,
    method: Method = "fused",
    model: "Model | PathLike | None" = None,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    edits: Edits = None,
    engine: Engine | None = None,
) -> Results[Span]:
    """Say when each action happens.

    Args:
        video: One video, in any form that `classify` takes. A folder is taken as its frames.
        labels: Action names, or a `Classifier`, whose own settings then apply. By default, the model's classes.
        step_seconds: The time between the frames that are scored.
        frame_rate: The frames a second of an array or a folder of frames.
        method, model, preset, conceptnet, edits, engine: As for `Classifier`.

    Returns:
        Spans that cover the video, each with `start_seconds`, `end_seconds`, `label`, `score` and `also`. The label
        is None where none applies, and `also` has any others that do.

    Example:
        >>> [span.label for span in zsar.timeline("holiday.webm", ["a cartoon rabbit"])]
        [None, 'a cartoon rabbit', None]
    """
    if not 0.02 <= step_seconds < math.inf:
        raise UsageError("the step must be at least 0.02 seconds")
    sources = as_sources(video, frame_folders=True, frame_rate=frame_rate)
    if len(sources) != 1:
        raise UsageError(f"a timeline is of one video, and {video!s} holds {len(sources)}")
    sources[0].warn_if_rate_is_assumed()
    classifier = (
        labels
        if isinstance(labels, Classifier)
        else Classifier(
            labels, method=method, model=model, preset=preset, conceptnet=conceptnet, edits=edits, engine=engine
        )
    )
    (outcome,) = classifier.pipeline.map(lambda opened: _spans(opened, classifier, step_seconds), sources)
    if isinstance(outcome, VideoError):
        raise outcome
    return outcome


def _spans(video: CachedVideo, classifier: Classifier, step_seconds: float) -> Results[Span]:
    steps = _watched(video, classifier, math.ceil(video.duration_seconds / step_seconds))
    costs = change_costs(steps.likeness)
    # Evidence counts by the second, so that a finer step does not make the labels flicker.
    costs /= min(step_seconds / STEP_SECONDS, 1)
    needs_motion = classifier.is_movement
    is_on = _events(evidence_of(steps.applies, needs_motion), costs)
    # A movement that starts may head the span at once, however brief it is.
    movement_starts = (is_on & ~np.roll(is_on, 1, axis=0))[:, needs_motion].any(axis=1)
    headings = _headings(steps.scores, is_on, np.where(movement_starts, 0, _HEADING_COST_FACTOR * costs))

    names = [label.text for label in classifier.labels]
    seconds = video.duration_seconds / len(is_on)
    spans = Results[Span]()
    for run in runs(zip(headings.tolist(), map(bytes, is_on), strict=True)):
        heading, applies = headings[run.start], steps.applies[run]
        is_none = heading == len(names)
        score = 1 - applies.max(axis=1).mean() if is_none else applies[:, heading].mean()
        spans.append(
            Span(
                round(run.start * seconds, 3),
                round(run.stop * seconds, 3),
                None if is_none else names[heading],
                float(score) if classifier.is_calibrated else None,
                [names[label] for label in np.flatnonzero(is_on[run.start]) if label != heading],
            )
        )
    return spans


def _watched(video: CachedVideo, classifier: Classifier, count: int) -> _Steps:
    pieces, previous = [], None
    # Poses cost more than the frames, so they are found only for labels that frames cannot judge.
    movements = None
    if classifier.is_movement.any():
        with progress.step("Following people"):
            seconds = (np.arange(count) + 0.5) * video.duration_seconds / count
            movements = classifier.watcher.movements_at(video, seconds).scores
    with progress.step("Watching", count) as advance:
        for some in in_pieces(count, _STEPS_AT_ONCE):
            observations = classifier.panel.follow(video, some, of=count).by_segment()
            motion: Motion = {} if movements is None else {"movement": movements[some]}
            applies = classifier.ranker.judge.applies(observations, motion.get("movement"))
            scores = classifier.ranker.rank(classifier.method, observations, motion=motion).scores
            vectors = np.vstack([observations.vectors[0] if previous is None else previous, observations.vectors])
            pieces.append((applies.astype(np.float32), scores.astype(np.float32), np.vecdot(vectors[1:], vectors[:-1])))
            previous = vectors[-1]
            advance(len(some))
    return _Steps(*map(np.concatenate, zip(*pieces, strict=True)))


def _events(evidence: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Whether each label is on at each step. Each is smoothed on its own, so that no label can erase another."""
    return best_paths(np.stack([np.zeros_like(evidence), evidence], axis=-1), costs).astype(bool)


def _headings(scores: np.ndarray, is_on: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """At each step, the best of the labels that are on, by number; or one past the last, for none."""
    of_labels = np.where(is_on, np.log(scores + 1e-3), -np.inf)
    of_none = np.where(is_on.any(axis=1), -np.inf, 0)
    return best_paths(np.column_stack([of_labels, of_none])[:, None], costs)[:, 0]
