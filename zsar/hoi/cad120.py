"""CAD-120's published features (Koppula, Gupta and Saxena, IJRR 2013) as scenes. Node 0 is the human."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from zsar.hoi.scenes import UNLABELLED, Scene
from zsar_base import progress
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike, read_text
from zsar_base.tables import read_table

SUB_ACTIVITIES = [
    "reaching",
    "moving",
    "pouring",
    "eating",
    "drinking",
    "opening",
    "placing",
    "closing",
    "null",
    "cleaning",
]
AFFORDANCES = [
    *("movable", "stationary", "reachable", "pourable", "pourto", "containable"),
    *("drinkable", "openable", "placeable", "closeable", "cleanable", "cleaner"),
]

# Columns of the node features...
_HUMAN = slice(0, 630)
_OBJECT = slice(630, 810)
# ...and of the edge features. What changed since the last segment lies on a node's self-edge.
_HUMAN_OBJECT = slice(0, 400)
_OBJECT_OBJECT = slice(400, 600)
_HUMAN_CHANGE = slice(600, 760)
_OBJECT_CHANGE = slice(760, 800)

_Line = tuple[list[int], np.ndarray]


@dataclass(frozen=True)
class Recording:
    name: str
    subject: str
    object_ids: list[int]
    scene: Scene


def read_cad120(folder: PathLike) -> list[Recording]:
    """`folder` holds segments_svm_format, features_binary_svm_format and videos.tsv (video_id, subject)."""
    folder = Path(folder)
    parts = ("videos.tsv", "segments_svm_format", "features_binary_svm_format")
    if missing := [part for part in parts if not (folder / part).exists()]:
        raise ZsarError(f"{folder}: is not a CAD-120 folder; it lacks {' and '.join(missing)}")
    # Spreadsheets drop the ids' leading zeros.
    subjects = {
        row["video_id"].zfill(10): row["subject"] for row in read_table(folder / "videos.tsv", ["video_id", "subject"])
    }
    if not subjects:
        raise ZsarError(f"{folder / 'videos.tsv'}: lists no videos")
    return [
        _video(folder, name, subjects[name])
        for name in progress.track(sorted(subjects), "Reading CAD-120", len(subjects))
    ]


def for_anticipation(scene: Scene) -> Scene:
    """Each segment is given the next one's labels; the last has none."""

    def next_of(values: torch.Tensor) -> torch.Tensor:
        return torch.cat([values[1:], torch.full_like(values[:1], UNLABELLED)])

    return dataclasses.replace(scene, labels=next_of(scene.labels), links=next_of(scene.links))


def _video(folder: Path, name: str, subject: str) -> Recording:
    with parsing(folder, f"the files of video {name} are damaged"):
        # The list says which files count: the feature folder also holds leftovers.
        count, _, *paths = read_text(folder / "segments_svm_format" / f"{name}.txt").split()
        files = [folder / "features_binary_svm_format" / Path(path).name for path in paths]
        segments = {file.stem.split("_")[1]: _lines(file) for file in files[: int(count)]}
        changes = {file.stem.split("_")[2]: _lines(file) for file in files[int(count) :]}
        object_ids = sorted({head[1] for lines in segments.values() for head, values in lines if len(values) == 180})
        return Recording(
            name, subject, object_ids, _scene([(segments[s], changes.get(s, [])) for s in segments], object_ids)
        )


def _lines(file: Path) -> list[_Line]:
    """After the header: leading integers, which are labels and ids, then `index:value` features that are 0 or 1."""
    lines = []
    for line in filter(str.strip, read_text(file).splitlines()[1:]):
        text = np.frombuffer(line.encode(), np.uint8)
        values = text[np.flatnonzero(text == ord(":")) + 1] - ord("0")
        if (values > 1).any() or "." in line:
            raise ValueError(f"{file.name} has features other than 0 and 1")
        lines.append((list(map(int, line[: line.index(":")].split()[:-1])), values))
    return lines


def _scene(segments: list[tuple[list[_Line], list[_Line]]], object_ids: list[int]) -> Scene:
    node_of = {object_id: node for node, object_id in enumerate(object_ids, 1)}
    shape = (len(segments), len(object_ids) + 1)
    nodes = np.zeros((*shape, _OBJECT.stop), np.uint8)
    edges = np.zeros((*shape, shape[1], _OBJECT_CHANGE.stop), np.uint8)
    labels = np.full(shape, UNLABELLED)
    for step, (lines, changes) in enumerate(segments):
        # Each kind of line has its own number of features.
        for head, values in [*lines, *changes]:
            match len(values), head:
                case 630, [label, _] if 1 <= label <= len(SUB_ACTIVITIES):
                    nodes[step, 0, _HUMAN], labels[step, 0] = values, label - 1
                case 180, [label, one] if 1 <= label <= len(AFFORDANCES):
                    nodes[step, node_of[one], _OBJECT], labels[step, node_of[one]] = values, label - 1
                case 400, [_, _, one]:
                    edges[step, 0, node_of[one], _HUMAN_OBJECT] = edges[step, node_of[one], 0, _HUMAN_OBJECT] = values
                case 200, [_, _, one, other]:
                    edges[step, node_of[one], node_of[other], _OBJECT_OBJECT] = values
                case 160, [_, _, _]:
                    edges[step, 0, 0, _HUMAN_CHANGE] = values
                case 40, [_, _, one]:
                    edges[step, node_of[one], node_of[one], _OBJECT_CHANGE] = values
                case _:
                    raise ValueError(f"a line starts with {head} and has {len(values)} features")
    is_present, is_person = labels != UNLABELLED, np.tile(np.arange(shape[1]) == 0, (shape[0], 1))
    return Scene(*map(torch.from_numpy, (nodes, edges, is_present, is_person, labels, _true_links(labels))))


def _true_links(labels: np.ndarray) -> np.ndarray:
    """Two nodes are linked when both are active, and a node to itself from the second segment on."""
    is_active = labels != AFFORDANCES.index("stationary")
    is_active[:, 0] = labels[:, 0] != SUB_ACTIVITIES.index("null")
    links = (is_active[:, :, None] & is_active[:, None, :]).astype(np.int8)
    diagonal = np.arange(labels.shape[1])
    links[:, diagonal, diagonal] = np.arange(len(labels))[:, None] > 0
    links[(labels == UNLABELLED)[:, :, None] | (labels == UNLABELLED)[:, None, :]] = UNLABELLED
    return links
