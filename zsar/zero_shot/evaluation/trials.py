"""Running one trial: train on its seen classes, then test each method and each control."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from kg.graph import Graph
from kg.kinds import KINDS, EvidenceKind
from kg.labels import Label
from zsar.choices import Effort, Method
from zsar.core.checkpoint import run_identity
from zsar.presets import Preset
from zsar.zero_shot.data.study import Observed, panel_for
from zsar.zero_shot.evaluation import controls
from zsar.zero_shot.evaluation.metrics import Outcome
from zsar.zero_shot.evaluation.protocols import Trial
from zsar.zero_shot.scoring.adaptation import adapted
from zsar.zero_shot.scoring.effort import rank_videos
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.ranker import METHODS, Ranker
from zsar.zero_shot.tsgcn.fitting import choose_epochs, train_model

_GRAPH_METHODS: tuple[Method, ...] = ("objects", "tsgcn", "fused")


@dataclass(frozen=True)
class _Variant:
    """The system as it is, whose suffix is empty, or a control."""

    suffix: str
    graph: Graph
    observations: Observations
    motion: np.ndarray
    methods: tuple[Method, ...]
    propagate: bool = True
    attend: bool = True


class TrialResult(NamedTuple):
    """Each method's outcome, and the number of epochs that TS-GCN trained for."""

    outcomes: dict[str, Outcome]
    epochs: int


@dataclass(frozen=True)
class TrialRunner:
    """`segments` are those that `observed` holds apart; None means all of them, with their features averaged.

    Until it has run a trial, it can be sent to another machine.
    """

    pipeline: Pipeline
    graph: Graph
    observed: Observed
    effort: Effort
    segments: list[int] | None
    seed: int
    with_controls: bool
    adapt: bool
    select_epochs: bool

    @property
    def identity(self) -> str:
        """Of all that decides a trial's result, beside the trial itself and the code."""
        seen, dataset = self.observed, self.observed.dataset
        arrays = seen.observations.scores, *seen.observations.features.values(), seen.motion, seen.durations_seconds
        settings = self.effort, self.seed, self.with_controls, self.adapt, self.select_epochs
        scorers = (
            seen.scorer_record,
            [scorer.weight for scorer in self.pipeline.engine.scorers if not isinstance(scorer, str)],
        )
        return run_identity(
            *arrays, dataset.classes, dataset.targets, self.graph.digest, self.pipeline.preset, settings, scorers
        )

    def run(self, trial: Trial, number: int) -> TrialResult:
        preset = self._preset_for(trial)
        truth = self.observed.dataset.targets[trial.test]
        outcomes = {}
        for variant in self._variants(number):
            ranker = self._ranker(variant, trial, preset)
            for method in (method for method in ranker.methods if method in variant.methods):
                scores, vectors = self._test(ranker, method, variant, trial.test)
                if self.adapt and method == "fused":
                    if not variant.suffix:
                        outcomes["fused-inductive"] = Outcome.of(scores, trial, truth)
                    scores = adapted(scores, vectors)
                outcomes[method + variant.suffix] = Outcome.of(scores, trial, truth)
        if self.with_controls:
            outcomes["chance"] = Outcome.by_chance(trial, truth)
        return TrialResult(outcomes, preset.epochs)

    @cached_property
    def _panel(self) -> Panel:
        return panel_for(self.pipeline, self.graph, has_videos=self.observed.has_videos)

    def _ranker(self, variant: _Variant, trial: Trial, preset: Preset) -> Ranker:
        labels = [Label(self.observed.dataset.classes[index]) for index in trial.candidates]
        panel = Panel(self._panel.scorers, variant.graph)
        if not len(trial.train):
            return Ranker(labels, panel)
        model = train_model(
            variant.graph,
            variant.observations[trial.train],
            self._actions(variant.graph, trial.train),
            preset,
            motion=variant.motion[trial.train],
            text_scorers=panel.text_scorers,
            seed=self.seed,
            propagate=variant.propagate,
            attend=variant.attend,
        )
        return Ranker(labels, panel, model.on(variant.graph, propagate=variant.propagate))

    def _test(
        self, ranker: Ranker, method: Method, variant: _Variant, test: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The test videos' scores, and the vectors by which they resemble one another."""

        def observe(videos: np.ndarray, segments: list[int]) -> Observations:
            chosen = variant.observations[test[videos]]
            return chosen.of_segments(list(map(self.segments.index, segments))) if self.segments else chosen

        def watch(videos: np.ndarray, kind: EvidenceKind) -> np.ndarray:
            return variant.motion[test[videos]]

        groups = list(rank_videos(ranker, method, self.effort, self.observed.durations_seconds[test], observe, watch))
        order = np.argsort(np.concatenate([group.videos for group in groups]))
        scores = np.concatenate([group.ranking.scores for group in groups])
        return scores[order], np.concatenate([group.observations.vectors for group in groups])[order]

    def _actions(self, graph: Graph, videos: np.ndarray) -> np.ndarray:
        nodes = np.array([graph.index(name) for name in self.observed.dataset.classes])
        return nodes[self.observed.dataset.targets[videos]]

    def _preset_for(self, trial: Trial) -> Preset:
        graph, preset = self.graph, self.pipeline.preset
        if not (self.select_epochs and len(trial.train)):
            return preset
        epochs = choose_epochs(
            graph, self.observed.observations[trial.train], self._actions(graph, trial.train), preset, self.seed
        )
        return dataclasses.replace(preset, epochs=epochs)

    def _variants(self, number: int) -> list[_Variant]:
        whole = _Variant("", self._panel.graph, self.observed.observations, self.observed.motion, METHODS)
        if not self.with_controls:
            return [whole]
        graph, changed = whole.graph, partial(dataclasses.replace, whole)
        rewired = controls.shuffled(graph, np.random.default_rng([self.seed, number]))
        variants = [
            whole,
            changed(suffix="-no-graph", methods=("tsgcn",), propagate=False),
            changed(suffix="-no-graph", graph=graph.with_only([]), methods=("fused",)),
            changed(suffix="-shuffled", graph=rewired, methods=_GRAPH_METHODS),
        ]
        if whole.observations.scores.shape[1] > 1:  # a still has no segments to attend to
            variants.append(changed(suffix="-no-attention", methods=("tsgcn",), attend=False))
        for kind in KINDS if whole.motion.any() else ():
            if (without := graph.with_only(set(KINDS) - {kind})) is not graph:
                variants.append(changed(suffix=f"-no-{kind}s", graph=without, methods=("fused",)))
        if any(edge.source == "conceptnet" for edge in graph.edges):
            variants.append(self._without_conceptnet)
        return variants

    @cached_property
    def _without_conceptnet(self) -> _Variant:
        graph, columns = controls.without_conceptnet(
            self.graph, self.pipeline, scorer_is_known=bool(self.observed.scorer_record)
        )
        whole = self.observed.observations
        observations = Observations(whole.scores[:, :, columns], whole.features)
        graph = graph.with_only(self.pipeline.preset.evidence)
        return _Variant("-no-conceptnet", graph, observations, self.observed.motion[:, columns], _GRAPH_METHODS)
