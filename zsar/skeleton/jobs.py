"""Training and evaluating, from files."""

import logging
import os
import time
import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from video.paths import is_video
from zsar.choices import SkeletonProtocol
from zsar.core import checkpoint
from zsar.engine import SHARED_ENGINE, Engine
from zsar.results import Failure, Tabular, Trained
from zsar.skeleton.compiled import FAMILY
from zsar.skeleton.feed import Feed
from zsar.skeleton.layouts import Layout, load_layout
from zsar.skeleton.lists import HALVES, Entry, divide, read_list
from zsar.skeleton.model import SkeletonModel, as_model
from zsar.skeleton.predicting import check_estimator
from zsar.skeleton.reading import Reading
from zsar.skeleton.recipes import Recipe
from zsar.skeleton.videos import LAYOUT, ClipSource
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least, check_choice
from zsar_base.files import PathLike
from zsar_base.words import first_spellings, label_key

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class SkeletonTraining(Trained[SkeletonModel]):
    """`losses` holds each network's loss in its last epoch. Videos `without_people` were left out."""

    clips: int
    classes: int
    parameters: int
    epochs: int
    losses: dict[str, float]
    without_people: int


@dataclass(frozen=True)
class SkeletonEvaluation(Tabular):
    """Top-1 accuracy in percent: the mean over folds, for the model and for each of its networks alone.

    `duplicates` counts test clips whose coordinates equal a training clip's. Videos `without_people` count as wrong.
    """

    accuracy: float
    per_fold: list[float]
    networks: dict[str, float]
    clips: int
    duplicates: int
    accuracy_without_duplicates: float | None
    without_people: int
    failed: list[Failure]


def train(
    clips: PathLike | Iterable[tuple[ClipSource, str | int]],
    out: PathLike | None = None,
    *,
    layout: Layout | PathLike | None = None,
    recipe: Recipe | None = None,
    protocol: SkeletonProtocol = "listed",
    fold: int = 1,
    ignore: PathLike | None = None,
    seed: int = 0,
    device: Device = "auto",
    engine: Engine | None = None,
) -> SkeletonTraining:
    """Train PB-GCN or 2s-AGCN.

    Args:
        clips: A list's file or folder, whose training clips are used, or pairs of a clip and its label. A clip may be
            a video.
        out: A folder to save the model in. With one, an interrupted run resumes when repeated.
        layout: A built-in layout's name, a JSON file or a `Layout`. Videos need none.
        recipe: Which model, and its size. By default 2s-AGCN.
        protocol: Which clips train: "listed", "cross-subject", "cross-setup", "cross-view" or "halves".
        fold: Which of the ten halves.
        ignore: A file that names clips to leave out, one a line, such as NTU's list of missing skeletons.
        seed: Equal seeds give equal models.
        device: "auto", "cpu" or "cuda".
        engine: An `Engine` to find poses with, instead of the shared one.

    Returns:
        The `model`, its last `losses`, its size, and the files that `failed`.

    Example:
        >>> pairs = [("wave.npy", "wave"), ("kick.npy", "kick")]
        >>> skeleton.train(pairs, "pose-model", layout="coco17", recipe=skeleton.Recipe("pbgcn", epochs=1)).model.labels
        ['kick', 'wave']
    """
    started = time.monotonic()
    check_choice("protocol", protocol, typing.get_args(SkeletonProtocol))
    check_at_least(0, seed=seed)
    if fold != 1 and protocol != "halves":
        raise UsageError("only the halves protocol has folds")
    if isinstance(clips, str | os.PathLike):
        clips = _pairs(divide(read_list(clips, ignore), protocol, fold, seed)[0])
    examples = [(clip, str(label)) for clip, label in clips]
    layout = _layout_for([clip for clip, _ in examples], layout)
    folder = None if out is None else checkpoint.prepare_folder(out, FAMILY)
    reading = Reading(engine or SHARED_ENGINE)
    model, losses = _trained(examples, recipe or Recipe(), layout, seed, device, reading, folder)
    model.protocol, model.fold = protocol, fold
    if folder:
        model.save(folder)
    return SkeletonTraining(
        model=model,
        folder=folder,
        clips=len(model.trained_on),
        classes=len(model.labels),
        parameters=sum(parameter.numel() for parameter in model.networks.parameters()),
        epochs=max(map(len, losses.values())),
        losses={name: round(by_epoch[-1], 4) for name, by_epoch in losses.items()},
        seconds=time.monotonic() - started,
        without_people=len(reading.without_people),
        failed=reading.failed,
    )


def evaluate(
    model: SkeletonModel | PathLike,
    clips: PathLike,
    *,
    protocol: SkeletonProtocol | None = None,
    all_folds: bool = False,
    ignore: PathLike | None = None,
    device: Device = "auto",
    engine: Engine | None = None,
) -> SkeletonEvaluation:
    """Measure top-1 accuracy on the clips that training left out; on all, if a list has no splits.

    Args:
        model: A `SkeletonModel`, or its folder.
        clips: A list's file or folder.
        protocol: Which clips are tested. By default, as in training.
        all_folds: Also train and test the other nine folds of the "halves" protocol.
        ignore, device, engine: As for `train`.

    Returns:
        The `accuracy` in percent, also for each fold and network, and without clips that duplicate a training clip.

    Example:
        >>> skeleton.evaluate("pose-model", "clips.csv").accuracy  # doctest: +SKIP
    """
    model = as_model(model, device)
    entries = read_list(clips, ignore)
    check_choice("protocol", chosen := protocol or model.protocol, typing.get_args(SkeletonProtocol))
    if all_folds and {chosen, model.protocol} != {"halves"}:
        raise UsageError("only a model trained with the halves protocol has other folds")
    folds, reading = [], Reading(engine or SHARED_ENGINE)
    check_estimator(model, [entry.file for entry in entries], reading.engine)
    for fold in range(1, HALVES + 1) if all_folds else [model.fold]:
        trained, tested = divide(entries, chosen, fold, model.seed)  # type: ignore[arg-type]
        if not tested and any(entry.part for entry in entries):
            raise ZsarError(f"{clips}: has no test or val clips")
        if not tested and not model.trained_on:
            log.warning("This model does not record its training clips, so they may be among these; see --protocol.")
        candidate = model
        if fold != model.fold:
            candidate, _ = _trained(_pairs(trained), model.feed.recipe, model.feed.layout, model.seed, device, reading)
        folds.append(_test(candidate, tested or entries, reading))
    right = [hits for hits, _ in folds]
    is_fresh = np.concatenate([fresh for _, fresh in folds])
    per_fold = [100 * float(hits["all"].mean()) for hits in right]
    return SkeletonEvaluation(
        accuracy=float(np.mean(per_fold)),
        per_fold=per_fold,
        networks={name: 100 * float(np.mean([hits[name].mean() for hits in right])) for name in model.networks},
        clips=len(is_fresh) // len(folds),
        duplicates=int((~is_fresh).sum()) // len(folds),
        accuracy_without_duplicates=(
            100 * float(np.concatenate([hits["all"] for hits in right])[is_fresh].mean()) if is_fresh.any() else None
        ),
        without_people=len(set(reading.without_people)),
        failed=list(dict.fromkeys(reading.failed)),
    )


def _layout_for(sources: Sequence[ClipSource], given: Layout | PathLike | None) -> Layout:
    if not any(map(is_video, sources)) and given is None:
        raise UsageError("pose files need a layout, such as --layout coco17")
    layout = load_layout(given or LAYOUT)
    if any(map(is_video, sources)) and len(layout.joints) != len(load_layout(LAYOUT).joints):
        raise UsageError(f"poses from videos have the layout {LAYOUT}, not {layout}")
    return layout


def _trained(
    examples: Sequence[tuple[ClipSource, str]],
    recipe: Recipe,
    layout: Layout,
    seed: int,
    device: Device,
    reading: Reading,
    folder: Path | None = None,
) -> tuple[SkeletonModel, dict[str, list[float]]]:
    """The model, and its networks' losses by epoch."""
    clips = [(clip, label) for clip, label in reading.clips(examples) if clip]
    if not clips:
        raise ZsarError("none of the training clips could be read, or has a person in it")
    feed = Feed.fitted_to(clips, recipe, layout)
    usable = [(each, label) for each, label in reading.prepared(clips, feed) if each]
    spelling = first_spellings([label for _, label in usable])
    labels = [spelling[label] for _, label in usable]
    if len(set(labels)) < 2:
        raise ZsarError("training needs usable clips of at least two labels")
    model = SkeletonModel.untrained(feed, sorted(set(labels)), seed, device)
    model.trained_on = [each.digest for each, _ in usable]
    if any(is_video(source) for source, _ in examples):
        model.pose_estimator = reading.engine.pose_estimator.record
    return model, model.fit([each.points for each, _ in usable], labels, folder)


def _pairs(entries: Iterable[Entry]) -> list[tuple[ClipSource, str]]:
    return [(entry.file, entry.label) for entry in entries]


def _test(model: SkeletonModel, tested: list[Entry], reading: Reading) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Which clips each network, and "all" together, got right; and which are not duplicates."""
    known = set(model.trained_on)
    examples = list(reading.prepared(reading.clips(_pairs(tested)), model.feed))
    if not (usable := [each for each, _ in examples if each]):
        raise ZsarError("none of the test clips could be used")
    if known.issuperset(each.digest for each in usable):
        log.warning("The model was trained on every one of these clips, so this is training accuracy.")
    number = {label_key(label): index for index, label in enumerate(model.labels)}
    if unknown := sorted({label for _, label in examples if label_key(label) not in number}):
        log.warning("The model never saw these labels, so their clips count as wrong: %s", ", ".join(unknown))
    truth = np.array([number.get(label_key(label), -1) for each, label in examples if each])
    logits = model.logits([each.points for each in usable])
    logits["all"] = np.sum(list(logits.values()), axis=0)
    missed = len(examples) - len(usable)
    return (
        {name: np.pad(each.argmax(axis=1) == truth, (0, missed)) for name, each in logits.items()},
        np.array([each.digest not in known for each in usable] + [True] * missed),
    )
