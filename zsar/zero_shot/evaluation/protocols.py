"""A protocol turns a split into a trial: which videos train, which are tested, and among which classes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from zsar.choices import EvaluationProtocol
from zsar.zero_shot.data.dataset import Dataset
from zsar.zero_shot.data.splits import Split, random_splits, video_key
from zsar_base.errors import UsageError, ZsarError
from zsar_base.words import label_key

SHOTS = 5
_HELD_OUT_SHARE = 1 / 3

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Trial:
    """`train` and `test` are positions among the data set's examples; `candidates` and `unseen`, among its classes.

    `shared_sources` counts the source videos that a published split puts on both sides.
    """

    train: np.ndarray
    test: np.ndarray
    candidates: np.ndarray
    unseen: np.ndarray
    shared_sources: int = 0


@dataclass(frozen=True)
class Coverage:
    """How much of what the splits list was used.

    A class is evaluated if some split tested it. A video is evaluated if it was found and read, and tested if some
    split tested it. `shared_sources` has an entry for each split; see `Trial`.
    """

    classes_listed: int
    classes_evaluated: int
    missing_classes: list[str]
    videos_listed: int
    videos_evaluated: int
    videos_tested: int
    shared_sources: list[int]


def default_splits(protocol: EvaluationProtocol, classes: Sequence[str], count: int, seed: int) -> list[Split]:
    if protocol == "all-class":
        return [Split([], classes)]
    if len(classes) < 4:
        raise ZsarError(f"the {protocol} protocol needs at least 4 classes; use --protocol all-class")
    return random_splits(classes, count, seed, 0.2 if protocol == "80/20" else 0.5)


def make_trial(protocol: EvaluationProtocol, dataset: Dataset, split: Split, random: np.random.Generator) -> Trial:
    seen, unseen = _classes(dataset, split.seen), _classes(dataset, split.unseen)
    every_class = np.union1d(seen, unseen)
    is_seen, is_unseen = np.isin(dataset.targets, seen), np.isin(dataset.targets, unseen)
    may_test = _test_videos(dataset, split)
    if protocol == "all-class":
        nothing = np.zeros_like(may_test)
        return _checked(dataset, nothing, may_test & (is_seen | is_unseen), every_class, every_class, published=set())
    if not split.seen:
        raise UsageError(f"the {protocol} protocol needs seen classes, and these splits list only videos")

    trains, tests = _training_videos(dataset, split), is_unseen & may_test
    lists_videos = split.train_videos is not None or split.test_videos is not None or bool(dataset.tested_part)
    tests_listed_videos = protocol == "generalized" and lists_videos
    if tests_listed_videos:
        tests |= is_seen & may_test & ~trains
    if split.is_drawn:
        trains, tests = _without_shared_sources(dataset, trains, tests)
    published = _shared(dataset.sources, trains, tests)

    if protocol == "generalized" and not tests_listed_videos:
        held_out = _hold_out_sources(dataset, trains, random)
        trains, tests = trains & ~held_out, tests | held_out
    elif protocol == "few-shot":
        listed_shots = is_unseen & _set_apart_for_training(dataset, split)
        shots = _draw_shots(dataset, listed_shots if listed_shots.any() else is_unseen, tests, random)
        trains, tests = trains | shots, tests & ~np.isin(dataset.sources, dataset.sources[shots])
    if (count := len(np.unique(dataset.targets[trains & is_seen]))) < 2:
        raise ZsarError(f"{dataset.path}: has videos to train on for {count} of a split's seen classes, and needs two")
    return _checked(dataset, trains, tests, every_class if protocol == "generalized" else unseen, unseen, published)


def fewest_shots(dataset: Dataset, trials: Iterable[Trial]) -> int:
    """The fewest training videos that any unseen class has."""
    counts = (np.bincount(dataset.targets[t.train], minlength=len(dataset.classes))[t.unseen] for t in trials)
    return int(min(each.min() for each in counts))


def training_part(dataset: Dataset, split: Split) -> Dataset:
    """The videos that a split trains on. They are those that `make_trial` gives the 50/50 protocol."""
    if split.train_videos is not None and not split.train_videos:
        raise UsageError("these splits list videos only for testing; give the training list, or the folder of lists")
    _missing_classes(dataset, split.seen or split.unseen)
    _count_videos(dataset, split.train_videos or ())
    trains = _training_videos(dataset, split)
    tests = _test_videos(dataset, split)
    if split.seen and split.unseen:
        tests &= np.isin(dataset.targets, _classes(dataset, split.unseen))
    elif not dataset.tested_part and split.test_videos in (None, split.train_videos):  # a lone list has no other side
        tests[:] = False
    if split.is_drawn:
        trains, tests = _without_shared_sources(dataset, trains, tests)
    if not trains.any():
        raise ZsarError(f"{dataset.path}: has none of the split's training videos")
    published = _shared(dataset.sources, trains, tests)
    _check_sides(dataset, trains, tests, published)
    _report_shared_sources([len(published)])
    return dataset.where(trains)


def part_in(dataset: Dataset, splits: Sequence[Split]) -> Dataset:
    """The examples that any of the splits may use."""
    used = np.zeros(len(dataset.examples), bool)
    for split in splits:
        is_listed = _test_videos(dataset, split)
        if split.seen:  # the few-shot protocol trains on unseen classes too
            is_listed = is_listed | _set_apart_for_training(dataset, split)
        used |= np.isin(dataset.targets, _classes(dataset, split.unseen)) & is_listed
        used |= np.isin(dataset.targets, _classes(dataset, split.seen))
    if not used.any():
        raise ZsarError(f"{dataset.path}: has none of the classes or videos that the splits name")
    return dataset.where(used)


def coverage(dataset: Dataset, splits: Sequence[Split], trials: Sequence[Trial], unreadable: int = 0) -> Coverage:
    """Also warns of whatever the splits list and the data set lacks, and of sources on both sides."""
    names = [name for split in splits for name in (*split.seen, *split.unseen)]
    listed, found = _count_videos(dataset, [video for split in splits for video in split.test_videos or ()])
    tested = np.unique(np.concatenate([trial.test for trial in trials]))
    shared_sources = [trial.shared_sources for trial in trials]
    _report_shared_sources(shared_sources)
    return Coverage(
        classes_listed=len(set(map(label_key, names))),
        classes_evaluated=len(np.unique(dataset.targets[tested])),
        missing_classes=_missing_classes(dataset, names),
        videos_listed=listed or len(dataset.examples) + unreadable,
        videos_evaluated=found if listed else len(dataset.examples),
        videos_tested=len(tested),
        shared_sources=shared_sources,
    )


def _checked(
    dataset: Dataset,
    trains: np.ndarray,
    tests: np.ndarray,
    candidates: np.ndarray,
    unseen: np.ndarray,
    published: set[int],
) -> Trial:
    """Every trial is made here."""
    _check_sides(dataset, trains, tests, published)
    if len(candidates) < 2 or not tests.any():
        raise ZsarError("a split leaves fewer than two classes, or no video, to test on in this data set")
    shared_sources = len(_shared(dataset.sources, trains, tests))
    return Trial(np.flatnonzero(trains), np.flatnonzero(tests), candidates, unseen, shared_sources)


def _check_sides(dataset: Dataset, trains: np.ndarray, tests: np.ndarray, published: set[int]) -> None:
    """No file is on both sides, and no source but those that a published split puts there."""
    for kind, groups, allowed in (("file", dataset.files, set()), ("source video", dataset.sources, published)):
        if leaked := _shared(groups, trains, tests) - allowed:
            trained, tested = (np.flatnonzero(side & (groups == min(leaked)))[0] for side in (trains, tests))
            raise ZsarError(
                f"a split would train on {dataset.examples[trained].video} and test on "
                f"{dataset.examples[tested].video}, which are one {kind}; keep it on one side"
            )


def _shared(groups: np.ndarray, trains: np.ndarray, tests: np.ndarray) -> set[int]:
    return set(np.intersect1d(groups[trains], groups[tests]).tolist())


def _training_videos(dataset: Dataset, split: Split) -> np.ndarray:
    """Those of the seen classes that the training list names or, without one, that the test list does not."""
    of_class = np.isin(dataset.targets, _classes(dataset, split.seen or split.unseen))
    if split.train_videos is not None:
        return of_class & _listed(dataset, split.train_videos)
    return of_class & dataset.may_train & ~_listed(dataset, split.test_videos or ()) & bool(split.seen)


def _test_videos(dataset: Dataset, split: Split) -> np.ndarray:
    """A split's own list overrules the data set's parts."""
    return dataset.may_test.copy() if split.test_videos is None else _listed(dataset, split.test_videos)


def _set_apart_for_training(dataset: Dataset, split: Split) -> np.ndarray:
    """By a list or by the data set's parts, whatever their class."""
    if split.train_videos is None:
        return dataset.may_train & bool(dataset.tested_part)
    return _listed(dataset, split.train_videos)


def _without_shared_sources(dataset: Dataset, trains: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Takes each shared source off the training side. Where that would leave a seen class with under half of its
    videos, as when every person performs every action, it comes off the side that can better spare it."""

    def counts(videos: np.ndarray) -> np.ndarray:
        return np.bincount(dataset.targets[videos], minlength=len(dataset.classes))

    def least_share_left(side: np.ndarray, is_source: np.ndarray) -> float:
        affected = counts(side & is_source) > 0
        return float((counts(side & ~is_source)[affected] / at_first[affected]).min())

    at_first = counts(trains | tests)
    for source in sorted(_shared(dataset.sources, trains, tests)):
        is_source = dataset.sources == source
        if least_share_left(trains, is_source) >= min(0.5, least_share_left(tests, is_source)):
            trains = trains & ~is_source
        else:
            tests = tests & ~is_source
    return trains, tests


def _hold_out_sources(dataset: Dataset, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A third of each class's source videos. A source is held out whole, even where it spans classes."""
    held: set[int] = set()
    kept: set[int] = set()
    for target in np.unique(dataset.targets[among]):
        own = random.permutation(np.unique(dataset.sources[among & (dataset.targets == target)])).tolist()
        wanted = max(round(len(own) * _HELD_OUT_SHARE), len(own) > 1) - len(held.intersection(own))
        undecided = [source for source in own if source not in held and source not in kept]
        held.update(undecided[: max(wanted, 0)])
        kept.update(source for source in own if source not in held)
    return among & np.isin(dataset.sources, list(held))


def _draw_shots(dataset: Dataset, among: np.ndarray, tests: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One video from each of a few sources of each class. No source is taken that is some class's last to test on."""
    shots, tests = np.zeros_like(among), tests.copy()
    for target in np.unique(dataset.targets[among]):
        drawn: set[int] = set()
        for video in random.permutation(np.flatnonzero(among & (dataset.targets == target))):
            if len(drawn) == SHOTS:
                break
            source = dataset.sources[video]
            is_source = dataset.sources == source
            leaves_tests = np.isin(dataset.targets[tests & is_source], dataset.targets[tests & ~is_source]).all()
            if source not in drawn and leaves_tests:
                drawn.add(source)
                shots[video] = True
                tests &= ~is_source
    return shots


def _missing_classes(dataset: Dataset, names: Sequence[str]) -> list[str]:
    listed = {label_key(name): name for name in names}
    present = set(map(label_key, dataset.classes))
    missing = sorted(name for key, name in listed.items() if key not in present)
    if missing:
        shown = ", ".join(missing[:8]) + ", ..." * (len(missing) > 8)
        log.warning("%s lacks %d of the %d classes listed: %s", dataset.path, len(missing), len(listed), shown)
    return missing


def _count_videos(dataset: Dataset, videos: Sequence[str]) -> tuple[int, int]:
    """How many are listed, and how many of those the data set has."""
    examples_of = _find(dataset, videos)
    found = sum(map(bool, examples_of.values()))
    if found < len(examples_of):
        log.warning("%s has %d of the %d videos listed.", dataset.path, found, len(examples_of))
    return len(examples_of), found


def _report_shared_sources(counts: Sequence[int]) -> None:
    if any(counts):
        log.warning(
            "%d of the %d given splits have clips of one source video on both sides (up to %d sources). "
            "They are kept as given; splits that zsar draws have none.",
            np.count_nonzero(counts),
            len(counts),
            max(counts),
        )


def _classes(dataset: Dataset, names: Sequence[str]) -> np.ndarray:
    wanted = set(map(label_key, names))
    return np.array([index for index, name in enumerate(dataset.classes) if label_key(name) in wanted], int)


def _listed(dataset: Dataset, videos: Sequence[str]) -> np.ndarray:
    is_listed = np.zeros(len(dataset.examples), bool)
    is_listed[[index for found in _find(dataset, videos).values() for index in found]] = True
    return is_listed


def _find(dataset: Dataset, videos: Sequence[str]) -> dict[tuple[str, ...], list[int]]:
    """Each listed video's examples: by its whole path, or by its class and file name if only one has those."""
    if not videos:
        return {}
    by_path, by_name = defaultdict(list), defaultdict(list)
    for index, example in enumerate(dataset.examples):
        by_path[video_key(example.inner.as_posix())].append(index)
        by_name[video_key(f"{example.label}/{example.inner.name}")].append(index)
    found = {}
    for key in map(video_key, videos):
        namesakes = by_name.get(key, [])
        found[key] = by_path.get(key) or (namesakes if len(namesakes) == 1 else [])
    return found
