"""The moments in a folder of videos that best fit a few words, or an example."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kg.labels import as_labels
from kg.negation import claim_of
from video.errors import VideoError
from video.sources import Source, VideoLike
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Results
from zsar.zero_shot.data.search_index import open_index
from zsar.zero_shot.scoring.calibration import note_uncalibrated, rough_calibration
from zsar.zero_shot.scoring.judge import of_claims, phrases_of
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.scorer import Scorer
from zsar.zero_shot.scoring.text_space import FRAME_CUES
from zsar_base.errors import UsageError, ZsarError, check_at_least
from zsar_base.files import PathLike
from zsar_base.maths import logit, sigmoid, top_indices, unit

# In log odds. A hit spreads over neighbouring moments that score within this of its best one...
_SPREAD = 1.6
# ...and each further hit from one video counts this much less, so that one video cannot crowd out the rest.
_REPEAT_COST = 2.5
_LIKENESS_SHARPNESS = 30  # from a cosine to those log odds
_MOST_COMPARED = 20_000  # of the moments that are nearest by a plain cosine, which is far cheaper
_EXAMPLE_SEGMENTS = [1, 5, 10, 14]


@dataclass(frozen=True)
class Hit:
    """`score` is the probability that the query applies at the hit's best moment; None without a calibration.

    In a search by example it is a cosine between the two, which is 1 for the same picture.
    """

    video: str
    start_seconds: float
    end_seconds: float
    score: float | None


class Hits(Results[Hit]):
    """Best first. `failed` lists the files that could not be searched, and `like` names the example, if any."""

    failed: list[Failure]
    like: str | None


class _Candidate(NamedTuple):
    hit: Hit
    log_odds: float
    priority: float


class _Words:
    def __init__(self, query: str, scorer: Scorer) -> None:
        assert scorer.text_space
        self._claims, self._text = [claim_of(label) for label in as_labels([query])], scorer.text_space
        self._calibration = scorer.calibration
        if not self._calibration:
            note_uncalibrated(scorer.name)

    def log_odds(self, frames: np.ndarray, frame_cues: np.ndarray) -> np.ndarray:
        cues = self._text.cues(frames, frame_cues, self._text.label_vectors(phrases_of(self._claims)))
        return logit(of_claims(self._claims, (self._calibration or rough_calibration(has_text=True)).odds(cues))[:, 0])

    def score(self, log_odds: float) -> float | None:
        return float(sigmoid(np.array(log_odds))) if self._calibration else None


class _Example:
    def __init__(self, like: VideoLike, pipeline: Pipeline, scorer: Scorer) -> None:
        (outcome,) = pipeline.map(lambda video: video.sample(scorer, _EXAMPLE_SEGMENTS), [source := Source(like)])
        if isinstance(outcome, VideoError):
            raise outcome
        if not outcome.any():
            raise VideoError(source.name, "is blank, or only text, so nothing can be like it")
        assert scorer.text_space
        self._vector, self._by_action = unit(outcome.mean(axis=0)), scorer.text_space.by_action

    def log_odds(self, frames: np.ndarray, frame_cues: np.ndarray) -> np.ndarray:
        likeness = np.full(len(frames), -np.inf)
        near = top_indices(np.vecdot(frames, self._vector), _MOST_COMPARED)
        likeness[near] = np.vecdot(self._by_action(frames[near]), self._by_action(self._vector))
        return _LIKENESS_SHARPNESS * likeness

    def score(self, log_odds: float) -> float:
        return min(log_odds / _LIKENESS_SHARPNESS, 1)


def search(
    folder: PathLike,
    query: str | None = None,
    *,
    like: VideoLike | None = None,
    top: int = 10,
    preset: str | Preset = "modern",
    engine: Engine | None = None,
) -> Hits:
    """Find the moments in a folder that best fit a few words, or that look most like a picture or a clip.

    The first search of a folder indexes it; later ones decode only new or changed files.

    Args:
        folder: Videos and images, at any depth.
        query: What to look for.
        like: Instead of a query, a picture or a clip, in any form that `classify` takes.
        top: How many moments to return.
        preset: "modern" or a `Preset`.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        Hits, best first, each with `video`, `start_seconds`, `end_seconds` and `score`. The list's `failed` names the
        files that could not be read.

    Example:
        >>> "rabbit" in zsar.search("my-videos", "a rabbit", top=1)[0].video
        True
    """
    if (query is None) == (like is None):
        raise UsageError("a search takes either a query, or a picture or clip to be like")
    check_at_least(1, top=top)
    pipeline = Pipeline(preset, engine)
    scorer = pipeline.text_scorer("searching")
    question = _Example(like, pipeline, scorer) if like is not None else _Words(query or "", scorer)
    index, failed = open_index(os.fspath(folder), pipeline, scorer)
    if not index.entries:
        raise ZsarError(f"{folder}: none of its videos could be read")
    frames, frame_cues = np.split(np.asarray(index.moments), [-len(FRAME_CUES)], axis=1)
    # A blank moment is no find, even for a query that denies something.
    log_odds = np.where(np.isnan(frame_cues[:, 0]), -np.inf, question.log_odds(frames, frame_cues))

    # A video's first hit is its best moment, so only the videos with the best ones can reach the top.
    candidates = []
    entries = list(index.entries.items())
    for number in top_indices(np.maximum.reduceat(log_odds, [entry.first_row for _, entry in entries]), top):
        name, entry = entries[number]
        video = os.path.join(folder, name)  # noqa: PTH118 (Path would tidy the name)
        own = log_odds[entry.first_row : entry.first_row + entry.rows]
        seconds = entry.duration_seconds / entry.rows
        for repeat, (first, stop, peak) in enumerate(_peaks(own, top)):
            hit = Hit(video, round(first * seconds, 3), round(stop * seconds, 3), question.score(peak))
            candidates.append(_Candidate(hit, peak, peak - repeat * _REPEAT_COST))
    chosen = sorted(candidates, key=lambda candidate: -candidate.priority)[:top]
    hits = Hits(candidate.hit for candidate in sorted(chosen, key=lambda candidate: -candidate.log_odds))
    hits.failed, hits.like = failed, None if like is None else Source(like).name
    return hits


def _peaks(log_odds: np.ndarray, count: int) -> list[tuple[int, int, float]]:
    """Up to `count` stretches that do not touch, best first: (first moment, past the last, the best log odds)."""
    remaining, peaks = log_odds.astype(float), list[tuple[int, int, float]]()
    while len(peaks) < count and np.isfinite(peak := remaining.max()):
        best, breaks = remaining.argmax(), np.flatnonzero(remaining < peak - _SPREAD)
        first, stop = (
            int(breaks[breaks < best].max(initial=-1)) + 1,
            int(breaks[breaks > best].min(initial=len(log_odds))),
        )
        peaks.append((first, stop, float(peak)))
        remaining[max(first - 1, 0) : stop + 1] = -np.inf
    return peaks
