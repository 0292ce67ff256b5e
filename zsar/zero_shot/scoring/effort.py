"""How much of each video is looked at. `classify` and `evaluate` both get their scores from `rank_videos`.

A video is first covered: frames are added while they differ from one another, whatever the labels are. `applies` and
the evidence rest on those frames. The ranking goes on from there until it is settled. Known actions and movements cost
more than frames, so `motion.thrift` then looks for them only where they could change the answer.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from video.sampling import SEGMENTS
from zsar.choices import Effort, Method
from zsar.zero_shot.scoring.motion.thrift import CLEAR_LEAD, Group, Watch, ranked_with_motion
from zsar.zero_shot.scoring.observations import Observations, Observe
from zsar.zero_shot.scoring.ranker import Ranker, Ranking

# The segments to add, round by round, until the answer is settled.
ROUNDS: dict[Effort, list[list[int]]] = {
    "fastest": [[8]],
    "fast": [[8], [14]],
    "balanced": [[7], [11], [2, 14], [0, 4, 9, 12]],
    "full": [list(range(SEGMENTS))],
}
_LONG_ROUNDS: dict[Effort, list[list[int]]] = {**ROUNDS, "fast": [[5, 10]], "balanced": ROUNDS["full"]}
_BRIEF_ROUNDS = [ROUNDS["balanced"][0], [SEGMENTS - 1]]
# A frame or two can speak for one shot, but a longer video is likely to have several.
_ONE_FRAME_SECONDS = 3
_FEW_FRAMES_SECONDS = 20
_SAME_SHOT_COSINE = 0.8
_TOSS_UP_LEAD = 1.5  # below which "fast" takes a second frame: in about one video of five


class Settled(NamedTuple):
    """Videos whose answer is final, by number, with what it rests on. The `covering` segments are the first part."""

    videos: np.ndarray
    covering: list[int]
    segments: list[int]
    observations: Observations
    ranking: Ranking


def rank_videos(
    ranker: Ranker, method: Method, effort: Effort, durations_seconds: np.ndarray, observe: Observe, watch: Watch
) -> Iterator[Settled]:
    """Yields each video once, in groups that needed the same segments."""
    with_motion = sees_motion(method, effort)
    for videos, rounds in _covered(effort, durations_seconds, observe):
        # Where one frame covers a video, motion tells more than further frames would.
        is_brief = with_motion and len(rounds[0]) == 1
        for settled in _in_rounds(ranker, method, effort, _BRIEF_ROUNDS if is_brief else rounds, videos, observe):
            if with_motion:
                judged_on = _part_of(settled.observations, settled.segments, settled.covering)
                group = Group(settled.videos, durations_seconds[settled.videos], settled.observations, judged_on)
                ranking = ranked_with_motion(ranker, method, group, settled.ranking, observe, watch, effort)
                yield settled._replace(ranking=ranking)
            else:
                yield settled


def sees_motion(method: Method, effort: Effort) -> bool:
    return method != "name" and effort in ("balanced", "full")


def _covered(
    effort: Effort, durations_seconds: np.ndarray, observe: Observe
) -> Iterator[tuple[np.ndarray, list[list[int]]]]:
    """Groups of videos, each with its rounds. The first round holds all the segments that cover them."""
    rounds = ROUNDS[effort]
    is_long = durations_seconds > _FEW_FRAMES_SECONDS
    yield np.flatnonzero(is_long), _LONG_ROUNDS[effort]
    videos = np.flatnonzero(~is_long)
    for count in range(1, len(rounds) + 1):
        segments = sorted(chain(*rounds[:count]))
        if count == len(rounds) or effort == "fast" or not len(videos):
            is_covered = np.ones(len(videos), bool)
        elif len(segments) == 1:
            is_covered = durations_seconds[videos] <= _ONE_FRAME_SECONDS
        else:
            is_covered = _has_no_lone_frame(observe(videos, segments))
        yield videos[is_covered], [segments, *rounds[count:]]
        videos = videos[~is_covered]


def _has_no_lone_frame(observations: Observations) -> np.ndarray:
    """Whether each frame is like another. A shot that was met only once suggests that there are more."""
    vectors = observations.by_segment().vectors
    vectors = vectors.reshape(len(observations), -1, vectors.shape[-1])
    nearest_two = np.sort(np.vecdot(vectors[:, :, None], vectors[:, None]))[:, :, -2:]  # one is the frame itself
    return (nearest_two >= _SAME_SHOT_COSINE).all(axis=(1, 2)) | observations.is_empty


def _in_rounds(
    ranker: Ranker, method: Method, effort: Effort, rounds: list[list[int]], videos: np.ndarray, observe: Observe
) -> Iterator[Settled]:
    covering = rounds[0]
    segments: list[int] = []
    earlier_best = np.full(len(videos), -1)
    for added in rounds:
        if not len(videos):
            return
        segments = sorted(segments + added)
        observations = observe(videos, segments)
        ranking = ranker.rank(method, observations, _part_of(observations, segments, covering))
        if added is rounds[-1] or len(ranker.nodes) == 1:
            yield Settled(videos, covering, segments, observations, ranking)
            return
        best = ranking.scores.argmax(axis=1)
        if effort == "fast":
            is_settled = _leads(ranking.scores, _TOSS_UP_LEAD)
        elif len(segments) == 1:  # some label leads on any frame, so it has to apply as well
            applies = ranker.judge.applies(observations, even_prior=True)
            is_settled = _leads(ranking.scores, CLEAR_LEAD) & (applies[np.arange(len(videos)), best] >= 0.5)
        else:
            best_by_segment = ranker.rank(method, observations.by_segment()).scores.argmax(axis=1)
            all_agree = (best_by_segment.reshape(len(videos), -1) == best[:, None]).all(axis=1)
            is_settled = _leads(ranking.scores, CLEAR_LEAD) | (best == earlier_best) | all_agree
            earlier_best = best
        if is_settled.any():
            settled_ranking = Ranking(*(part[is_settled] for part in ranking))
            yield Settled(videos[is_settled], covering, segments, observations[is_settled], settled_ranking)
        videos = videos[~is_settled]
        earlier_best = earlier_best[~is_settled]


def _part_of(observations: Observations, segments: list[int], covering: list[int]) -> Observations:
    return observations.of_segments(list(map(segments.index, covering))) if segments != covering else observations


def _leads(scores: np.ndarray, factor: float) -> np.ndarray:
    runner_up, best = np.partition(scores, -2)[:, -2:].T
    return best >= factor * runner_up
