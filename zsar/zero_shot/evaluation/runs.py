"""Accuracy on unseen classes, over many splits."""

import dataclasses
import hashlib
import json
import logging
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kg.graph import Graph
from zsar.choices import Effort, EvaluationProtocol
from zsar.core.checkpoint import run_identity
from zsar.engine import Engine
from zsar.presets import Preset, preset_from_json
from zsar.results import Failure, Tabular, json_of
from zsar.zero_shot.data.dataset import Dataset, as_dataset, read_dataset
from zsar.zero_shot.data.splits import Split, read_splits
from zsar.zero_shot.data.study import Study
from zsar.zero_shot.evaluation.controls import near_known_actions
from zsar.zero_shot.evaluation.finished import FinishedSplits
from zsar.zero_shot.evaluation.metrics import OWN, Comparison, MethodResult, Outcome, compare, summarise
from zsar.zero_shot.evaluation.own_scores import OwnScores
from zsar.zero_shot.evaluation.protocols import (
    SHOTS,
    Coverage,
    Trial,
    coverage,
    default_splits,
    fewest_shots,
    make_trial,
    part_in,
)
from zsar.zero_shot.evaluation.tables import as_latex, as_markdown, tables_of
from zsar.zero_shot.evaluation.trials import TrialResult, TrialRunner
from zsar.zero_shot.scoring.effort import ROUNDS, sees_motion
from zsar.zero_shot.spreading import Spread, check_spread
from zsar_base import progress
from zsar_base.errors import ZsarError, check_at_least, check_choice, parsing
from zsar_base.files import PathLike, read_json, replacing, writable
from zsar_base.spreadsheet import write_csv

DEFAULT_SPLITS = 10
FORMAT_VERSION = 3

_LIBRARIES = ("zsar", "av", "numpy", "onnxruntime", "torch", "transformers")

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Accuracy in percent for each method, with all that is needed to run it again.

    `results` has each method's `mean`, `std`, `per_split`, `per_class`, `top5`, `by_class` and `confusions`.
    `comparisons` are paired differences with their intervals, and `coverage` says how much of the splits was used.
    `near_known_actions` has each unseen class that is close to an action that the video model was trained on.
    """

    results: dict[str, MethodResult]
    comparisons: list[Comparison]
    protocol: EvaluationProtocol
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
    near_known_actions: dict[str, str]
    format_version: int = FORMAT_VERSION

    def save(self, path: PathLike) -> None:
        """Write it as JSON, from which `rerun` repeats it."""
        with replacing(path) as draft:
            draft.write_text(json.dumps(json_of(self), indent=1), encoding="utf-8")

    def to_markdown(self) -> str:
        """The accuracies and the paired differences, as Markdown tables."""
        return "\n".join(map(as_markdown, tables_of(self.results, self.comparisons)))

    def to_latex(self) -> str:
        """The same as LaTeX tables."""
        return "\n".join(map(as_latex, tables_of(self.results, self.comparisons)))

    def rows(self) -> list[dict[str, Any]]:
        return [{"method": method, **result.row()} for method, result in self.results.items()]


def evaluate(
    dataset: Dataset | PathLike,
    *,
    graph: Graph | PathLike | None = None,
    features: PathLike | None = None,
    splits: PathLike | list[Split] | None = None,
    max_splits: int | None = None,
    protocol: EvaluationProtocol | None = None,
    controls: bool = False,
    select_epochs: bool = False,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    seed: int = 0,
    effort: Effort = "full",
    scores: PathLike | None = None,
    predictions: PathLike | None = None,
    spread: Spread | None = None,
    engine: Engine | None = None,
) -> Evaluation:
    """For each split, train on the seen classes and test every method on the unseen ones.

    Each finished split is kept, so a run that was interrupted goes on from there when it is repeated.

    Args:
        dataset: A data set's folder or table, or what `read_dataset` returned.
        graph: A `Graph` or its file. By default one is built for the data set's classes.
        features: A folder of matrices, to use instead of scoring the videos.
        splits: A file of splits. By default ten are drawn from `seed`.
        max_splits: Use only the first so many.
        protocol: By default "50/50", or "all-class" for lists of videos. See [evaluating](datasets.md#evaluate).
        controls: Also test with the graph's knowledge taken away.
        select_epochs: Choose how long to train inside each split, on seen classes held out for that.
        preset: By default the one that the graph was built with.
        conceptnet: Where a new graph's links come from, as for `build_graph`.
        seed: Equal seeds give equal results.
        effort: Test videos are scored as `classify` scores them with this effort. Training uses every segment.
        scores: A table of your own method's scores, which is tested as the method "own".
        predictions: A CSV file to write, with each method's answer for each tested video.
        spread: What `pipelines.cluster.ray_cluster` yields, to run the splits on a cluster.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        An `Evaluation`.

    Example:
        >>> list(zsar.evaluate("my-videos", max_splits=1).results)
        ['name', 'objects', 'tsgcn', 'fused']
    """
    check_choice("effort", effort, tuple(ROUNDS))
    check_choice("protocol", protocol or "50/50", typing.get_args(EvaluationProtocol))
    check_at_least(0, seed=seed)
    check_at_least(1, max_splits=max_splits)
    dataset = as_dataset(dataset)
    if splits is None:
        protocol = protocol or "50/50"
        listed = default_splits(protocol, dataset.classes, max_splits or DEFAULT_SPLITS, seed)
    else:
        listed = (splits if isinstance(splits, list) else read_splits(splits, dataset.classes))[:max_splits]
        protocol = protocol or ("50/50" if listed[0].seen else "all-class")

    check_spread(spread, engine)
    if predictions is not None:
        writable(predictions)
    own = None if scores is None else OwnScores(scores, dataset)

    study = Study(dataset, graph, features, preset, conceptnet, engine)
    # Training needs every segment, and so may an effort of several rounds.
    needed = ROUNDS[effort if protocol == "all-class" and len(ROUNDS[effort]) == 1 else "full"][0]
    segments = None if effort == "full" else needed
    observed = study.observe(part_in(dataset, listed), segments, with_motion=sees_motion("fused", effort))
    classes = observed.dataset.classes
    trials = [make_trial(protocol, observed.dataset, s, np.random.default_rng([seed, n])) for n, s in enumerate(listed)]
    covered = coverage(observed.dataset, listed, trials, unreadable=len(observed.failed))
    if protocol == "few-shot" and (fewest := fewest_shots(observed.dataset, trials)) < SHOTS:
        log.warning(
            "Some classes have too few source videos for %d examples, and train on as few as %d.", SHOTS, fewest
        )
    # Before any training, so that a gap in the table costs no time.
    own_outcomes = [
        Outcome.of(own.of(observed.dataset, trial, number), trial, observed.dataset.targets[trial.test])
        for number, trial in enumerate(trials)
        if own
    ]
    adapts = protocol == "transductive"
    runner = TrialRunner(study.pipeline, study.graph, observed, effort, segments, seed, controls, adapts, select_epochs)
    by_split = _run_all(runner, trials, spread)
    outcomes = {method: [result.outcomes[method] for result in by_split] for method in by_split[0].outcomes}
    outcomes |= {OWN: own_outcomes} if own else {}
    if predictions is not None:
        with (
            replacing(predictions) as draft,
            draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            write_csv(_predictions(observed.dataset, trials, outcomes), file)

    paths: dict[str, PathLike | None] = {"dataset": dataset.path, "graph": None if isinstance(graph, Graph) else graph}
    paths |= {"features": features, "scores": scores}
    inputs: dict[str, Any] = {name: path and str(Path(path).absolute()) for name, path in paths.items()}
    inputs |= {
        "frame_folders": dataset.frame_folders,
        "frame_rate": dataset.frame_rate,
        "class_file": dataset.class_file,
    }
    inputs |= {"conceptnet": str(conceptnet), "controls": controls, "select_epochs": select_epochs, "effort": effort}
    unseen = [classes[number] for number in np.unique(np.concatenate([trial.unseen for trial in trials]))]
    sees_actions = observed.motion[:, study.graph.evidence_kinds == "action"].any()
    near_known = near_known_actions(study.graph, unseen) if sees_actions else {}
    return Evaluation(
        results={method: summarise(each, protocol, classes, near_known) for method, each in outcomes.items()},
        comparisons=compare(outcomes, seed),
        protocol=protocol,
        seed=seed,
        coverage=covered,
        failed=observed.failed,
        inputs=inputs,
        preset=study.pipeline.preset,
        epochs_per_split=[result.epochs for result in by_split],
        scorer=observed.scorer_record,
        hashes={
            "graph": study.graph.digest,
            "features": hashlib.sha256(observed.observations.scores.data).hexdigest()[:16],
            **({"motion": run_identity(observed.motion)} if observed.motion.any() else {}),
        },
        versions=_versions(),
        splits=listed,
        near_known_actions=near_known,
    )


def rerun(
    path: PathLike,
    *,
    dataset: PathLike | None = None,
    graph: PathLike | None = None,
    features: PathLike | None = None,
    engine: Engine | None = None,
) -> Evaluation:
    """Repeat a saved evaluation, and log which hashes, versions and figures differ.

    Args:
        path: What `Evaluation.save` or `zsar evaluate --out` wrote.
        dataset, graph, features: Where each is now, if it has moved.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The new `Evaluation`.

    Example:
        >>> zsar.evaluate("my-videos", protocol="all-class").save("results.json")
        >>> zsar.rerun("results.json").protocol
        'all-class'
    """
    with parsing(path, "is not a results file of `zsar evaluate`"):
        saved = read_json(path)
        if saved["format_version"] > FORMAT_VERSION:
            raise ZsarError(
                f"{path}: has results format {saved['format_version']}, and this zsar reads {FORMAT_VERSION}"
            )
        inputs = {"effort": "full", "frame_rate": None, "class_file": None, "scores": None} | saved["inputs"]
        settings = {name: inputs[name] for name in ("controls", "select_epochs", "conceptnet", "effort", "scores")}
        settings |= {"graph": graph or inputs["graph"], "features": features or inputs["features"]}
        settings |= {"splits": read_splits(path, []), "protocol": saved["protocol"], "seed": saved["seed"]}
        settings["preset"] = dataclasses.replace(preset_from_json(saved["preset"]), device="auto")
        reading = {name: inputs[name] for name in ("frame_folders", "frame_rate", "class_file")}
        dataset = dataset or inputs["dataset"]
        figures = {method: result["per_split"] for method, result in saved["results"].items()}
        before = saved["hashes"] | saved["versions"] | figures
    again = evaluate(read_dataset(dataset, **reading), **settings, engine=engine)
    now = again.hashes | again.versions | {method: result.per_split for method, result in again.results.items()}
    if changed := [name for name, value in before.items() if now.get(name) != value]:
        log.warning("These differ from the saved run: %s", ", ".join(changed))
    else:
        log.info("Every hash, version and figure equals the saved run's.")
    return again


def _run_all(runner: TrialRunner, trials: list[Trial], spread: Spread | None) -> list[TrialResult]:
    finished = FinishedSplits(run_identity(runner.identity, _versions()), trials)
    if results := finished.load():
        log.info("%d of the %d splits were finished earlier.", len(results), len(trials))
    calls = [(trial, number) for number, trial in enumerate(trials) if number not in results]
    fresh = (
        spread.call(runner.run, calls, runner.pipeline.preset.device)
        if spread
        else enumerate(runner.run(*arguments) for arguments in calls)
    )
    for position, result in progress.track(fresh, "Evaluating splits", len(calls)):
        _, number = calls[position]
        finished.keep(number, result)
        results[number] = result
    finished.discard()
    return [results[number] for number in range(len(trials))]


def _predictions(
    dataset: Dataset, trials: Sequence[Trial], outcomes: dict[str, list[Outcome]]
) -> Iterator[dict[str, Any]]:
    for number, trial in enumerate(trials):
        for method in (method for method in outcomes if method != "chance"):
            outcome = outcomes[method][number]
            for video, predicted, score in zip(trial.test, outcome.predicted, outcome.score.tolist(), strict=True):
                example = dataset.examples[video]
                yield {"split": number + 1, "method": method, "file": example.video, "label": example.label} | {
                    "predicted": dataset.classes[predicted],
                    "score": score,
                }


def _versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}
