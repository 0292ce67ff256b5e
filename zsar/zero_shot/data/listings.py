"""The ways in which a data set lists its videos: folders, a table, Kinetics' CSV, or lines of a path and a label."""

import dataclasses
import filecmp
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kg.label_files import read_label_file
from video.class_folders import by_class
from video.paths import MEDIA_SUFFIXES, walk, without_media_suffix
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, read_text
from zsar_base.parts import Part, part_named
from zsar_base.tables import find_header, read_table
from zsar_base.words import label_key

# Clips cut from one source video: UCF101's v_Class_g07_c02, HMDB51's title_class_f_cm_np1_ri_med_3, and Kinetics'
# YouTube id followed by two times.
_SOURCE_PATTERNS = [
    re.compile(r"(v_.+_g\d+)_c\d+"),
    re.compile(r"(.+)_[a-z]_[a-z]m_np\d+_[a-z]{2}_[a-z]{3}_\d+"),
    re.compile(r"([\w-]{11})_\d{6}_\d{6}"),
]
_SUFFIXES = "|".join(re.escape(suffix) for suffix in sorted({*MEDIA_SUFFIXES, ".npz"}))
_LINE_FORMS = [
    re.compile(rf'"?(?P<file>[^"]+?(?:{_SUFFIXES}))"?(?:[\s,;]+"?(?P<label>[^"]*?)"?[,;]*)?', re.IGNORECASE),
    re.compile(r"(?P<file>.+?)(?:\s+\d+)?[\s,;]+(?P<label>\d+)"),  # a folder of frames, perhaps with their number
]
_CLASS_FILE = re.compile(r"(class_?ind|class(es|_?names|_?list)|labels?(_?map.*)?|categor(y|ies))\.(txt|csv|pbtxt)")

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Example:
    """`inner` is the video's path within the data set. Examples with one `source` were cut from one video."""

    video: str
    inner: Path
    label: str
    source: str
    part: Part | None = None


def in_folders(root: str, frame_folders: bool) -> list[Example]:
    """CLASS/video, or PART/CLASS/video."""
    videos = walk(root, frame_folders=frame_folders) or map(str, sorted(Path(root).rglob("*.npz")))
    examples = [
        Example(file, inner, label, _source(inner), part) for file, inner, label, part in by_class(root, videos)
    ]
    _refuse_copied_parts(root, examples)
    return examples


def in_file(path: Path, class_file: PathLike | None) -> list[Example]:
    lines = read_text(path).split("\n")
    if find_header(lines, lambda columns: {"youtube_id", "label"} <= set(columns)):
        return _kinetics_rows(path)
    first = next((line.strip() for line in lines if line.strip()), "")
    has_header = find_header(lines, lambda columns: {"file", "label"} <= set(columns))
    if has_header or not any(form.fullmatch(first) for form in _LINE_FORMS):
        rows = read_table(path, ["file", "label"], ["source", "split"])
        return list(_examples(path.parent, _named(path, [_Line(row.place, **row.cells) for row in rows], class_file)))
    listed = _named(path, list(_lines(path, lines)), class_file or _class_file_beside(path))
    return list(_examples(_videos_folder(path, listed[0].file), listed))


@dataclass(frozen=True)
class _Line:
    place: str
    file: str
    label: str
    source: str = ""
    split: str = ""


def _refuse_copied_parts(root: str, examples: list[Example]) -> None:
    """Parts that hold the very same videos cannot be told apart, and would count each video twice."""
    copies = defaultdict(list)
    for example in examples:
        copies[example.inner.parts[1:]].append(example.video)
    if len({example.part for example in examples}) > 1 and all(
        len(videos) > 1 and Path(videos[0]).is_file() and filecmp.cmp(videos[0], videos[1], shallow=False)
        for videos in copies.values()
    ):
        one = Path(root, examples[0].inner.parts[0])
        raise ZsarError(
            f"{root}: its sub-folders are parts, not classes, and hold the same videos; give one, such as {one}"
        )


def _lines(path: Path, lines: list[str]) -> Iterator[_Line]:
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        match = next(filter(None, (form.fullmatch(line) for form in _LINE_FORMS)), None)
        file = Path(match["file"].replace("\\", "/")) if match else Path()
        if not match or not (label := match["label"] or file.parent.name):  # UCF101's test lists give only the folder
            raise ZsarError(f"{path}, line {number}: expected a video's path and its label, got {line[:60]!r}")
        if re.fullmatch(r"\d+([\s,;]+\d+)+", label):
            raise ZsarError(f"{path}, line {number}: has several labels, and a video can have only one")
        yield _Line(f"{path}, line {number}", match["file"], label)


def _named(path: Path, lines: list[_Line], class_file: PathLike | None) -> list[_Line]:
    """With labels that are numbers replaced by their names."""
    if class_file is None or not all(line.label.isdecimal() for line in lines):
        return lines
    names, ids = read_label_file(class_file)
    used = {int(line.label) for line in lines}
    if ids is None and 0 not in used and len(names) not in used:
        raise ZsarError(f"{path}: its labels may count the lines of {class_file} from 0 or from 1; number those lines")
    first = 0 if 0 in used else 1
    name_of = dict(zip(ids or range(first, first + len(names)), names, strict=True))
    if unknown := [line for line in lines if int(line.label) not in name_of]:
        raise ZsarError(f"{unknown[0].place}: {class_file} has no class {unknown[0].label}")
    return [dataclasses.replace(line, label=name_of[int(line.label)]) for line in lines]


def _class_file_beside(path: Path) -> Path | None:
    found = sorted(file for file in path.parent.iterdir() if file != path and _CLASS_FILE.fullmatch(file.name.lower()))
    if len(found) > 1:
        raise ZsarError(f"{path}: its class names may be in {found[0].name} or {found[1].name}; give one as --classes")
    return found[0] if found else None


def _videos_folder(path: Path, first_video: str) -> Path:
    """Published lists sit in a folder of their own, beside that of the videos."""
    near = [path.parent, path.absolute().parent.parent]
    for candidates in (near[:1], near[1:], *(sorted(folder.glob("*/")) for folder in near)):
        found = [folder for folder in candidates if os.path.exists(folder / first_video.replace("\\", "/"))]  # noqa: PTH110
        if len(found) > 1:
            raise ZsarError(f"{path}: its videos may be in {found[0]} or {found[1]}; move it into the right one")
        if found:
            return found[0]
    return path.parent


def _examples(folder: Path, lines: list[_Line]) -> Iterator[Example]:
    first_listed: dict[Path, _Line] = {}
    has_parts = _has_parts(lines)
    for line in lines:
        inner = Path(line.file.replace("\\", "/"))
        earlier = first_listed.setdefault(inner, line)
        if earlier is line:
            # Its matrix goes under this path, which must not lead out of the features folder.
            inside = Path(*(part.replace("..", "up") for part in inner.parts[bool(inner.anchor) :]))
            part = part_named(line.split) if has_parts else None
            yield Example(str(folder / inner), inside, line.label, line.source or _source(inner), part)
        elif label_key(earlier.label) != label_key(line.label):
            raise ZsarError(f"{line.place}: {line.file} is already listed as {earlier.label!r}")
        elif has_parts and part_named(earlier.split) != part_named(line.split):
            raise ZsarError(f"{line.place}: {line.file} is already listed under {earlier.split!r}")


def _has_parts(lines: list[_Line]) -> bool:
    """A `split` column names parts, or numbers folds. Passing over any other word could train on test videos."""
    others = [line for line in lines if line.split and not part_named(line.split)]
    has_parts = any(part_named(line.split) for line in lines)
    if others and (has_parts or not all(re.search(r"\d", line.split) for line in others)):
        raise ZsarError(f"{others[0].place}: the split must be train, val, test or empty, not {others[0].split!r}")
    return has_parts


def _kinetics_rows(path: Path) -> list[Example]:
    """Its clips are named ID_START_END or ID, anywhere under its folder, or under the one above `annotations`."""
    folder = path.absolute().parent
    folder = folder.parent if folder.name.lower().startswith("annot") else folder
    by_stem = {Path(video).stem: Path(video).relative_to(folder) for video in walk(str(folder))}
    rows = read_table(path, ["youtube_id", "label"], ["time_start", "time_end", "split"])
    lines = []
    for row in rows:
        times = [f"{int(row.number(column)):06}" for column in ("time_start", "time_end") if row[column]]
        if inner := by_stem.get("_".join([row["youtube_id"], *times])) or by_stem.get(row["youtube_id"]):
            lines.append(_Line(row.place, str(inner), row["label"], row["youtube_id"], row["split"]))
    if len(lines) < len(rows):  # every copy of Kinetics lacks some
        log.warning("%s has %d of the %d clips that %s lists.", folder, len(lines), len(rows), path.name)
    return list(_examples(folder, lines))


def _source(inner: Path) -> str:
    name = without_media_suffix(inner.name)
    match = next(filter(None, (pattern.fullmatch(name) for pattern in _SOURCE_PATTERNS)), None)
    return match[1] if match else str(inner.parent / name)
