"""The order of the frames as evidence of a movement: whoever stands and later sits has sat down.

    change = (logit of the posture after - logit of the one before), a little later, less the same a little earlier
    odds of the movement = its odds from the poses × exp(change)

A name's wording adds the same to both moments, so it cancels, and a video played backwards has the opposite change.
This also holds where poses fail, as in the dark.
"""

from collections.abc import Sequence

import numpy as np

from kg.graph import Graph
from kg.kinds import node_name
from video.features import CachedVideo
from video.people.movements import movements
from zsar.zero_shot.scoring.motion.sightings import Sightings
from zsar.zero_shot.scoring.scorer import Scorer
from zsar.zero_shot.scoring.text_space import TextSpace
from zsar_base.maths import logit, sigmoid

REACH_SECONDS = 1.0  # before and after each moment
_WEIGHT, _MOST_NATS = 0.8, 2.5
# Poses may be wrong, so a movement keeps at least this share of its chance.
_DOUBT = 0.3
# Where nobody was found, a smaller change is taken for noise.
_CLEAR_CHANGE = 1.5


class Postures:
    """For those of a graph's movements that lead from one posture to another."""

    def __init__(self, graph: Graph, scorer: Scorer, space: TextSpace) -> None:
        self._scorer, self._space = scorer, space
        pairs = {node_name(name, "movement"): each.postures for name, each in movements().items()}
        own = {column: pair for column, node in enumerate(graph.objects) if (pair := pairs.get(node))}
        self._columns, self._names = list(own), [name for pair in own.values() for name in pair]

    def revised(self, sightings: Sightings, video: CachedVideo, moments: Sequence[int], of: int) -> Sightings:
        """By the frames at these of `of` equal stretches of the video."""
        if not self._columns or not len(sightings.seconds):
            return sightings
        frames = video.features(self._scorer, moments, of)
        if (is_shown := frames.any(axis=1)).sum() < 2:
            return sightings
        seconds = (np.array(moments)[is_shown] + 0.5) * video.duration_seconds / of
        changes = self._changes(frames[is_shown], seconds, sightings.seconds)

        chance, scores = 1 / len(movements()), sightings.scores.copy()
        of_poses = scores[:, self._columns]
        before = np.where(of_poses > 0, np.maximum(of_poses, _DOUBT * chance), chance)
        after = sigmoid(logit(before) + np.clip(_WEIGHT * changes, -_MOST_NATS, _MOST_NATS))
        scores[:, self._columns] = np.where((of_poses > 0) | (np.abs(changes) >= _CLEAR_CHANGE), after, 0)
        return sightings._replace(scores=scores)

    def _changes(self, frames: np.ndarray, frame_seconds: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """[len(seconds), movements]"""
        logits = self._space.name_logits(frames, self._space.label_vectors(self._names))
        progress = logits[:, 1::2] - logits[:, ::2]
        around = np.stack([seconds - REACH_SECONDS, seconds + REACH_SECONDS])
        earlier, later = np.stack([np.interp(around, frame_seconds, column) for column in progress.T], axis=-1)
        return later - earlier
