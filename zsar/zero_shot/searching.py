"""The moments in a folder of videos that best fit a few words."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kg.labels import as_labels
from kg.negation import claim_of
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Results
from zsar.zero_shot.data.search_index import open_index
from zsar.zero_shot.scoring.calibration import note_uncalibrated, rough_calibration
from zsar.zero_shot.scoring.judge import of_claims, phrases_of
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.text_space import FRAME_CUES
from zsar_base.errors import ZsarError, check_at_least
from zsar_base.files import PathLike
from zsar_base.maths import logit, sigmoid, top_indices

# In log odds. A hit spreads over neighbouring moments that score within this of its best one...
_SPREAD = 1.6
# ...and each further hit from one video counts this much less, so that one video cannot crowd out the rest.
_REPEAT_COST = 2.5


@dataclass(frozen=True)
class Hit:
    """`score` is the probability that the query applies at the hit's best moment; None without a calibration."""

    video: str
    start_seconds: float
    end_seconds: float
    score: float | None


class Hits(Results[Hit]):
    """Best first. `failed` lists the files that could not be searched."""

    failed: list[Failure]


class _Candidate(NamedTuple):
    hit: Hit
    log_odds: float
    priority: float


def search(
    folder: PathLike, query: str, *, top: int = 10, preset: str | Preset = "modern", engine: Engine | None = None
) -> Hits:
    """Find the moments in a folder that best fit a few words.

    The first search of a folder indexes it; later ones decode only new or changed files.

    Args:
        folder: Videos and images, at any depth.
        query: What to look for.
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
    (label,) = as_labels([query])
    check_at_least(1, top=top)
    pipeline = Pipeline(preset, engine)
    scorer = pipeline.text_scorer("searching")
    text = scorer.text_space
    assert text
    index, failed = open_index(os.fspath(folder), pipeline, scorer)
    if not index.entries:
        raise ZsarError(f"{folder}: none of its videos could be read")
    if not (calibration := scorer.calibration):
        note_uncalibrated(scorer.name)
    claims = [claim_of(label)]
    frames, frame_cues = np.split(np.asarray(index.moments), [-len(FRAME_CUES)], axis=1)
    cues = text.cues(frames, frame_cues, text.label_vectors(phrases_of(claims)))
    (applies,) = of_claims(claims, (calibration or rough_calibration(has_text=True)).odds(cues)).T
    # A blank moment is no find, even for a query that denies something.
    log_odds = np.where(np.isnan(frame_cues[:, 0]), -np.inf, logit(applies))

    # A video's first hit is its best moment, so only the videos with the best ones can reach the top.
    candidates = []
    entries = list(index.entries.items())
    for number in top_indices(np.maximum.reduceat(log_odds, [entry.first_row for _, entry in entries]), top):
        name, entry = entries[number]
        video = os.path.join(folder, name)  # noqa: PTH118 (Path would tidy the name)
        own = log_odds[entry.first_row : entry.first_row + entry.rows]
        seconds = entry.duration_seconds / entry.rows
        for repeat, (first, stop, peak) in enumerate(_peaks(own, top)):
            score = float(sigmoid(np.array(peak))) if calibration else None
            hit = Hit(video, round(first * seconds, 3), round(stop * seconds, 3), score)
            candidates.append(_Candidate(hit, peak, peak - repeat * _REPEAT_COST))
    chosen = sorted(candidates, key=lambda candidate: -candidate.priority)[:top]
    hits = Hits(candidate.hit for candidate in sorted(chosen, key=lambda candidate: -candidate.log_odds))
    hits.failed = failed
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
