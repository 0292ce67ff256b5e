"""When each action happens in a long video."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from video.decoder import VideoError
from video.features import Clip
from zsar.results import Results
from zsar.zero_shot.classification import Classifier, as_sources
from zsar.zero_shot.graphs import Labels
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike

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
    video: PathLike | np.ndarray, labels: Labels | Classifier, *, step_seconds: float = 0.5, **options: Any
) -> Results[Span]:
    """Spans that cover the whole video, from a frame every `step_seconds`. `options` are those of `Classifier`."""
    if not 0.02 <= step_seconds < math.inf:
        raise UsageError("the step must be at least 0.02 seconds")
    if len(sources := as_sources(video)) != 1:
        raise UsageError(f"a timeline is of one video, and {video} holds {len(sources)}")
    classifier = labels if isinstance(labels, Classifier) else Classifier(labels, **options)
    (outcome,) = classifier.pipeline.extractor.map(lambda clip: _spans(clip, classifier, step_seconds), sources)
    if isinstance(outcome, VideoError):
        raise outcome
    return outcome


def _spans(clip: Clip, classifier: Classifier, step_seconds: float) -> Results[Span]:
    steps = clip.frames_of(math.ceil(clip.duration_seconds / step_seconds))
    pieces, likeness, previous = [], [], None
    with progress.step("Watching", len(steps)) as advance:
        for start in range(0, len(steps), _STEPS_AT_ONCE):
            seen = classifier.observe_each(clip.features(steps[start : start + _STEPS_AT_ONCE]))
            match = classifier.ranker.match(seen)[:, None]
            match = _LABEL_ODDS * match / (_LABEL_ODDS * match + 1 - match)
            probabilities = classifier.ranker.probabilities(classifier.method, seen)[0]
            pieces.append(np.hstack([match * probabilities, 1 - match]).astype(np.float32))
            vectors = np.vstack([seen.vectors[0] if previous is None else previous, seen.vectors])
            likeness.append((vectors[1:] * vectors[:-1]).sum(axis=1))
            previous = vectors[-1]
            advance(len(seen))

    probabilities = np.concatenate(pieces)
    costs = np.interp(np.concatenate(likeness), (_CUT_COSINE, _SAME_SHOT_COSINE), (_CUT_COST, _CHANGE_COST))
    # Evidence counts by the second, so that a finer step does not make the labels flicker.
    path = best_path(np.log(probabilities + 1e-3) * min(2 * step_seconds, 1), costs)
    names, seconds = [*(label.text for label in classifier.labels), None], clip.duration_seconds / len(steps)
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
