"""What known actions and movements say of each label, through its links.

    ratio = 1 + Σ_n W[n] (K p[n] - 1)

p[n] is node n's probability, among the K of its vocabulary, and W[n] the label's link to it. So this is how many times
likelier than chance the label's nodes are. The sum is over the nodes of which anything could be told. With none,
it is 1, and the label neither gains nor loses.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from kg.graph import Graph
from kg.kinds import MOTION_KINDS, node_name
from video.people.movements import movements
from zsar.zero_shot.scoring.motion.postures import postures_by_column
from zsar.zero_shot.scoring.motion.vocabularies import motion_vocabulary

# Movements are scored twice: from poses, and from the order of the frames.
Sense = Literal["movement", "order", "action"]
SENSES: tuple[Sense, ...] = get_args(Sense)
# For each sense that was used, its nodes' probabilities [B, O]. 0 means that nothing could be told.
Motion = Mapping[Sense, np.ndarray]

# Added to each ratio, so that no model can rule a label out.
_DOUBT = 0.2
# A label is one of the movements that need motion if so much of its links' weight goes to those.
_MOSTLY = 0.7
# An accident is far rarer than what looks like it, though the network learnt from as many of each.
_ACCIDENTS, _RARITY = [node_name("falling", "movement")], 5


class Trust(NamedTuple):
    """Each source's factor in a label's logit. They overlap, so each is below 1."""

    frames: float = 0.75
    movement: float = 0.85
    order: float = 0.85
    action: float = 0.6


class MotionLinks:
    """Of some labels, given as the graph's node numbers."""

    def __init__(self, graph: Graph, nodes: Sequence[int]) -> None:
        links = graph.adjacency()[list(nodes)][:, len(graph.actions) :]
        of_kind = {kind: np.flatnonzero(graph.evidence_kinds == kind) for kind in MOTION_KINDS}
        self._columns: dict[Sense, np.ndarray] = {
            "movement": of_kind["movement"],
            "order": np.array(list(postures_by_column(graph)), int),
            "action": of_kind["action"],
        }
        self._links = {sense: links[:, columns] for sense, columns in self._columns.items()}
        self.coverage = {sense: np.minimum(own.sum(axis=1), 1) for sense, own in self._links.items()}
        needy = [node_name(name, "movement") for name, each in movements().items() if each.needs_motion]
        self.needs_motion = links @ np.isin(graph.objects, needy) >= _MOSTLY
        self._is_accident = np.isin(graph.objects, _ACCIDENTS)

    def as_in_life(self, scores: np.ndarray) -> np.ndarray:
        """For asking whether a movement happened at all, and not which of some given ones did."""
        return scores / np.where(self._is_accident, scores + _RARITY * (1 - scores), 1)

    def is_told(self, sense: Sense, scores: np.ndarray) -> np.ndarray:
        """Whether these scores [B, O] say anything of each label, [B, labels]."""
        return (self._links[sense] @ (scores[:, self._columns[sense]] > 0).T).T > 0

    def log_ratios(self, sense: Sense, scores: np.ndarray) -> np.ndarray:
        """[B, labels]"""
        own = scores[:, self._columns[sense]].astype(np.float64)
        count = len(motion_vocabulary("action" if sense == "action" else "movement").names)
        excess = np.where(own > 0, count * own - 1, 0)
        ratios = np.maximum(1 + (self._links[sense] @ excess.T).T, 0)  # a user's links may add up to more than 1
        return np.log((ratios + _DOUBT) / (1 + _DOUBT))

    def logits(self, of_frames: np.ndarray, motion: Motion, trust: Trust, labels: np.ndarray) -> np.ndarray:
        """From the logits [B, n] that frames give these n labels. They stay as they are where motion says nothing."""
        gains = sum(
            (getattr(trust, sense) * self.log_ratios(sense, scores)[:, labels] for sense, scores in motion.items()),
            np.zeros_like(of_frames),
        )
        return np.where(gains.any(axis=1, keepdims=True), trust.frames * of_frames + gains, of_frames)
