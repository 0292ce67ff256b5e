"""A protocol turns a split into a trial: which videos train, which are tested, and among which classes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from zsar.choices import Protocol
from zsar.zero_shot.dataset import Dataset
from zsar.zero_shot.splits import Split, random_splits, video_key
from zsar_base.errors import UsageError, ZsarError
from zsar_base.words import letters_of

SHOTS = 5
_HELD_OUT_SHARE = 1 / 3

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Trial:
    """`train` and `test` are positions among the data set's examples; the rest, among its classes."""

    train: np.ndarray
    test: np.ndarray
    candidates: np.ndarray
    unseen: np.ndarray


@dataclass(frozen=True)
class Coverage:
    """How much of what the splits list the data set has."""

    classes_listed: int
    classes_evaluated: int
    missing_classes: list[str]
    videos_listed: int
    videos_evaluated: int


def default_splits(protocol: Protocol, classes: Sequence[str], count: int, seed: int) -> list[Split]:
    if protocol == "all-class":
        return [Split([], classes)]
    if len(classes) < 4:
        raise ZsarError(f"the {protocol} protocol needs at least 4 classes; use --protocol all-class")
    return random_splits(classes, count, seed, 0.2 if protocol == "80/20" else 0.5)


def make_trial(protocol: Protocol, dataset: Dataset, split: Split, random: np.random.Generator) -> Trial:
    seen, unseen = _classes(dataset, split.seen), _classes(dataset, split.unseen)
    is_listed = _listed(dataset, split.test_videos)
    if protocol == "all-class":
        both = np.union1d(seen, unseen)
        return _checked(Trial(np.empty(0, int), np.flatnonzero(is_listed & np.isin(dataset.targets, both)), both, both))
    if not split.seen:
        raise UsageError(f"the {protocol} protocol needs seen classes, and these splits list only videos")
    if len(seen) < 2:
        raise ZsarError(f"{dataset.path}: has {len(seen)} of a split's seen classes, and training needs two")

    trains, tests, candidates = np.isin(dataset.targets, seen), np.isin(dataset.targets, unseen), unseen
    if protocol == "generalized":
        held_out = hold_out_sources(dataset, trains, random)
        trains, tests, candidates = trains & ~held_out, tests | held_out, np.union1d(seen, unseen)
    elif protocol == "few-shot":
        shots, spent = _draw_shots(dataset, unseen, random)
        trains, tests = trains | shots, tests & ~spent
    return _checked(Trial(np.flatnonzero(trains), np.flatnonzero(tests & is_listed), candidates, unseen))


def fewest_shots(dataset: Dataset, trials: Iterable[Trial]) -> int:
    """The fewest training videos that any unseen class has."""
    counts = (np.bincount(dataset.targets[t.train], minlength=len(dataset.classes))[t.unseen] for t in trials)
    return int(min(each.min() for each in counts))


def hold_out_sources(dataset: Dataset, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A third of each class's source videos. A source is held out whole, even where it spans classes."""
    sources = _sources(dataset)
    held: set[int] = set()
    kept: set[int] = set()
    for target in np.unique(dataset.targets[among]):
        own = random.permutation(np.unique(sources[among & (dataset.targets == target)])).tolist()
        wanted = max(round(len(own) * _HELD_OUT_SHARE), len(own) > 1) - len(held.intersection(own))
        held.update([source for source in own if source not in held and source not in kept][: max(wanted, 0)])
        kept.update(source for source in own if source not in held)
    return among & np.isin(sources, list(held))


def training_part(dataset: Dataset, split: Split) -> Dataset:
    """The videos that a split lists for training, or else those of its seen classes."""
    if split.train_videos is None:
        coverage(dataset, [Split(split.seen, [])])
        chosen = np.isin(dataset.targets, _classes(dataset, split.seen))
    else:
        coverage(dataset, [Split([], split.unseen, None, split.train_videos)])
        chosen = _listed(dataset, split.train_videos)
    if not chosen.any():
        raise ZsarError(f"{dataset.path}: has none of the split's training videos")
    return dataset.where(chosen)


def part_in(dataset: Dataset, splits: Sequence[Split]) -> Dataset:
    """The examples that any of the splits uses."""
    used = np.zeros(len(dataset.examples), bool)
    for split in splits:
        unseen = np.isin(dataset.targets, _classes(dataset, split.unseen)) & _listed(dataset, split.test_videos)
        used |= unseen | np.isin(dataset.targets, _classes(dataset, split.seen))
    if not used.any():
        raise ZsarError(f"{dataset.path}: has none of the classes or videos that the splits name")
    return dataset.where(used)


def coverage(dataset: Dataset, splits: Sequence[Split]) -> Coverage:
    """Warns of whatever the splits list and the data set lacks."""
    listed = {letters_of(name): name for split in splits for name in (*split.seen, *split.unseen)}
    present = set(map(letters_of, dataset.classes))
    missing = sorted(name for key, name in listed.items() if key not in present)
    if missing:
        shown = ", ".join(missing[:8]) + ", ..." * (len(missing) > 8)
        log.warning("%s lacks %d of the %d classes listed: %s", dataset.path, len(missing), len(listed), shown)
    videos = _find(dataset, (video for split in splits for video in split.test_videos or ()))
    found = sum(map(bool, videos.values()))
    if found < len(videos):
        log.warning("%s has %d of the %d videos listed.", dataset.path, found, len(videos))
    counts = (len(videos), found) if videos else (len(dataset.examples),) * 2
    return Coverage(len(listed), len(listed) - len(missing), missing, *counts)


def _draw_shots(dataset: Dataset, unseen: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One video from each of a few sources of each class, and all the videos that those sources hold."""
    sources, shots = _sources(dataset), np.zeros(len(dataset.examples), bool)
    for target in unseen:
        shuffled = random.permutation(np.flatnonzero(dataset.targets == target))
        firsts = shuffled[np.sort(np.unique(sources[shuffled], return_index=True)[1])]
        shots[firsts[: min(SHOTS, len(firsts) - 1)]] = True
    return shots, np.isin(sources, sources[shots])


def _checked(trial: Trial) -> Trial:
    if len(trial.candidates) < 2 or not len(trial.test):
        raise ZsarError("a split leaves fewer than two classes, or no video, to test on in this data set")
    return trial


def _classes(dataset: Dataset, names: Sequence[str]) -> np.ndarray:
    wanted = set(map(letters_of, names))
    return np.array([index for index, name in enumerate(dataset.classes) if letters_of(name) in wanted], int)


def _listed(dataset: Dataset, videos: Sequence[str] | None) -> np.ndarray:
    if videos is None:
        return np.ones(len(dataset.examples), bool)
    is_listed = np.zeros(len(dataset.examples), bool)
    is_listed[[index for found in _find(dataset, videos).values() for index in found]] = True
    return is_listed


def _find(dataset: Dataset, videos: Iterable[str]) -> dict[tuple[str, ...], list[int]]:
    """Each listed video's examples: by its whole path, or by its class and file name if only one has those."""
    by_path, by_name = defaultdict(list), defaultdict(list)
    for index, example in enumerate(dataset.examples):
        by_path[video_key(example.inner.as_posix())].append(index)
        by_name[video_key(f"{example.label}/{example.inner.name}")].append(index)
    found = {}
    for key in map(video_key, videos):
        namesakes = by_name.get(key, [])
        found[key] = by_path.get(key) or (namesakes if len(namesakes) == 1 else [])
    return found


def _sources(dataset: Dataset) -> np.ndarray:
    return np.unique([example.source for example in dataset.examples], return_inverse=True)[1]
