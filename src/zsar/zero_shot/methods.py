"""The four ways from observations to a probability for each label."""

import typing
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kg.graph import Graph
from kg.labels import Label
from zsar.choices import Method
from zsar.zero_shot.observations import Observations
from zsar.zero_shot.text_space import TextSpace, match_probability
from zsar_base.maths import softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from zsar.zero_shot.model import Scoring

METHODS: tuple[Method, ...] = typing.get_args(Method)

# The softmax's temperature for `objects`, and the graph's part in `fused`, chosen on UCF101 groups 1-10.
_OBJECTS_SHARPNESS = 4.0
_GRAPH_PART = 0.1


class Ranker:
    """Ranks one list of labels. `text` is the scorer's text side, if it has one, and `network` a trained model."""

    def __init__(
        self, labels: Sequence[Label], graph: Graph, text: TextSpace | None, network: "Scoring | None" = None
    ) -> None:
        self._labels, self._graph, self._text, self._network = labels, graph, text, network

    @property
    def methods(self) -> list[Method]:
        """Those that the scorer and the model allow."""
        lacking = {"name": self._text is None, "tsgcn": self._network is None}
        return [method for method in METHODS if not lacking.get(method)]

    def probabilities(self, method: Method, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        """Each label's probability [B, labels], and the part of it that came through the graph."""
        if method == "name":
            by_name = softmax(self.name_logits(seen))
            return by_name, np.zeros_like(by_name)
        by_graph = softmax(self._graph_logits(method, seen))
        if method != "fused" or self._text is None:
            return by_graph, by_graph
        logits, through_graph = self.name_logits(seen), _GRAPH_PART * by_graph
        if self._network and self._network.exemplars and seen.frames is not None:
            numbers = [self._network.seen_classes.get(node) for node in self.nodes.tolist()]
            logits = self._network.exemplars.rerank(logits, seen.frames, numbers)
        return (1 - _GRAPH_PART) * softmax(logits) + through_graph, through_graph

    def name_logits(self, seen: Observations) -> np.ndarray:
        assert self._text and seen.frames is not None
        return self._text.name_logits(seen.frames, self._name_vectors)

    def contributions(self, method: Method, scores: np.ndarray, labels: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term in each of these labels' graph scores: [len(labels), O]."""
        if self._network and method != "objects":
            return self._network.contributions(scores, self.nodes[labels].tolist())
        return self._links[labels].toarray() * scores.mean(axis=0)

    def match(self, seen: Observations) -> np.ndarray:
        """How likely it is that any of the labels applies, [B]."""
        if self._text is None or seen.frames is None:
            # A classifier can say only how much of its probability went to the best label's objects.
            return np.clip((self._links.sign() @ seen.scores.mean(axis=1).T).max(axis=0), 0, 1)
        leads = self.name_logits(seen).max(axis=1) - self._text.baseline(seen.frames)
        return match_probability(leads, len(self._labels))

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.array([self._graph.index(label.text) for label in self._labels])

    def _graph_logits(self, method: Method, seen: Observations) -> np.ndarray:
        if self._network and method != "objects":
            return self._network.logits(seen.scores)[:, self.nodes].astype(np.float64)
        support = (self._links @ seen.scores.mean(axis=1).T).T.astype(np.float64)
        # A classifier's probabilities span many orders of magnitude; an image-text model's scores do not.
        return _OBJECTS_SHARPNESS * support if self._text else np.log(np.maximum(support, 0) + 1e-6)

    @cached_property
    def _name_vectors(self) -> np.ndarray:
        assert self._text
        return self._text.label_vectors([label.phrase for label in self._labels])

    @cached_property
    def _links(self) -> "csr_array":
        return self._graph.adjacency()[self.nodes][:, len(self._graph.actions) :]
