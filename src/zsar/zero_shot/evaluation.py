"""Accuracy on unseen classes, over many splits."""

import dataclasses
import hashlib
import json
import logging
import typing
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kg.graph import Graph
from zsar.choices import Protocol
from zsar.presets import Preset, preset_from_json
from zsar.results import Failure, Tabular, json_of
from zsar.zero_shot.dataset import Dataset, read_dataset
from zsar.zero_shot.graphs import Study
from zsar.zero_shot.metrics import Comparison, MethodResult, compare, summarise
from zsar.zero_shot.protocols import SHOTS, Coverage, coverage, default_splits, fewest_shots, make_trial, part_in
from zsar.zero_shot.splits import Split, read_splits
from zsar.zero_shot.trials import TrialRunner
from zsar_base import progress
from zsar_base.errors import ZsarError, check_at_least, check_choice, parsing
from zsar_base.files import PathLike, read_json, replacing

DEFAULT_SPLITS = 10
# Version 2 adds keys to `coverage`, and `is_drawn` to each split.
FORMAT_VERSION = 2

_LIBRARIES = ("zsar", "av", "numpy", "onnxruntime", "torch", "transformers")

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Accuracy in percent for each method, with all that is needed to run it again."""

    results: dict[str, MethodResult]
    comparisons: list[Comparison]
    protocol: Protocol
    seed: int
    coverage: Coverage
    failed: list[Failure]
    inputs: dict[str, Any]
    preset: Preset
    epochs_per_split: list[int]
    scorer: dict[str, str]
    hashes: dict[str, str]
    versions: dict[str, str]
    splits: list[Split]
    format_version: int = FORMAT_VERSION

    def save(self, path: PathLike) -> None:
        """As JSON, from which `rerun` repeats it."""
        with replacing(path) as draft:
            draft.write_text(json.dumps(json_of(self), indent=1), encoding="utf-8")

    def rows(self) -> list[dict[str, Any]]:
        return [{"method": method, **result.row()} for method, result in self.results.items()]


def evaluate(
    dataset: Dataset | PathLike,
    *,
    graph: Graph | PathLike | None = None,
    features: PathLike | None = None,
    splits: PathLike | list[Split] | None = None,
    max_splits: int | None = None,
    protocol: Protocol | None = None,
    controls: bool = False,
    select_epochs: bool = False,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    seed: int = 0,
) -> Evaluation:
    """For each split, train on the seen classes and test every method on the unseen ones.

    Without `splits`, ten are drawn from `seed`. The protocol defaults to 50/50, or to all-class for lists of videos.
    `select_epochs` chooses how long to train inside each split, on seen classes held out for that.
    """
    check_choice("protocol", protocol or "50/50", typing.get_args(Protocol))
    check_at_least(0, seed=seed)
    check_at_least(1, max_splits=max_splits)
    dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    if splits is None:
        protocol = protocol or "50/50"
        listed = default_splits(protocol, dataset.classes, max_splits or DEFAULT_SPLITS, seed)
    else:
        listed = (splits if isinstance(splits, list) else read_splits(splits, dataset.classes))[:max_splits]
        protocol = protocol or ("50/50" if listed[0].seen else "all-class")

    study = Study.of(dataset, graph, features, preset, conceptnet)
    observed = study.observe(part_in(dataset, listed))
    classes = observed.dataset.classes
    trials = [make_trial(protocol, observed.dataset, s, np.random.default_rng([seed, n])) for n, s in enumerate(listed)]
    covered = coverage(observed.dataset, listed, trials, unreadable=len(observed.failed))
    if protocol == "few-shot" and (fewest := fewest_shots(observed.dataset, trials)) < SHOTS:
        log.warning(
            "Some classes have too few source videos for %d examples, and train on as few as %d.", SHOTS, fewest
        )
    runner = TrialRunner(study, observed, seed, controls, protocol == "transductive", select_epochs)
    outcomes, epochs = defaultdict(list), []
    for number, trial in enumerate(progress.track(trials, "Evaluating splits", len(trials))):
        by_method, trained_for = runner.run(trial, number)
        epochs.append(trained_for)
        for method, outcome in by_method.items():
            outcomes[method].append(outcome)

    paths = {"dataset": dataset.path, "graph": None if isinstance(graph, Graph) else graph, "features": features}
    options = {"frame_folders": dataset.frame_folders, "controls": controls, "select_epochs": select_epochs}
    return Evaluation(
        results={method: summarise(each, protocol, classes) for method, each in outcomes.items()},
        comparisons=compare(outcomes, seed),
        protocol=protocol,
        seed=seed,
        coverage=covered,
        failed=observed.failed,
        inputs={name: path and str(Path(path).absolute()) for name, path in paths.items()}
        | options
        | {"conceptnet": str(conceptnet)},
        preset=study.pipeline.preset,
        epochs_per_split=epochs,
        scorer=observed.scorer,
        hashes={
            "graph": study.graph.digest,
            "features": hashlib.sha256(observed.observations.scores.data).hexdigest()[:16],
        },
        versions={library: version(library) for library in _LIBRARIES},
        splits=listed,
    )


def rerun(
    path: PathLike, *, dataset: PathLike | None = None, graph: PathLike | None = None, features: PathLike | None = None
) -> Evaluation:
    """Repeat a saved evaluation, and say what differs. Give any input that has moved since."""
    with parsing(path, "is not a results file of `zsar evaluate`"):
        saved = read_json(path)
        if saved["format_version"] > FORMAT_VERSION:
            raise ZsarError(
                f"{path}: has results format {saved['format_version']}, and this zsar reads {FORMAT_VERSION}"
            )
        inputs = saved["inputs"]
        settings = {name: inputs[name] for name in ("controls", "select_epochs", "conceptnet")}
        settings |= {"graph": graph or inputs["graph"], "features": features or inputs["features"]}
        settings |= {
            "splits": read_splits(path, []),
            "protocol": saved["protocol"],
            "seed": saved["seed"],
        }
        settings["preset"] = dataclasses.replace(preset_from_json(saved["preset"]), device="auto")
        examples = read_dataset(dataset or inputs["dataset"], frame_folders=inputs["frame_folders"])
        before = (
            saved["hashes"] | saved["versions"] | {m: result["per_split"] for m, result in saved["results"].items()}
        )
    again = evaluate(examples, **settings)
    now = again.hashes | again.versions | {method: result.per_split for method, result in again.results.items()}
    if changed := [name for name, value in before.items() if now.get(name) != value]:
        log.warning("These differ from the saved run: %s", ", ".join(changed))
    else:
        log.info("Every hash, version and figure equals the saved run's.")
    return again
