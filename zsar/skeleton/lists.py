"""Labelled skeleton clips, and the protocols that divide them into training and test clips."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from video.class_folders import by_class
from video.paths import is_video, walk
from zsar.choices import SkeletonProtocol
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike, read_text
from zsar_base.parts import Part, part_named, tested_part
from zsar_base.tables import read_table
from zsar_base.words import label_key

HALVES = 10

_NTU_NAME = re.compile(r"S(?P<setup>\d{3})C(?P<camera>\d{3})P(?P<performer>\d{3})R\d{3}A(?P<label>\d{3})")
_UCLA_NAME = re.compile(r"(?P<label>a\d\d)_s\d\d_e\d\d_v(?P<camera>\d\d)")
_HDM05_NAME = re.compile(r"HDM_[a-z]+_(?P<label>.+)_\d+_\d+")
_NTU_TRAINING_PERFORMERS = {1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38}
# Those that NTU RGB+D 120 adds.
_NTU_TRAINING_PERFORMERS |= {45, 46, 47, 49, 50, *range(52, 60), 70, 74, 78, *range(80, 87), 89, *range(91, 96)}
_NTU_TRAINING_PERFORMERS |= {97, 98, 100, 103}


@dataclass(frozen=True)
class Entry:
    file: Path
    label: str
    part: Part | None = None


def read_list(path: PathLike, ignore: PathLike | None = None) -> list[Entry]:
    """A table of `file`, `label` and optionally `split`, or a folder: of files named as in NTU, N-UCLA or HDM05, or
    with a sub-folder of videos or `.npy` files for each class.

    `ignore` lists clips to leave out. By default that is NTU's own list, if it is in the folder.
    """
    path = Path(path)
    entries = (_named_files(path) or _class_folders(path)) if path.is_dir() else _table(path)
    lists = [ignore] if ignore else path.glob("*missing_skeletons*.txt")
    ignored = {_clip_name(line.strip()) for file in lists for line in read_text(file).split("\n")}
    entries = [entry for entry in entries if _clip_name(entry.file.name) not in ignored]
    if not entries:
        lack = "has no folder of videos or .npy files for each class, and no clips named as in NTU, N-UCLA or HDM05"
        raise ZsarError(f"{path}: {'lists no clips' if path.is_file() else lack}")
    return entries


def divide(
    entries: Sequence[Entry], protocol: SkeletonProtocol, fold: int, seed: int
) -> tuple[list[Entry], list[Entry]]:
    """The training clips and the test clips."""
    if protocol == "listed":
        tested = tested_part({entry.part for entry in entries})
        return [e for e in entries if e.part in ("train", None)], [e for e in entries if e.part == tested]
    trains = (
        _random_halves(entries, fold, seed) if protocol == "halves" else {e for e in entries if _trains(e, protocol)}
    )
    return [entry for entry in entries if entry in trains], [entry for entry in entries if entry not in trains]


def _table(path: Path) -> list[Entry]:
    spelling: dict[str, str] = {}
    entries: dict[Path, Entry] = {}
    for row in read_table(path, ["file", "label"], ["split"]):
        part = part_named(row["split"])
        if row["split"] and part is None:
            raise ZsarError(f"{row.place}: the split must be train, val or test, not {row['split']!r}")
        # Spreadsheets turn the label 1 into 1.0.
        label = re.sub(r"^(\d+)[.,]0+$", r"\1", row["label"])
        entry = Entry(path.parent / row["file"].replace("\\", "/"), spelling.setdefault(label_key(label), label), part)
        if entries.setdefault(entry.file, entry) != entry:
            raise ZsarError(f"{row.place}: {row['file']} is listed earlier with another label or split")
    return list(entries.values())


def _clip_name(file: str) -> str:
    return Path(file.replace("\\", "/")).stem


def _named_files(folder: Path) -> list[Entry]:
    patterns = {".skeleton": _NTU_NAME, ".json": _UCLA_NAME, ".amc": _HDM05_NAME}
    files = (file for file in sorted(folder.rglob("*")) if file.suffix in patterns)
    return [Entry(file, match["label"]) for file in files if (match := patterns[file.suffix].fullmatch(file.stem))]


def _class_folders(root: Path) -> list[Entry]:
    """Poses that lie beside their videos would count each clip twice, so the videos are taken if there are any."""
    files = list(filter(is_video, walk(str(root)))) or map(str, sorted(root.rglob("[!.]*.npy")))
    return [Entry(Path(each.file), each.label, each.part) for each in by_class(str(root), files)]


def _trains(entry: Entry, protocol: SkeletonProtocol) -> bool:
    if ntu := _NTU_NAME.match(entry.file.name):
        if protocol == "cross-subject":
            return int(ntu["performer"]) in _NTU_TRAINING_PERFORMERS
        return int(ntu["setup"]) % 2 == 0 if protocol == "cross-setup" else int(ntu["camera"]) != 1
    if protocol == "cross-view" and (ucla := _UCLA_NAME.match(entry.file.name)):
        return int(ucla["camera"]) != 3
    raise ZsarError(f"{entry.file}: the {protocol} protocol needs NTU's file names, such as S001C002P003R001A004")


def _random_halves(entries: Sequence[Entry], fold: int, seed: int) -> set[Entry]:
    """HDM05's: half of each class trains."""
    if not 1 <= fold <= HALVES:
        raise UsageError(f"the fold must be from 1 to {HALVES}")
    by_label = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.label, entry.file.name)):
        by_label[entry.label].append(entry)
    random = np.random.default_rng([seed, fold])
    return {own[i] for own in by_label.values() for i in random.permutation(len(own))[: (len(own) + 1) // 2]}
