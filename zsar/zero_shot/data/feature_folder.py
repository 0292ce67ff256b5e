"""Keeping a folder of matrices in step with the videos that they were extracted from."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zsar.zero_shot.data.matrices import FORMAT, size_of
from zsar_base.archive import Header
from zsar_base.errors import ZsarError

STALE_SUFFIX = ".stale"

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Origin:
    """Where a matrix comes from: a video, and the folder that it or its list was given in."""

    video: str
    dataset: Path

    def to_header(self) -> Header:
        video, dataset = (os.path.abspath(path) for path in (self.video, self.dataset))  # noqa: PTH100 (links stay)
        return {"video": video, "dataset": dataset, "video_bytes": size_of(self.video)}


def set_aside_stale(folder: Path, planned: dict[Path, Origin]) -> None:
    """Rename the matrices of this data set's moved and deleted videos, so that nothing counts them.

    They are not deleted, since a video may only be on a drive that is unplugged. Matrices of other data sets stay.
    """
    others = [path for path in folder.rglob("*.npz") if path not in planned]
    if not others:
        return
    origins = [origin.to_header() for origin in planned.values()]
    videos = {origin["video"] for origin in origins}
    datasets = {origin["dataset"] for origin in origins}
    # The matrices about to be replaced show where the data set was before, if it has moved as a whole.
    for _, header in _headers(list(planned)):
        if "dataset" in header and not _exists(header["dataset"]):
            datasets.add(header["dataset"])
    names_and_sizes = {(path.name, origin["video_bytes"]) for path, origin in zip(planned, origins, strict=True)}

    def is_stale(path: Path, header: Header) -> bool:
        if "video" not in header:  # version 0.2.0 recorded no paths
            return (path.name, header.get("video_bytes", -1)) in names_and_sizes
        return header["video"] in videos or (header["dataset"] in datasets and not _exists(header["video"]))

    stale = [path for path, header in _headers(others) if is_stale(path, header)]
    for path in stale:
        path.replace(stale_name(path))
    if stale:
        log.warning("Set aside %d matrices whose videos have moved or gone, as %s", len(stale), stale_name(stale[0]))


def stale_name(path: Path) -> Path:
    return path.with_name(path.name + STALE_SUFFIX)


def _headers(paths: Sequence[Path]) -> Iterator[tuple[Path, Header]]:
    """Of those that zsar wrote. A user's own matrices have none."""
    for path in paths:
        with suppress(ZsarError):
            yield path, FORMAT.read(path)[0]


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path raises without permission)
