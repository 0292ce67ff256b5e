"""How much of each video is looked at. `classify` and `evaluate` both get their scores from `rank_videos`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from video.sampling import SEGMENTS
from zsar.choices import Effort, Method
from zsar.zero_shot.scoring.observations import Observations
from zsar.zero_shot.scoring.ranker import Ranker, Ranking

# The segments to add, round by round, until the answer is settled.
ROUNDS: dict[Effort, list[list[int]]] = {
    "fastest": [[8]],
    "fast": [[5, 10]],
    "balanced": [[7], [11], [2, 14], [0, 4, 9, 12]],
    "full": [list(range(SEGMENTS))],
}
_CLEAR_LEAD = 3.0  # times the runner-up's score
# A frame or two can speak for one shot, but a longer video is likely to have several.
_ONE_SHOT_SECONDS = 20

# From some videos' numbers, and some segments, to what was seen there.
Observe = Callable[[np.ndarray, list[int]], Observations]


class Settled(NamedTuple):
    """Videos whose answer is final, by number, with what it rests on."""

    videos: np.ndarray
    segments: list[int]
    observations: Observations
    ranking: Ranking


def rank_videos(
    ranker: Ranker, method: Method, effort: Effort, durations_seconds: np.ndarray, observe: Observe
) -> Iterator[Settled]:
    """Yields each video once, in groups that needed the same segments."""
    is_long = (durations_seconds > _ONE_SHOT_SECONDS) & (effort == "balanced")
    yield from _in_rounds(ranker, method, ROUNDS[effort], np.flatnonzero(~is_long), observe)
    yield from _in_rounds(ranker, method, ROUNDS["full"], np.flatnonzero(is_long), observe)


def _in_rounds(
    ranker: Ranker, method: Method, rounds: list[list[int]], videos: np.ndarray, observe: Observe
) -> Iterator[Settled]:
    segments: list[int] = []
    earlier_best = np.full(len(videos), -1)
    for added in rounds:
        if not len(videos):
            return
        segments = sorted(segments + added)
        observations = observe(videos, segments)
        ranking = ranker.rank(method, observations)
        if added is rounds[-1]:
            yield Settled(videos, segments, observations, ranking)
            return
        best = ranking.scores.argmax(axis=1)
        if len(ranker.nodes) == 1:  # there is nothing to rank, but more frames still inform `match`
            is_settled = np.zeros(len(videos), bool)
        elif len(segments) == 1:  # some label leads on a title card too, so it has to match as well
            is_settled = _leads_clearly(ranking.scores) & (ranker.match(observations) >= 0.5)
        else:
            best_by_segment = ranker.rank(method, observations.by_segment()).scores.argmax(axis=1)
            all_agree = (best_by_segment.reshape(len(videos), -1) == best[:, None]).all(axis=1)
            is_settled = _leads_clearly(ranking.scores) | (best == earlier_best) | all_agree
            earlier_best = best
        if is_settled.any():
            settled_ranking = Ranking(*(part[is_settled] for part in ranking))
            yield Settled(videos[is_settled], segments, observations[is_settled], settled_ranking)
        videos = videos[~is_settled]
        earlier_best = earlier_best[~is_settled]


def _leads_clearly(scores: np.ndarray) -> np.ndarray:
    runner_up, best = np.partition(scores, -2)[:, -2:].T
    return best >= _CLEAR_LEAD * runner_up
