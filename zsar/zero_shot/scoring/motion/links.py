"""What known actions and movements say of each label, through its links.

    ratio = 1 - Σ_n W[n] + K Σ_n W[n] p[n]

p[n] is node n's probability, among the K of its vocabulary, and W[n] the label's link to it. So this is how many times
likelier than chance the label's nodes are. It is 1 for a label with no links, which therefore neither gains nor loses.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kg.graph import Graph
from kg.kinds import MOTION_KINDS, EvidenceKind, node_name
from video.people.movements import movements
from zsar.zero_shot.scoring.motion.vocabularies import motion_vocabulary

# For each kind that was looked for, its nodes' probabilities [B, O]. A row is 0 where nothing was seen.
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

    def log_ratios(self, kind: EvidenceKind, scores: np.ndarray) -> np.ndarray:
        """[B, labels]; 0 where nothing was seen."""
        own = scores[:, self._columns[kind]].astype(np.float64)
        support = len(motion_vocabulary(kind).names) * (self._links[kind] @ own.T).T
        ratios = (1 - self.coverage[kind] + support + _DOUBT) / (1 + _DOUBT)
        return np.where(own.any(axis=1, keepdims=True), np.log(ratios), 0)

    def logits(self, of_frames: np.ndarray, motion: Motion, trust: Trust, labels: np.ndarray) -> np.ndarray:
        """From the logits [B, n] that frames give these n labels. They stay as they are where motion says nothing."""
        gains = sum(
            (getattr(trust, kind) * self.log_ratios(kind, scores)[:, labels] for kind, scores in motion.items()),
            np.zeros_like(of_frames),
        )
        return np.where(gains.any(axis=1, keepdims=True), trust.frames * of_frames + gains, of_frames)
