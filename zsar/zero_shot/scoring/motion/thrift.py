"""Which videos are worth watching for motion: those in which it could change the best label."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kg.kinds import EvidenceKind
from video.sampling import SEGMENTS
from zsar.choices import Effort, Method
from zsar.zero_shot.scoring.motion.links import SENSES, MotionLinks, Sense
from zsar.zero_shot.scoring.motion.postures import scores_by_order
from zsar.zero_shot.scoring.motion.sightings import SHORTEST_SECONDS
from zsar.zero_shot.scoring.observations import Observations, Observe
from zsar.zero_shot.scoring.ranker import Ranker, Ranking

CLEAR_LEAD = 3.0  # times another label's score
# Between two labels that differ only by movement, frames are not believed unless one leads by this much.
_CLEAR_LEAD_IN_MOVEMENT = 20.0
# How well each sense has to cover one of the labels that are still in the running.
_LEAST_COVERAGE = {"movement": 0.9, "order": 0.2, "action": 0.5}
# Poses cost by the second, so in a longer video they are found only for labels that need motion.
_CHEAP_POSES_SECONDS = 3

# From some videos' numbers to the scores [B, O] of their known actions, or of their movements.
Watch = Callable[[np.ndarray, EvidenceKind], np.ndarray]


class Group(NamedTuple):
    """Videos by number, with the frames that they were ranked on, and those that `applies` rests on."""

    videos: np.ndarray
    durations_seconds: np.ndarray
    observations: Observations
    judged_on: Observations


def ranked_with_motion(
    ranker: Ranker, method: Method, group: Group, ranking: Ranking, observe: Observe, watch: Watch, effort: Effort
) -> Ranking:
    """From the frames' `ranking`. Each sense is used on the videos that the last has left open, or at `full` on all."""
    links, panel, sparing = ranker.judge.motion_links, ranker.panel, effort != "full"
    motion = {}
    for sense in (sense for sense in SENSES if links.coverage[sense].any()):
        is_wanted = _could_change(links, sense, ranking.scores, group.durations_seconds) | (not sparing)
        if sense == "movement" and not ranker.is_voted_on.all():
            is_wanted |= ranker.judge.wants_movements(group.judged_on, sparing=sparing)
        if len(videos := group.videos[is_wanted]):
            motion[sense] = np.zeros_like(group.observations.scores[:, 0])
            motion[sense][is_wanted] = (
                scores_by_order(panel.graph, panel.text_scorers, observe(videos, [0, SEGMENTS - 1]))
                if sense == "order"
                else watch(videos, sense)
            )
            ranking = ranker.rank(method, group.observations, group.judged_on, motion, sparing=sparing)
    return ranking


def _could_change(links: MotionLinks, sense: Sense, scores: np.ndarray, durations_seconds: np.ndarray) -> np.ndarray:
    best = scores.max(axis=1, keepdims=True)
    is_running = scores * CLEAR_LEAD > best
    if sense == "movement":
        both_need_motion = links.needs_motion & links.needs_motion[scores.argmax(axis=1), None]
        is_running |= both_need_motion & (scores * _CLEAR_LEAD_IN_MOVEMENT > best)
    if sense == "order":  # a frame shows a posture however it was reached, so among such labels no lead is clear
        changes_posture = links.coverage[sense] >= _LEAST_COVERAGE[sense]
        is_running |= changes_posture & changes_posture[scores.argmax(axis=1), None]
    could_gain = is_running & (links.coverage[sense] >= _LEAST_COVERAGE[sense])
    if sense == "movement":
        could_gain &= links.needs_motion | (durations_seconds[:, None] <= _CHEAP_POSES_SECONDS)
    return (is_running.sum(axis=1) > 1) & could_gain.any(axis=1) & (durations_seconds >= SHORTEST_SECONDS)
