"""The moments in a folder of videos that best fit a few words."""

import os
from dataclasses import dataclass

import numpy as np

from kg.labels import as_labels
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Results
from zsar.zero_shot.data.search_index import open_index
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base.errors import ZsarError, check_at_least
from zsar_base.files import PathLike
from zsar_base.maths import top_indices

# In logits. A hit spreads over neighbouring moments that score within this of its best one...
_SPREAD = 2.0
# ...and each further hit from one video counts this much less, so that one video cannot crowd out the rest.
_REPEAT_COST = 3.0


@dataclass(frozen=True)
class Hit:
    """`score`, from 0 to 1, is how well the moment fits, lowered for each better hit in the same video."""

    video: str
    start_seconds: float
    end_seconds: float
    score: float


class Hits(Results[Hit]):
    """Best first. `failed` lists the files that could not be searched."""

    failed: list[Failure]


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
    weights = np.append(text.calibration.sharpness * text.label_vectors([label.phrase])[0], -1).astype(np.float32)
    leads = np.asarray(np.vecdot(index.moments, weights))

    # A video's first hit is its best moment, so only the videos with the best ones can reach the top.
    candidates = []
    entries = list(index.entries.items())
    for number in top_indices(np.maximum.reduceat(leads, [entry.first_row for _, entry in entries]), top):
        name, entry = entries[number]
        video = os.path.join(folder, name)  # noqa: PTH118 (Path would tidy the name)
        own = leads[entry.first_row : entry.first_row + entry.rows]
        seconds = entry.duration_seconds / entry.rows
        for repeat, (first, stop, lead) in enumerate(_peaks(own, top)):
            candidates.append((lead - repeat * _REPEAT_COST, video, first * seconds, stop * seconds))
    hits = Hits(
        Hit(video, round(start, 3), round(end, 3), float(text.match_probability(np.array(lead), labels=1)))
        for lead, video, start, end in sorted(candidates, key=lambda candidate: -candidate[0])[:top]
    )
    hits.failed = failed
    return hits


def _peaks(leads: np.ndarray, count: int) -> list[tuple[int, int, float]]:
    """Up to `count` stretches that do not touch, best first: (first moment, past the last, the best lead)."""
    remaining, peaks = leads.astype(float), list[tuple[int, int, float]]()
    while len(peaks) < count and np.isfinite(peak := remaining.max()):
        best, breaks = remaining.argmax(), np.flatnonzero(remaining < peak - _SPREAD)
        first, stop = int(breaks[breaks < best].max(initial=-1)) + 1, int(breaks[breaks > best].min(initial=len(leads)))
        peaks.append((first, stop, float(peak)))
        remaining[max(first - 1, 0) : stop + 1] = -np.inf
    return peaks
