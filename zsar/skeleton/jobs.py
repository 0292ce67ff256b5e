"""Training, evaluating and predicting, from files."""

import itertools
import logging
import os
import time
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from zsar.choices import SkeletonProtocol
from zsar.core import checkpoint
from zsar.results import Answer, Failure, Results, Tabular, Trained
from zsar.skeleton.feed import Feed
from zsar.skeleton.layouts import Layout, load_layout
from zsar.skeleton.lists import HALVES, Entry, divide, read_list
from zsar.skeleton.model import FAMILY, SkeletonModel
from zsar.skeleton.readers import Clip, read_clip
from zsar.skeleton.recipes import Recipe
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least, check_choice
from zsar_base.files import PathLike, one_or_many
from zsar_base.maths import softmax
from zsar_base.words import first_spellings, label_key

ClipSource = PathLike | np.ndarray | Clip
Read = TypeVar("Read")

_PREDICTED_AT_ONCE = 256

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class SkeletonTraining(Trained[SkeletonModel]):
    """`losses` holds each network's loss in its last epoch."""

    clips: int
    classes: int
    parameters: int
    epochs: int
    losses: dict[str, float]


@dataclass(frozen=True)
class SkeletonEvaluation(Tabular):
    """Top-1 accuracy in percent: the mean over folds, for the model and for each of its networks alone.

    `duplicates` counts test clips whose coordinates equal a training clip's.
    """

    accuracy: float
    per_fold: list[float]
    networks: dict[str, float]
    clips: int
    duplicates: int
    accuracy_without_duplicates: float | None
    failed: list[Failure]


@dataclass(frozen=True)
class LabelScore:
    label: str
    score: float


@dataclass(frozen=True)
class SkeletonPrediction(Answer):
    """Either `error` says why the file could not be used, or `predictions` ranks the labels, best first."""

    file: str
    predictions: list[LabelScore] = field(default_factory=list)
    error: str | None = None

    def rows(self) -> list[dict[str, Any]]:
        ranked = [vars(prediction) for prediction in self.predictions] or [{"label": None, "score": None}]
        return [{"file": self.file, **prediction, "error": self.error} for prediction in ranked]


def train(
    clips: PathLike | Iterable[tuple[ClipSource, str | int]],
    out: PathLike | None = None,
    *,
    layout: Layout | PathLike,
    recipe: Recipe | None = None,
    protocol: SkeletonProtocol = "listed",
    fold: int = 1,
    ignore: PathLike | None = None,
    seed: int = 0,
    device: Device = "auto",
) -> SkeletonTraining:
    """Train PB-GCN or 2s-AGCN.

    Args:
        clips: A list's file or folder, whose training clips are used, or pairs of a clip and its label.
        out: A folder to save the model in. With one, an interrupted run resumes when repeated.
        layout: A built-in layout's name, a JSON file or a `Layout`.
        recipe: Which model, and its size. By default 2s-AGCN.
        protocol: Which clips train: "listed", "cross-subject", "cross-setup", "cross-view" or "halves".
        fold: Which of the ten halves.
        ignore: A file that names clips to leave out, one a line, such as NTU's list of missing skeletons.
        seed: Equal seeds give equal models.
        device: "auto", "cpu" or "cuda".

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
    layout = load_layout(layout)
    if isinstance(clips, str | os.PathLike):
        clips = _pairs(divide(read_list(clips, ignore), protocol, fold, seed)[0])
    folder = None if out is None else checkpoint.prepare_folder(out, FAMILY)
    examples = [(clip, str(label)) for clip, label in clips]
    model, losses, failed = _trained(examples, recipe or Recipe(), layout, seed, device, folder)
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
        failed=failed,
    )


def evaluate(
    model: SkeletonModel | PathLike,
    clips: PathLike,
    *,
    protocol: SkeletonProtocol | None = None,
    all_folds: bool = False,
    ignore: PathLike | None = None,
    device: Device = "auto",
) -> SkeletonEvaluation:
    """Measure top-1 accuracy on the clips that training left out; on all, if a list has no splits.

    Args:
        model: A `SkeletonModel`, or its folder.
        clips: A list's file or folder.
        protocol: Which clips are tested. By default, as in training.
        all_folds: Also train and test the other nine folds of the "halves" protocol.
        ignore: As for `train`.
        device: "auto", "cpu" or "cuda".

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
    folds = []
    for fold in range(1, HALVES + 1) if all_folds else [model.fold]:
        trained, tested = divide(entries, chosen, fold, model.seed)  # type: ignore[arg-type]
        if not tested and any(entry.part for entry in entries):
            raise ZsarError(f"{clips}: has no test or val clips")
        if not tested and not model.trained_on:
            log.warning("This model does not record its training clips, so they may be among these; see --protocol.")
        candidate, unread = model, list[Failure]()
        if fold != model.fold:
            candidate, _, unread = _trained(_pairs(trained), model.feed.recipe, model.feed.layout, model.seed, device)
        hits, fresh, failed = _test(candidate, tested or entries)
        folds.append((hits, fresh, unread + failed))
    right = [hits for hits, _, _ in folds]
    is_fresh = np.concatenate([fresh for _, fresh, _ in folds])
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
        failed=list(dict.fromkeys(failure for _, _, failed in folds for failure in failed)),
    )


def predict(
    model: SkeletonModel | PathLike,
    clips: ClipSource | Iterable[ClipSource],
    *,
    top: int | None = None,
    device: Device = "auto",
) -> Results[SkeletonPrediction]:
    """Rank the model's labels for each clip.

    Args:
        model: A `SkeletonModel`, or its folder.
        clips: One or several files, or arrays [frames, joints, coordinates].
        top: Keep only so many of the best labels.
        device: "auto", "cpu" or "cuda".

    Returns:
        For each clip, its `predictions` of `label` and `score`, best first, or an `error`.

    Example:
        >>> len(skeleton.predict("pose-model", "wave2.npy")[0].predictions)
        2
    """
    check_at_least(1, top=top)
    model = as_model(model, device)
    sources = iter(one_or_many(clips, np.ndarray, Clip))
    results = Results[SkeletonPrediction]()
    while batch := list(itertools.islice(sources, _PREDICTED_AT_ONCE)):
        outcomes = [_attempt(source, lambda source: model.feed.prepare(read_clip(source))) for source in batch]
        prepared = [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
        scores = iter(softmax(np.sum(list(model.logits(prepared).values()), axis=0, dtype=float)) if prepared else ())
        for source, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Failure):
                results.append(SkeletonPrediction(_name(source), error=outcome.error))
            else:
                ranked = sorted(map(LabelScore, model.labels, next(scores).tolist()), key=lambda item: -item.score)
                results.append(SkeletonPrediction(_name(source), ranked[:top]))
    return results


def as_model(model: SkeletonModel | PathLike, device: Device = "auto") -> SkeletonModel:
    return model if isinstance(model, SkeletonModel) else SkeletonModel.load(model, device)


def _trained(
    examples: Sequence[tuple[ClipSource, str]],
    recipe: Recipe,
    layout: Layout,
    seed: int,
    device: Device,
    folder: Path | None = None,
) -> tuple[SkeletonModel, dict[str, list[float]], list[Failure]]:
    """The model, its networks' losses by epoch, and the clips that it could not use."""
    clips, labels, unread = _read_all(examples, read_clip)
    if not clips:
        raise ZsarError("none of the training clips could be read")
    feed = Feed.fitted_to(clips, recipe, layout)
    read, labels, unfit = _read_all(list(zip(clips, labels, strict=True)), partial(_prepared, feed))
    spelling = first_spellings(labels)
    labels = [spelling[label] for label in labels]
    if len(set(labels)) < 2:
        raise ZsarError("training needs usable clips of at least two labels")
    model = SkeletonModel.untrained(feed, sorted(set(labels)), seed, device)
    model.trained_on = [digest for _, digest in read]
    return model, model.fit([prepared for prepared, _ in read], labels, folder), unread + unfit


def _pairs(entries: Iterable[Entry]) -> list[tuple[ClipSource, str]]:
    return [(entry.file, entry.label) for entry in entries]


def _prepared(feed: Feed, source: ClipSource) -> tuple[np.ndarray, str]:
    clip = read_clip(source)
    return feed.prepare(clip), clip.digest


def _test(model: SkeletonModel, tested: list[Entry]) -> tuple[dict[str, np.ndarray], np.ndarray, list[Failure]]:
    """Which clips each network, and "all" together, got right; which are not duplicates; which failed."""
    known = set(model.trained_on)
    read, labels, failed = _read_all(_pairs(tested), partial(_prepared, model.feed))
    if not read:
        raise ZsarError("none of the test clips could be used")
    if known.issuperset(digest for _, digest in read):
        log.warning("The model was trained on every one of these clips, so this is training accuracy.")
    number = {label_key(label): index for index, label in enumerate(model.labels)}
    if unknown := sorted({label for label in labels if label_key(label) not in number}):
        log.warning("The model never saw these labels, so their clips count as wrong: %s", ", ".join(unknown))
    truth = np.array([number.get(label_key(label), -1) for label in labels])
    logits = model.logits([prepared for prepared, _ in read])
    logits["all"] = np.sum(list(logits.values()), axis=0)
    return (
        {name: each.argmax(axis=1) == truth for name, each in logits.items()},
        np.array([d not in known for _, d in read]),
        failed,
    )


def _read_all(
    examples: Sequence[tuple[ClipSource, str]], read: Callable[[ClipSource], Read]
) -> tuple[list[Read], list[str], list[Failure]]:
    results, labels, failed = [], [], []
    for source, label in progress.track(examples, "Reading clips", len(examples)):
        if isinstance(outcome := _attempt(source, read), Failure):
            failed.append(outcome)
        else:
            results.append(outcome)
            labels.append(label)
    return results, labels, failed


def _attempt(source: ClipSource, read: Callable[[ClipSource], Read]) -> Read | Failure:
    try:
        return read(source)
    except ZsarError as error:
        return Failure.reported(_name(source), error)


def _name(source: ClipSource) -> str:
    return source.name if isinstance(source, Clip) else "<array>" if isinstance(source, np.ndarray) else str(source)
