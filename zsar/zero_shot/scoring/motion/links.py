"""What known actions and movements say of each label, through its links.

    ratio = 1 + Σ_n W[n] (K p[n] - 1)

p[n] is node n's probability, among the K of its vocabulary, and W[n] the label's link to it. So this is how many times
likelier than chance the label's nodes are. The sum is over the nodes of which anything could be told. With none,
it is 1, and the label neither gains nor loses.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kg.graph import Graph
from kg.kinds import MOTION_KINDS, EvidenceKind, node_name
from video.people.movements import movements
from zsar.zero_shot.scoring.motion.vocabularies import motion_vocabulary

# For each kind that was looked for, its nodes' probabilities [B, O]. 0 means that nothing could be told.
Motion = Mapping[EvidenceKind, np.ndarray]

# Added to each ratio, so that no model can rule a label out.
_DOUBT = 0.2
# A label is one of the movements that need motion if so much of its links' weight goes to those.
_MOSTLY = 0.7


class Trust(NamedTuple):
    """Each source's factor in a label's logit. They overlap, so each is below 1."""

    frames: float = 0.75
    movement: float = 0.85
    action: float = 0.6


class MotionLinks:
    """Of some labels, given as the graph's node numbers."""

    def __init__(self, graph: Graph, nodes: Sequence[int]) -> None:
        links = graph.adjacency()[list(nodes)][:, len(graph.actions) :]
        self._columns = {kind: np.flatnonzero(graph.evidence_kinds == kind) for kind in MOTION_KINDS}
        self._links = {kind: links[:, columns] for kind, columns in self._columns.items()}
        self.coverage = {kind: np.minimum(own.sum(axis=1), 1) for kind, own in self._links.items()}
        needy = [node_name(name, "movement") for name, each in movements().items() if each.needs_motion]
        self.needs_motion = links @ np.isin(graph.objects, needy) >= _MOSTLY

    def is_told(self, kind: EvidenceKind, scores: np.ndarray) -> np.ndarray:
        """Whether these scores [B, O] say anything of each label, [B, labels]."""
        return (self._links[kind] @ (scores[:, self._columns[kind]] > 0).T).T > 0

    def log_ratios(self, kind: EvidenceKind, scores: np.ndarray) -> np.ndarray:
        """[B, labels]"""
        own = scores[:, self._columns[kind]].astype(np.float64)
        excess = np.where(own > 0, len(motion_vocabulary(kind).names) * own - 1, 0)
        ratios = np.maximum(1 + (self._links[kind] @ excess.T).T, 0)  # a user's links may add up to more than 1
        return np.log((ratios + _DOUBT) / (1 + _DOUBT))

    def logits(self, of_frames: np.ndarray, motion: Motion, trust: Trust, labels: np.ndarray) -> np.ndarray:
        """From the logits [B, n] that frames give these n labels. They stay as they are where motion says nothing."""
        gains = sum(
            (getattr(trust, kind) * self.log_ratios(kind, scores)[:, labels] for kind, scores in motion.items()),
            np.zeros_like(of_frames),
        )
        return np.where(gains.any(axis=1, keepdims=True), trust.frames * of_frames + gains, of_frames)
