"""Segment-by-object matrices on disk: one `.npz` a video, with `scores` [T, O] and `objects` [O]."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from kg.graph import Graph
from zsar_base.archive import Format, Header
from zsar_base.errors import ZsarError
from zsar_base.words import label_key

FORMAT = Format("features", 1)

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Matrix:
    """`made_from` names the scorer and the graph; it is empty in a user's own matrices."""

    path: Path
    scores: np.ndarray
    objects: tuple[str, ...]
    made_from: Header

    def save(self) -> None:
        FORMAT.write(self.path, self.made_from, {"scores": self.scores, "objects": np.array(self.objects, str)})

    @classmethod
    def load(cls, path: Path) -> "Matrix":
        header, arrays = FORMAT.read(path, header_optional=True)
        scores, objects = arrays.get("scores"), arrays.get("objects")
        if scores is None or objects is None or objects.dtype.kind not in "US" or scores.dtype.kind not in "fiub":
            raise ZsarError(f"{path}: needs the arrays `scores` (numbers) and `objects` (names)")
        if scores.ndim != 2 or objects.shape != scores.shape[1:] or not scores.size:
            raise ZsarError(f"{path}: expected scores of [segments, {objects.size}], got {list(scores.shape)}")
        if not np.isfinite(scores := scores.astype(np.float32)).all():
            raise ZsarError(f"{path}: has scores that are not finite")
        names = np.char.decode(objects, errors="replace") if objects.dtype.kind == "S" else objects
        return cls(path, scores, tuple(names.tolist()), header)

    def scores_for(self, graph: Graph) -> np.ndarray:
        """Columns in the graph's order, matched by name."""
        if self.made_from.get("graph", graph.digest) != graph.digest:
            raise ZsarError(
                f"{self.path}: was extracted for the graph {self.made_from['graph']}, not this one "
                f"({graph.digest}); give that graph, or extract again with this one"
            )
        if list(self.objects) == graph.objects:
            return self.scores
        columns, targets = _matching_columns(self.objects, graph)
        if not columns:
            raise ZsarError(f"{self.path}: has none of the graph's objects; leave out --graph to build one for them")
        scores = np.zeros((len(graph.objects), len(self.scores)), np.float32)
        np.add.at(scores, targets, self.scores.T[columns])
        return scores.T


@lru_cache(maxsize=8)
def _matching_columns(objects: tuple[str, ...], graph: Graph) -> tuple[list[int], list[int]]:
    target_of = {label_key(name): index for index, name in enumerate(graph.objects)}
    targets = {column: target_of.get(label_key(name.split(",")[0])) for column, name in enumerate(objects)}
    pairs = {column: target for column, target in targets.items() if target is not None}
    if 0 < (found := len(set(pairs.values()))) < len(graph.objects):
        log.warning("The matrices have %d of the graph's %d objects; the rest score 0.", found, len(graph.objects))
    return list(pairs), list(pairs.values())


def size_of(video: str) -> int | None:
    """Kept with a matrix, to notice another video under the same name. Unlike its times, this survives copying."""
    return Path(video).stat().st_size if Path(video).is_file() else None


def find_matrix(folder: Path, inner: Path) -> Path | None:
    candidates = (folder / f"{inner}.npz", folder / inner.with_suffix(".npz"))
    return next((path for path in candidates if path.is_file()), None)
