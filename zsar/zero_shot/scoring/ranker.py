"""From observations to a probability for each label, by each of the four methods.

Every scorer votes through the graph. One with a text space also votes by name, and splits its weight between the
two. A trained model takes the place of the votes through the graph.

    name      the votes by name          objects   the votes through the graph's links
    tsgcn     the model's vote           fused     all the votes
"""

import typing
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from kg.labels import Label
from zsar.choices import Method
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar_base.maths import softmax

METHODS: tuple[Method, ...] = typing.get_args(Method)


class GraphModel(Protocol):
    """A trained model, bound to the ranker's graph. Labels are given as the graph's node numbers."""

    def logits(self, scores: np.ndarray) -> np.ndarray: ...

    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...

    def rerank(self, name_logits: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...


class Ranking(NamedTuple):
    """Each label's probability [B, labels], and the part of it that came through the graph."""

    scores: np.ndarray
    through_graph: np.ndarray


class Ranker:
    """Ranks one list of labels."""

    def __init__(self, labels: Sequence[Label], panel: Panel, model: GraphModel | None = None) -> None:
        self._panel = panel
        self._model = model
        graph = panel.graph
        self.nodes = [graph.index(label.text) for label in labels]
        self._links = graph.adjacency()[self.nodes][:, len(graph.actions) :]
        self._spaces = {scorer.name: scorer.text_space for scorer in panel.scorers if scorer.text_space}
        phrases = [label.phrase for label in labels]
        self._label_vectors = {name: space.label_vectors(phrases) for name, space in self._spaces.items()}
        lacking = {"name": not self._spaces, "tsgcn": model is None}
        self.methods = [method for method in METHODS if not lacking.get(method)]

    def rank(self, method: Method, observations: Observations) -> Ranking:
        by_name = np.zeros((len(observations), len(self.nodes)))
        by_graph = np.zeros_like(by_name)
        by_model = None
        if self._model and method in ("tsgcn", "fused"):
            by_model = softmax(self._model.logits(observations.scores)[:, self.nodes].astype(np.float64))
        for scorer, columns in zip(self._panel.scorers, self._panel.columns, strict=True):
            space = self._spaces.get(scorer.name)
            graph_share = {"name": 0.0, "fused": space.calibration.graph_share if space else 1.0}.get(method, 1.0)
            if space and graph_share < 1:
                by_name += scorer.weight * (1 - graph_share) * self._vote_by_name(scorer.name, method, observations)
            if graph_share and by_model is not None:
                by_graph += scorer.weight * graph_share * by_model
            elif graph_share:
                support = self._links[:, columns] @ observations.scores.mean(axis=1)[:, columns].T
                by_graph += scorer.weight * graph_share * softmax(scorer.link_logits(support.T.astype(np.float64)))
        total = (by_name + by_graph).sum(axis=1, keepdims=True)
        return Ranking((by_name + by_graph) / total, by_graph / total)

    def contributions(self, method: Method, scores: np.ndarray, labels: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term in each of these labels' graph scores: [len(labels), O]."""
        if self._model and method != "objects":
            return self._model.contributions(scores, [self.nodes[label] for label in labels])
        return self._links[labels].toarray() * scores.mean(axis=0)

    def match(self, observations: Observations) -> np.ndarray:
        """How likely it is that any of the labels applies, [B]."""
        for name, space in self._spaces.items():
            frames = observations.mean_feature(name)
            leads = space.name_logits(frames, self._label_vectors[name]).max(axis=1) - space.baseline(frames)
            return space.match_probability(leads, len(self.nodes))
        # A classifier can say only how much of its probability went to the best label's objects.
        return np.clip((self._links.sign() @ observations.scores.mean(axis=1).T).max(axis=0), 0, 1)

    def _vote_by_name(self, scorer: str, method: Method, observations: Observations) -> np.ndarray:
        frames = observations.mean_feature(scorer)
        logits = self._spaces[scorer].name_logits(frames, self._label_vectors[scorer])
        # A model knows what its training classes look like to the first of these scorers.
        if self._model and method == "fused" and scorer == next(iter(self._spaces)):
            logits = self._model.rerank(logits, frames, self.nodes)
        return softmax(logits)
