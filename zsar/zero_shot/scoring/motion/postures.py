"""The order of the frames as evidence of a movement: whoever stands at first, and sits in the end, has sat down.

    change = (last frame - first frame) · (the posture after - the posture before), in logits

A name's wording adds the same to both frames, so it cancels, and a video played backwards has the opposite change. It
holds where poses fail, as in the dark. Someone who merely walks in changes it too, so it only helps to choose among
labels, and never says that one applies.
"""

from collections.abc import Sequence

import numpy as np

from kg.graph import Graph
from kg.kinds import node_name
from video.people.movements import movements
from zsar.zero_shot.scoring.observations import Observations
from zsar.zero_shot.scoring.scorer import Scorer

_WEIGHT, _MOST_NATS = 1.5, 4.0
# Frames further apart than this are of different shots.
_GREATEST_DISTANCE = 0.8


def postures_by_column(graph: Graph) -> dict[int, tuple[str, str]]:
    """Of the graph's movements that lead from one posture to another."""
    pairs = {node_name(name, "movement"): each.postures for name, each in movements().items()}
    return {column: pair for column, node in enumerate(graph.objects) if (pair := pairs.get(node))}


def scores_by_order(graph: Graph, text_scorers: Sequence[Scorer], observations: Observations) -> np.ndarray:
    """[B, O]: chance × exp(change) for those movements, and 0 where nothing can be told."""
    scores, postures = np.zeros_like(observations.scores[:, 0]), postures_by_column(graph)
    if postures and text_scorers and (space := text_scorers[0].text_space):
        drift = observations.drift(text_scorers[0].name)
        before, after = (space.label_vectors(names) for names in zip(*postures.values(), strict=True))
        changes = np.clip(_WEIGHT * space.name_logits(drift, after - before), -_MOST_NATS, _MOST_NATS)
        distances = np.linalg.norm(drift, axis=1, keepdims=True)
        is_told = (distances > 0) & (distances <= _GREATEST_DISTANCE)
        scores[:, list(postures)] = is_told * np.exp(changes) / len(movements())
    return scores
