"""Which classes are seen in training and which are not: drawn at random, or read from a file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from video.paths import without_media_suffix
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike, read_json, read_text
from zsar_base.parts import split_off_part
from zsar_base.words import label_key

_HMDB_LIST = re.compile(r"(.+)_test_split(\d+)\.txt")
_UCF_LIST = re.compile(r"(train|test)list(\d+)\.txt")


@dataclass(frozen=True)
class Split:
    """Classes by name. Official lists name videos, as "Class/file", and leave every class unseen.

    `is_drawn` marks a split of our own drawing, which may leave videos out so that no source is on both sides.
    Any other is kept as it was published.
    """

    seen: Sequence[str]
    unseen: Sequence[str]
    train_videos: Sequence[str] | None = None
    test_videos: Sequence[str] | None = None
    is_drawn: bool = False


def random_splits(classes: Sequence[str], count: int, seed: int, unseen_share: float) -> list[Split]:
    """The first splits are the same whatever `count` is."""
    unseen = max(int(len(classes) * unseen_share), 2)
    orders = (np.random.default_rng([seed, number]).permutation(classes).tolist() for number in range(count))
    return [Split(sorted(order[unseen:]), sorted(order[:unseen]), is_drawn=True) for order in orders]


def read_splits(path: PathLike, classes: Sequence[str]) -> list[Split]:
    """JSON, Xu's `Split.mat`, a list of videos, or a folder of UCF101's or HMDB51's official lists.

    `classes` chooses among the data sets in `Split.mat`.
    """
    path = Path(path)
    if path.is_dir():
        splits = _hmdb_lists(path) or _ucf_lists(path)
    elif path.suffix.lower() == ".mat":
        splits = _xu_splits(path, classes)
    elif read_text(path).lstrip()[:1] in ("[", "{"):
        splits = _json_splits(path)
    elif match := _HMDB_LIST.fullmatch(path.name):
        splits = _hmdb_lists(path.parent, match[2])
    else:
        videos = _listed_videos(path)
        # A lone list serves whichever command it is given to, unless its name says that it is for testing.
        is_for_testing = split_off_part(path.stem)[0] in ("test", "val")
        splits = [_video_split([] if is_for_testing else videos, videos)] if videos else []
    if not splits:
        raise ZsarError(f"{path}: holds no splits")
    return splits


def video_key(name: str) -> tuple[str, ...]:
    """The class, any folders, and the file. Lists and folders disagree on case and suffix, and archivers
    replace `#` and the like."""
    first, *rest = name.replace("\\", "/").split("/")
    if rest:  # one suffix only, since `a.mp4.npz` and `a.mkv.npz` are two videos
        stem, dot, _ = rest[-1].rpartition(".")
        rest[-1] = stem if dot and without_media_suffix(rest[-1]) != rest[-1] else rest[-1]
    return label_key(first), *(re.sub(r"[\W_]+", "_", part).lower() for part in rest)


def _json_splits(path: Path) -> list[Split]:
    data = read_json(path)
    splits, entries = [], data.get("splits") if isinstance(data, dict) else data
    for number, entry in enumerate(entries if isinstance(entries, list) else [data], 1):
        sides = [entry.get(side) if isinstance(entry, dict) else None for side in ("seen", "unseen")]
        videos = [entry.get(side) or [] for side in ("train_videos", "test_videos") if isinstance(entry, dict)]
        if not all(
            isinstance(names, list) and all(isinstance(name, str) for name in names) for names in sides + videos
        ):
            raise ZsarError(f'{path}: split {number} needs "seen" and "unseen", each a list of class names')
        seen, unseen = (list(dict.fromkeys(names or ())) for names in sides)
        if both := sorted(set(map(label_key, seen)) & set(map(label_key, unseen))):
            name = next(name for name in unseen if label_key(name) == both[0])
            raise ZsarError(f"{path}: split {number} has {name!r} as both seen and unseen")
        lists = entry.get("train_videos"), entry.get("test_videos")
        splits.append(Split(seen, unseen, *lists, is_drawn=entry.get("is_drawn") is True))
    return splits


def _xu_splits(path: Path, classes: Sequence[str]) -> list[Split]:
    from scipy.io import loadmat

    if not (labels := path.with_name("Label.mat")).exists():
        raise ZsarError(f"{path}: its class names are in Label.mat, which is not beside it")
    wanted = set(map(label_key, classes))
    with parsing(path, "is not a Split.mat with its Label.mat"):
        indices = loadmat(path, simplify_cells=True)["Split"]
        entries = loadmat(labels, simplify_cells=True)["VideoLabel"]
        names_in = {key: [str(n) for n in entries[key]["ClassName"]] for key in indices if key in entries}
        best = max(names_in, key=lambda key: len(wanted.intersection(map(label_key, names_in[key]))))
        # 1-based, in the order of Label.mat, which is not alphabetical.
        name_of = dict(enumerate(names_in[best], 1))
        sides = [np.atleast_2d(indices[best][side]).tolist() for side in ("Train", "Test")]
        return [
            Split([name_of[i] for i in seen], [name_of[i] for i in unseen]) for seen, unseen in zip(*sides, strict=True)
        ]


def _listed_videos(path: Path) -> list[str]:
    """Lines of `Class/video.avi`, perhaps followed by the class's number."""
    videos = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if video := re.sub(r"\s+\d+$", "", line.strip()).replace("\\", "/"):
            if "/" not in video:
                raise ZsarError(f"{path}, line {number}: expected Class/video, got {video[:60]!r}")
            videos.append(video.removeprefix("./"))
    return list(dict.fromkeys(videos))


def _ucf_lists(folder: Path) -> list[Split]:
    lists: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for file in folder.iterdir():
        if match := _UCF_LIST.fullmatch(file.name):
            lists[int(match[2])][match[1]] = _listed_videos(file)
    return [_video_split(parts.get("train", []), parts.get("test", [])) for _, parts in sorted(lists.items())]


def _hmdb_lists(folder: Path, only: str | None = None) -> list[Split]:
    """A file for each class and split, with lines of a video and a flag: 1 train, 2 test, 0 unused."""
    lists: dict[int, dict[str, list[str]]] = defaultdict(lambda: {"0": [], "1": [], "2": []})
    for file in sorted(folder.iterdir()):
        match = _HMDB_LIST.fullmatch(file.name)
        if match and not file.name.startswith(".") and only in (None, match[2]):
            for number, line in enumerate(read_text(file).splitlines(), 1):
                if entry := re.fullmatch(r"(.+?)\s+([012])", line.strip()):
                    lists[int(match[2])][entry[2]].append(f"{match[1]}/{entry[1]}")
                elif line.strip():
                    raise ZsarError(f"{file}, line {number}: expected a video and 0, 1 or 2")
    return [_video_split(flags["1"], flags["2"]) for _, flags in sorted(lists.items())]


def _video_split(train: list[str], test: list[str]) -> Split:
    return Split([], list(dict.fromkeys(video.split("/")[0] for video in [*test, *train])), train, test)
