"""Accuracy on unseen classes, over many splits."""

import hashlib
import json
import typing
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from kg.graph import Graph
from kg.labels import Label
from zsar.presets import Preset, check_choice
from zsar.results import Failure, Tabular, json_of
from zsar.zero_shot.dataset import Dataset
from zsar.zero_shot.graphs import Study
from zsar.zero_shot.methods import Ranker
from zsar.zero_shot.metrics import MethodResult, Outcome, summarise
from zsar.zero_shot.model import train_model
from zsar.zero_shot.observations import Observed
from zsar.zero_shot.protocols import Coverage, Protocol, Trial, coverage, default_splits, make_trial, part_in
from zsar.zero_shot.splits import Split, read_splits
from zsar_base import progress
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, replacing

DEFAULT_SPLITS = 10
_LIBRARIES = ("zsar", "av", "numpy", "onnxruntime", "torch", "transformers")


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Accuracy in percent for each method, with all that is needed to run it again."""

    results: dict[str, MethodResult]
    protocol: Protocol
    seed: int
    coverage: Coverage
    failed: list[Failure]
    inputs: dict[str, str | None]
    preset: Preset
    scorer: dict[str, str]
    hashes: dict[str, str]
    versions: dict[str, str]
    splits: list[Split]

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(json.dumps(json_of(self), indent=1), encoding="utf-8")

    def rows(self) -> list[dict[str, Any]]:
        return [{"method": method, **result.row()} for method, result in self.results.items()]


def evaluate(
    dataset: Dataset | PathLike,
    *,
    graph: Graph | PathLike | None = None,
    features: PathLike | None = None,
    splits: PathLike | None = None,
    max_splits: int | None = None,
    protocol: Protocol | None = None,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    seed: int = 0,
) -> Evaluation:
    """For each split, train on the seen classes and test every method on the unseen ones.

    Without `splits`, ten are drawn from `seed`. The protocol defaults to 50/50, or to all-class for lists of videos.
    """
    check_choice("protocol", protocol or "50/50", typing.get_args(Protocol))
    if seed < 0 or (max_splits is not None and max_splits < 1):
        raise UsageError("the seed must be at least 0, and the number of splits at least 1")
    study = Study.of(dataset, graph, features, preset, conceptnet)
    classes = study.dataset.classes
    if splits is None:
        protocol = protocol or "50/50"
        listed = default_splits(protocol, classes, max_splits or DEFAULT_SPLITS, seed)
    else:
        listed = read_splits(splits, classes)[:max_splits]
        protocol = protocol or ("50/50" if listed[0].seen else "all-class")

    observed = study.observe(part_in(study.dataset, listed))
    covered = coverage(observed.dataset, listed)
    trials = [
        make_trial(protocol, observed.dataset, split, np.random.default_rng([seed, number]))
        for number, split in enumerate(listed)
    ]
    outcomes = defaultdict(list)
    for trial in progress.track(trials, "Evaluating splits", len(trials)):
        for method, outcome in _run(trial, study, observed, seed).items():
            outcomes[method].append(outcome)
    given = {"dataset": study.dataset.path, "graph": graph, "features": features, "splits": splits}
    return Evaluation(
        results={method: summarise(each, protocol) for method, each in outcomes.items()},
        protocol=protocol,
        seed=seed,
        coverage=covered,
        failed=observed.failed,
        inputs={
            name: None if value is None or isinstance(value, Graph) else str(value) for name, value in given.items()
        },
        preset=study.pipeline.preset,
        scorer=observed.scorer,
        hashes={
            "graph": study.graph.digest,
            "features": hashlib.sha256(observed.observations.scores.data).hexdigest()[:16],
        },
        versions={library: version(library) for library in _LIBRARIES},
        splits=listed,
    )


def _run(trial: Trial, study: Study, observed: Observed, seed: int) -> dict[str, Outcome]:
    graph, dataset, observations = study.graph, observed.dataset, observed.observations
    network = None
    if len(trial.train):
        actions = np.array([graph.index(name) for name in dataset.classes])[dataset.targets[trial.train]]
        model = train_model(
            graph,
            observations.scores[trial.train],
            actions,
            study.pipeline.preset,
            seed=seed,
            scorer=observed.scorer,
        )
        network = model.on(graph)
    text = None if observations.frames is None else study.pipeline.scorer_text
    ranker = Ranker([Label(dataset.classes[index]) for index in trial.candidates], graph, text, network)
    tested = observations[trial.test]
    return {
        method: Outcome.of(ranker.probabilities(method, tested)[0], trial, dataset.targets[trial.test])
        for method in ranker.methods
    }
