"""Running one trial: train on its seen classes, then test each method and each control."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kg.graph import Graph
from kg.labels import Label
from zsar.choices import Method
from zsar.presets import Preset
from zsar.zero_shot import controls
from zsar.zero_shot.adaptation import adapted
from zsar.zero_shot.graphs import Study
from zsar.zero_shot.methods import Ranker
from zsar.zero_shot.metrics import Outcome
from zsar.zero_shot.model import choose_epochs, train_model
from zsar.zero_shot.observations import Observations, Observed
from zsar.zero_shot.protocols import Trial


@dataclass(frozen=True)
class _Variant:
    """The real thing, whose suffix is empty, or a control."""

    suffix: str
    graph: Graph
    observations: Observations
    methods: tuple[Method, ...]
    propagate: bool = True
    attend: bool = True


@dataclass(frozen=True)
class TrialRunner:
    study: Study
    observed: Observed
    seed: int
    with_controls: bool = False
    adapt: bool = False
    select_epochs: bool = False

    def run(self, trial: Trial, number: int) -> tuple[dict[str, Outcome], int]:
        """Each method's outcome, and the number of epochs that TS-GCN trained for."""
        dataset, preset = self.observed.dataset, self._preset_for(trial)
        truth, labels = dataset.targets[trial.test], [Label(dataset.classes[index]) for index in trial.candidates]
        text = None if self.observed.observations.frames is None else self.study.pipeline.scorer_text
        outcomes = {}
        for variant in self._variants(number):
            scoring = None
            if len(trial.train):
                model = train_model(
                    variant.graph,
                    variant.observations[trial.train],
                    self._actions(variant.graph, trial.train),
                    preset,
                    text=text,
                    seed=self.seed,
                    propagate=variant.propagate,
                    attend=variant.attend,
                )
                scoring = model.on(variant.graph, propagate=variant.propagate)
            ranker, tested = Ranker(labels, variant.graph, text, scoring), variant.observations[trial.test]
            for method in (method for method in ranker.methods if method in variant.methods):
                probabilities = ranker.probabilities(method, tested)[0]
                if self.adapt and method == "fused":
                    if not variant.suffix:
                        outcomes["fused-inductive"] = Outcome.of(probabilities, trial, truth)
                    probabilities = adapted(probabilities, tested.vectors)
                outcomes[method + variant.suffix] = Outcome.of(probabilities, trial, truth)
        if self.with_controls:
            outcomes["chance"] = Outcome.by_chance(trial, truth)
        return outcomes, preset.epochs

    def _actions(self, graph: Graph, videos: np.ndarray) -> np.ndarray:
        return np.array([graph.index(name) for name in self.observed.dataset.classes])[
            self.observed.dataset.targets[videos]
        ]

    def _preset_for(self, trial: Trial) -> Preset:
        graph, preset = self.study.graph, self.study.pipeline.preset
        if not (self.select_epochs and len(trial.train)):
            return preset
        seen = self.observed.observations[trial.train]
        return dataclasses.replace(
            preset, epochs=choose_epochs(graph, seen, self._actions(graph, trial.train), preset, self.seed)
        )

    def _variants(self, number: int) -> list[_Variant]:
        graph, observations = self.study.graph, self.observed.observations
        variants = [_Variant("", graph, observations, ("name", "objects", "tsgcn", "fused"))]
        if self.with_controls:
            rewired = controls.shuffled(graph, np.random.default_rng([self.seed, number]))
            variants.append(_Variant("-no-graph", graph, observations, ("tsgcn",), propagate=False))
            variants.append(_Variant("-shuffled", rewired, observations, ("objects", "tsgcn", "fused")))
            if observations.scores.shape[1] > 1:  # a still has no segments to attend to
                variants.append(_Variant("-no-attention", graph, observations, ("tsgcn",), attend=False))
            if any(edge.source == "conceptnet" for edge in graph.edges):
                variants.append(self._without_conceptnet)
        return variants

    @cached_property
    def _without_conceptnet(self) -> _Variant:
        graph, columns = controls.without_conceptnet(
            self.study.graph, self.study.pipeline, scorer_is_known=bool(self.observed.scorer)
        )
        whole = self.observed.observations
        return _Variant(
            "-no-conceptnet",
            graph,
            Observations(whole.scores[:, :, columns], whole.frames),
            ("objects", "tsgcn", "fused"),
        )
