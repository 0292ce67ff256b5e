"""From each label's `applies`, step by step, to when it is on. `timeline` and `watch` weigh the steps alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zsar_base.maths import logit

STEP_SECONDS = 0.5
# One frame shows less than the whole event, so it speaks for a label from this `applies` on.
NEUTRAL_APPLIES = 0.4

# The cost of an event's starting or ending, in nats: higher where the picture stays the same, low across a cut.
_SAME_SHOT_COSINE, _CUT_COSINE = 0.85, 0.65
_CHANGE_COST, _CUT_COST = 1.5, 0.5
# A movement is brief, and is already judged over a second, so it counts for this much more.
_MOVEMENT_FACTOR = 1.5
# A frame counts for at most so many nats either way, so that one odd frame decides nothing.
_MOST_EVIDENCE = 5.0


def evidence_of(applies: np.ndarray, is_movement: np.ndarray, neutral: float = NEUTRAL_APPLIES) -> np.ndarray:
    """The nats by which each step speaks for each label."""
    evidence = np.clip(logit(applies) - logit(np.array(neutral)), -_MOST_EVIDENCE, _MOST_EVIDENCE)
    return evidence * np.where(is_movement, _MOVEMENT_FACTOR, 1)


def change_costs(likeness: np.ndarray) -> np.ndarray:
    """From each frame's cosine with the one before."""
    return np.interp(likeness, (_CUT_COSINE, _SAME_SHOT_COSINE), (_CUT_COST, _CHANGE_COST))


class Switch(NamedTuple):
    """A label, by number, went on or off at `seconds`. `peak` is its highest `applies` since it went on."""

    label: int
    is_on: bool
    seconds: float
    peak: float


class Switches:
    """Viterbi over "on" and "off", deciding as soon as the steps to come can no longer matter.

        lead = clip(lead, -cost, cost) + evidence

    is how far the best path that is on now leads the best that is off. Beyond ±cost, every path passes through the
    leader, and the change is dated to the step after the last one that was surely the other way.
    """

    def __init__(self, count: int) -> None:
        self._lead = np.zeros(count)
        self._is_on = np.zeros(count, bool)
        self._unsure_since = np.full(count, np.nan)
        self._peaks = np.zeros(count)

    def step(self, seconds: np.ndarray, applies: np.ndarray, evidence: np.ndarray, cost: float) -> list[Switch]:
        """Each array has a number for each label."""
        self._lead = self._lead.clip(-cost, cost) + evidence
        self._unsure_since = np.fmin(self._unsure_since, seconds)
        self._peaks = np.maximum(self._peaks, applies)
        return list(self._settle(np.abs(self._lead) > cost))

    def finish(self, seconds: float) -> list[Switch]:
        """No step is to come: each label goes the way that it leans, and whatever is on then ends."""
        switches = list(self._settle(np.isfinite(self._unsure_since)))
        return switches + [
            Switch(label, False, seconds, self._peaks[label]) for label in np.flatnonzero(self._is_on).tolist()
        ]

    def _settle(self, is_sure: np.ndarray) -> Iterator[Switch]:
        for label in np.flatnonzero(is_sure & ((self._lead > 0) != self._is_on)).tolist():
            self._is_on[label] ^= True
            yield Switch(label, bool(self._is_on[label]), self._unsure_since[label], self._peaks[label])
        self._unsure_since[is_sure] = np.nan
        self._peaks[is_sure & ~self._is_on] = 0
