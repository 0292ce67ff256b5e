"""From observations to a probability for each label, by each of the four methods.

Every scorer votes through the graph. One with a text space also votes by name, and splits its weight between the
two. A trained model takes the place of the votes through the graph.

    name      the votes by name          objects   the votes through the graph's links
    tsgcn     the model's vote           fused     all the votes

Known actions and movements then reweigh the votes of every method but `name`; see `motion.links`.

Labels that deny something get no votes. They are scored by the `Judge`, as the complement of what they deny.
"""

import typing
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from kg.labels import Label
from zsar.choices import Method
from zsar.zero_shot.scoring.graph_model import GraphModel
from zsar.zero_shot.scoring.hubness import handicaps
from zsar.zero_shot.scoring.judge import Judge
from zsar.zero_shot.scoring.motion.links import Motion, Trust
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar_base.maths import softmax

METHODS: tuple[Method, ...] = typing.get_args(Method)

_LEAST_SCORE = 1e-12


class Ranking(NamedTuple):
    """Each label's probability [B, labels], and the part of it that came through the graph."""

    scores: np.ndarray
    through_graph: np.ndarray


class Ranker:
    """Ranks one list of labels."""

    def __init__(self, labels: Sequence[Label], panel: Panel, model: GraphModel | None = None) -> None:
        self.panel = panel
        self._model = model
        self.judge = Judge(labels, panel, model)
        graph = panel.graph
        self.nodes = np.array([graph.index(label.text) for label in labels])
        # A model has learnt what its own classes look like, whatever they are called.
        learnt = model.seen_actions if model else ()
        claims = zip(self.judge.claims, self.nodes.tolist(), strict=True)
        self.is_voted_on = np.array([not claim.denied or node in learnt for claim, node in claims])
        self._candidates = self.nodes[self.is_voted_on].tolist()
        self._links = graph.adjacency()[self.nodes][:, len(graph.actions) :]
        self._spaces = {scorer.name: scorer.text_space for scorer in panel.scorers if scorer.text_space}
        phrases = [label.phrase for label in compress(labels, self.is_voted_on)]
        self._label_vectors = {name: space.label_vectors(phrases) for name, space in self._spaces.items() if phrases}
        self._handicaps = handicaps(model, panel) if model else None
        lacking = {"name": not self._spaces, "tsgcn": model is None}
        self.methods = [method for method in METHODS if not lacking.get(method)]

    def rank(
        self,
        method: Method,
        observations: Observations,
        judged_on: Observations | None = None,
        motion: Motion | None = None,
        *,
        sparing: bool = False,
    ) -> Ranking:
        """Denials are judged on `judged_on`, by default on the same observations. `sparing` is the `Judge`'s."""
        motion = motion if motion and method != "name" else {}
        if self.is_voted_on.all():
            return self._with_motion(self._votes(method, observations), method, motion)
        judged_on = observations if judged_on is None else judged_on
        scores = self.judge.applies(judged_on, motion.get("movement"), sparing=sparing, even_prior=True) + _LEAST_SCORE
        through_graph = np.zeros_like(scores)
        if self._candidates:
            # Together, the other labels weigh what the likeliest of them would alone.
            share = scores[:, self.is_voted_on].max(axis=1, keepdims=True)
            votes = self._with_motion(self._votes(method, observations), method, motion)
            scores[:, self.is_voted_on] = share * votes.scores
            through_graph[:, self.is_voted_on] = share * votes.through_graph
        total = scores.sum(axis=1, keepdims=True)
        return Ranking(scores / total, through_graph / total)

    def contributions(self, method: Method, scores: np.ndarray, labels: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term in each of these labels' graph scores: [len(labels), O]."""
        if self._model and method != "objects":
            return self._model.contributions(scores, self.nodes[list(labels)].tolist())
        return self._links[labels].toarray() * scores.mean(axis=0)

    def _with_motion(self, votes: Ranking, method: Method, motion: Motion) -> Ranking:
        if not motion:
            return votes
        trust = self._model.trust if self._model and method == "tsgcn" else Trust()
        of_frames = np.log(votes.scores + _LEAST_SCORE)
        logits = self.judge.motion_links.logits(of_frames, motion, trust, np.flatnonzero(self.is_voted_on))
        is_changed = (logits != of_frames).any(axis=1, keepdims=True)
        scores = np.where(is_changed, softmax(logits), votes.scores)
        # Whatever a label has beyond what its name gave it has come through links.
        beyond_name = scores - np.minimum(votes.scores - votes.through_graph, scores)
        return Ranking(scores, np.where(is_changed, beyond_name, votes.through_graph))

    def _votes(self, method: Method, observations: Observations) -> Ranking:
        by_name = np.zeros((len(observations), len(self._candidates)))
        by_graph = np.zeros_like(by_name)
        by_model = None
        if self._model and method in ("tsgcn", "fused"):
            by_model = softmax((self._model.logits(observations.scores) - self._handicaps)[:, self._candidates])
        for scorer, columns in zip(self.panel.scorers, self.panel.columns, strict=True):
            space = self._spaces.get(scorer.name)
            graph_share = {"name": 0.0, "fused": space.constants.graph_share if space else 1.0}.get(method, 1.0)
            if space and graph_share < 1:
                by_name += scorer.weight * (1 - graph_share) * self._vote_by_name(scorer.name, method, observations)
            if graph_share and by_model is not None:
                by_graph += scorer.weight * graph_share * by_model
            elif graph_share:
                support = (self._links[:, columns] @ observations.scores.mean(axis=1)[:, columns].T)[self.is_voted_on]
                by_graph += scorer.weight * graph_share * softmax(scorer.link_logits(support.T.astype(np.float64)))
        # A trained model would have a favourite even where there is nothing to see.
        by_name[observations.is_empty], by_graph[observations.is_empty] = 1, 0
        total = (by_name + by_graph).sum(axis=1, keepdims=True)
        return Ranking((by_name + by_graph) / total, by_graph / total)

    def _vote_by_name(self, scorer: str, method: Method, observations: Observations) -> np.ndarray:
        frames = observations.mean_feature(scorer)
        logits = self._spaces[scorer].name_logits(frames, self._label_vectors[scorer])
        # A model knows what its training classes look like to the first of these scorers.
        if self._model and method == "fused" and scorer == next(iter(self._spaces)):
            logits = self._model.rerank(logits, frames, self._candidates)
        return softmax(logits)
