"""Skeletons from videos: as clips for the models, and as files."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from video.errors import VideoError
from video.features import CachedVideo, map_videos
from video.paths import find_videos, is_video
from video.people.estimator import EVERYONE
from video.people.landmarks import JOINTS
from video.people.tracks import Track
from video.sources import Source
from zsar.engine import SHARED_ENGINE, Engine
from zsar.results import Answer, Failure, Results
from zsar.skeleton.readers import Clip, read_clip
from zsar_base import progress
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, claim_folder, distinct_paths, one_or_many, replacing

ClipSource = PathLike | np.ndarray | Clip

LAYOUT = "coco17"
# A clip has the most prominent people: so many at most, and none with less than this share of the first one's.
_MOST_IN_CLIP, _LEAST_PROMINENCE = 2, 0.5
_MOST_ROWS = 16


@dataclass(frozen=True)
class Nobody:
    """A video in which no pose was found."""

    name: str


@dataclass(frozen=True)
class ExtractedPoses(Answer):
    """`file` is None if there are no `people`."""

    video: str
    file: str | None = None
    people: int = 0
    error: str | None = None


def read_clips(sources: Sequence[ClipSource], engine: Engine) -> Iterator[Clip | Nobody | Failure]:
    """Each pose file, array or video, in order."""
    videos = [Source(source) for source in sources if is_video(source)]  # type: ignore[arg-type]
    estimator = engine.pose_estimator if videos else None

    def read_video(video: CachedVideo) -> Clip | Nobody:
        assert estimator
        tracks = estimator.people(video).with_poses
        return _as_clip(video.name, tracks) if tracks else Nobody(video.name)

    from_videos = map_videos(read_video, videos, "pyav", engine)
    for source in sources:
        try:
            outcome = next(from_videos) if is_video(source) else read_clip(source)
            yield Failure.reported(outcome.video, outcome) if isinstance(outcome, VideoError) else outcome
        except ZsarError as error:
            if is_video(source):  # no fault of this one file
                raise
            yield Failure.reported("<array>" if isinstance(source, np.ndarray) else str(source), error)


def extract(
    videos: PathLike | Iterable[PathLike], out: PathLike, *, engine: Engine | None = None
) -> Results[ExtractedPoses]:
    """Write each video's poses as a `.npy` file in the `coco17` layout.

    A file holds [people, frames, 17, 3]: x and y in displayed pixels, and a confidence. It has a frame for each of the
    video's, and the most prominent person is first. A missing joint is (NaN, NaN, 0).

    Args:
        videos: Videos and images, or folders of them. A folder's sub-folders are kept.
        out: The folder to write in.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        For each video, its `file` and its number of `people`, or an `error`. With nobody in it, it has no file.

    Example:
        >>> [each.people > 0 for each in skeleton.extract("clip.mp4", "poses")]
        [True]
    """
    engine = engine or SHARED_ENGINE
    inner_paths = {
        video: Path(video).relative_to(given) if video != os.fspath(given) else Path(Path(video).name)
        for given in one_or_many(videos)
        for video in find_videos([given])
    }
    folder, estimator = claim_folder(out, "poses"), engine.pose_estimator
    file_of = dict(zip(inner_paths, distinct_paths(list(inner_paths.values()), ".npy"), strict=True))

    def write(video: CachedVideo) -> ExtractedPoses:
        tracks, file = estimator.people(video).with_poses, folder / file_of[video.name]
        if tracks:
            _write_poses(tracks, video.times.start_seconds, file)
        return ExtractedPoses(video.name, str(file) if tracks else None, len(tracks))

    outcomes = map_videos(write, map(Source, inner_paths), "pyav", engine)
    return Results(
        ExtractedPoses(each.video, error=Failure.reported(each.video, each).error)
        if isinstance(each, VideoError)
        else each
        for each in progress.track(outcomes, "Finding poses", len(inner_paths))
    )


def _as_clip(name: str, tracks: Sequence[Track]) -> Clip:
    tracks = [track for track in tracks[:_MOST_IN_CLIP] if track.prominence >= _LEAST_PROMINENCE * tracks[0].prominence]
    start, end = min(track.seconds[0] for track in tracks), max(track.seconds[-1] for track in tracks)
    seconds = np.linspace(start, end, math.ceil((end - start) * EVERYONE.per_second - 1e-3) + 1)
    return Clip.of(name, np.stack([track.joints_at(seconds) for track in tracks]), LAYOUT)


def _write_poses(tracks: Sequence[Track], seconds: np.ndarray, file: Path) -> None:
    rows = _rows(tracks)
    with replacing(file) as draft, draft.open("wb") as stream:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), len(seconds), JOINTS, 3)}
        np.lib.format.write_array_header_1_0(stream, header)
        for row in rows:  # one at a time, since a long video's array is large
            joints = row[0].joints_at(seconds)
            for track in row[1:]:
                own = slice(*np.searchsorted(seconds, track.seconds[[0, -1]] + (-1e-3, 1e-3)))
                joints[own] = track.joints_at(seconds[own])
            stream.write(joints.astype("<f4").tobytes())


def _rows(tracks: Sequence[Track]) -> list[list[Track]]:
    """A busy street has hundreds of people. Past the first few, each shares a row with those of other times."""
    rows = [[track] for track in tracks[:_MOST_ROWS]]
    for track in tracks[_MOST_ROWS:]:
        for row in rows:
            if all(track.seconds[0] > other.seconds[-1] or track.seconds[-1] < other.seconds[0] for other in row):
                row.append(track)
                break
        else:
            rows.append([track])
    return rows
