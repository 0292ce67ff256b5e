"""When each action happens in a long video."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from video.errors import VideoError
from video.features import CachedVideo
from video.sources import VideoLike, as_sources
from zsar.choices import Method
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Results
from zsar.zero_shot.classification import Classifier
from zsar.zero_shot.graphs import Edits, Labels
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike
from zsar_base.maths import in_pieces

if TYPE_CHECKING:
    from zsar.zero_shot.tsgcn.model import Model

_STEPS_AT_ONCE = 64
# The cost of changing label, in nats: high where the picture stays the same, low across a cut.
_SAME_SHOT_COSINE, _CUT_COSINE = 0.85, 0.65
_CHANGE_COST, _CUT_COST = 10.0, 0.5
# An action does not show in every one of its frames, so "none" needs this much more evidence.
_LABEL_ODDS = 1.5


@dataclass(frozen=True)
class Span:
    """`label` is None where none applies. `score` is the mean probability of that, over the span."""

    start_seconds: float
    end_seconds: float
    label: str | None
    score: float


def timeline(
    video: VideoLike,
    labels: Labels | Classifier,
    *,
    step_seconds: float = 0.5,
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
        labels: Action names, or a `Classifier`, whose own settings then apply.
        step_seconds: The time between the frames that are scored.
        frame_rate: The frames a second of an array or a folder of frames.
        method, model, preset, conceptnet, edits, engine: As for `Classifier`.

    Returns:
        Spans that cover the video, each with `start_seconds`, `end_seconds`, `label` and `score`. The label is None
        where none applies.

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
    steps = math.ceil(video.duration_seconds / step_seconds)
    pieces, likeness, previous = [], [], None
    with progress.step("Watching", steps) as advance:
        for some in in_pieces(steps, _STEPS_AT_ONCE):
            observations = classifier.panel.observe(video, some, of=steps).by_segment()
            match = classifier.ranker.match(observations)[:, None]
            match = _LABEL_ODDS * match / (_LABEL_ODDS * match + 1 - match)
            probabilities = classifier.ranker.rank(classifier.method, observations).scores
            pieces.append(np.hstack([match * probabilities, 1 - match]).astype(np.float32))
            vectors = np.vstack([observations.vectors[0] if previous is None else previous, observations.vectors])
            likeness.append((vectors[1:] * vectors[:-1]).sum(axis=1))
            previous = vectors[-1]
            advance(len(some))

    probabilities = np.concatenate(pieces)
    costs = np.interp(np.concatenate(likeness), (_CUT_COSINE, _SAME_SHOT_COSINE), (_CUT_COST, _CHANGE_COST))
    # Evidence counts by the second, so that a finer step does not make the labels flicker.
    path = best_path(np.log(probabilities + 1e-3) * min(2 * step_seconds, 1), costs)
    names = [*(label.text for label in classifier.labels), None]
    seconds = video.duration_seconds / steps
    spans = Results[Span]()
    for state, group in itertools.groupby(range(len(path)), path.__getitem__):
        run = list(group)
        times = round(run[0] * seconds, 3), round((run[-1] + 1) * seconds, 3)
        spans.append(Span(*times, names[state], float(probabilities[run, state].mean())))
    return spans


def best_path(scores: np.ndarray, change_costs: np.ndarray) -> list[int]:
    """Viterbi: a state for each step that maximises Σ scores[t, state], less change_costs[t] for each change at t."""
    totals, stays, leaders = np.zeros(scores.shape[1]), np.empty(scores.shape, bool), []
    for step, (row, cost) in enumerate(zip(scores, change_costs, strict=True)):
        leaders.append(int(totals.argmax()))
        stays[step] = totals >= totals.max() - cost
        totals = np.maximum(totals, totals.max() - cost) + row
    path = [int(totals.argmax())]
    for step in range(len(scores) - 1, 0, -1):
        path.append(path[-1] if stays[step, path[-1]] else leaders[step])
    return path[::-1]
