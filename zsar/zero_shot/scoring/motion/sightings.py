"""Known actions or movements over time."""

from typing import NamedTuple

import numpy as np

from video.people.movements import WINDOW_SECONDS

WINDOWS_PER_SECOND = 3
# Anything shorter is a still.
SHORTEST_SECONDS = 0.3


class Sightings(NamedTuple):
    """For n stretches of time, their middles and their common length, and each node's probability in them [n, O].

    A score of exactly 0 means that nothing could be told of that node.
    """

    seconds: np.ndarray
    length_seconds: float
    scores: np.ndarray

    @property
    def pooled(self) -> np.ndarray:
        """[O]. Half is the mean, and half the best second, so that one fall among much walking still counts."""
        if not len(self.scores):
            return np.zeros(self.scores.shape[1], np.float32)
        width = min(WINDOWS_PER_SECOND if self.length_seconds <= WINDOW_SECONDS else 1, len(self.scores))
        best = _mean_of_told(np.lib.stride_tricks.sliding_window_view(self.scores, width, axis=0)).max(axis=0)
        return ((_mean_of_told(self.scores.T) + best) / 2).astype(np.float32)

    def span_around_peak(self, column: int) -> np.ndarray:
        """The start and end of the unbroken stretch in which a node has at least half of its best score."""
        scores, peak = self.scores[:, column], self.scores[:, column].argmax()
        is_break = (
            (scores[1:] < scores[peak] / 2)
            | (scores[:-1] < scores[peak] / 2)
            | (np.diff(self.seconds) > self.length_seconds + 1e-3)
        )
        stretch = np.append(0, is_break.cumsum())
        return self.seconds[stretch == stretch[peak]][[0, -1]] + np.array([-0.5, 0.5]) * self.length_seconds


def _mean_of_told(scores: np.ndarray) -> np.ndarray:
    return scores.sum(axis=-1) / np.maximum(np.count_nonzero(scores, axis=-1), 1)
