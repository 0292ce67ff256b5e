"""A video with its people's skeletons and numbers drawn on."""

import colorsys
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from video.framing import Scaling
from video.people.tracks import Track
from video.sources import Frame, Source, Video, VideoLike
from video.writing import check_video_output, write_video
from zsar.engine import SHARED_ENGINE, Engine
from zsar.skeleton.layouts import load_layout
from zsar.skeleton.videos import LAYOUT
from zsar_base import progress
from zsar_base.files import PathLike

_IN_PLAIN_VIEW = 0.5
_BOX_SHOWN_SECONDS = 0.2
_HIPS = (11, 12)


def draw_poses(video: VideoLike, out: PathLike, *, engine: Engine | None = None) -> int:
    """Write a copy of a video, without sound, with each person's skeleton and number drawn on.

    A thin bone has a hidden end, whose place is a guess. A box marks someone who was detected, but has no pose.

    Args:
        video: One video, in any form that `zsar.classify` takes.
        out: A .mp4, .mov or .mkv file.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The number of people.

    Example:
        >>> skeleton.draw_poses("clip.mp4", "poses.mp4") > 0
        True
    """
    check_video_output(out)
    with Video(Source(video), "pyav") as opened:
        tracks, times = (engine or SHARED_ENGINE).pose_estimator.people(opened).tracks, opened.times
        frames = progress.track(_drawn_frames(opened, tracks), "Drawing", len(times))
        write_video(frames, out, times.frames_per_second)
    return len(tracks)


def _drawn_frames(video: Video, tracks: Sequence[Track]) -> Iterator[Frame]:
    bones, first = [*load_layout(LAYOUT).bones, _HIPS], 0
    for batch in video.read(range(len(video.times)), Scaling()):
        seconds, pictures = video.times.start_seconds[first : first + len(batch)], list(map(Image.fromarray, batch))
        first += len(batch)
        for number, track in enumerate(tracks, 1):
            near = track.during(seconds[0] - 1, seconds[-1] + 1)
            if not len(near.seconds):
                continue
            for picture, moment, joints, box in zip(
                pictures, seconds, near.joints_at(seconds), near.boxes_at(seconds), strict=True
            ):
                if joints[:, 2].any() or np.abs(near.seconds - moment).min() <= _BOX_SHOWN_SECONDS:
                    _draw_person(picture, number, joints, box, bones)
        yield from map(Frame, seconds.tolist(), map(np.asarray, pictures))


def _draw_person(
    picture: Image.Image, number: int, joints: np.ndarray, box: np.ndarray, bones: Sequence[tuple[int, int]]
) -> None:
    draw, width = ImageDraw.Draw(picture), max(min(picture.size) // 120, 2)
    colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(0.618 * number % 1, 0.8, 1))
    for ends in (joints[list(bone)] for bone in bones):
        if (confidence := ends[:, 2].min()) > 0:
            draw.line(ends[:, :2].ravel().tolist(), colour, width if confidence >= _IN_PLAIN_VIEW else width // 2)
    if not joints[:, 2].any():
        draw.rectangle(box.tolist(), outline=colour, width=width // 2)
    place, font = (box[0], max(box[1] - 8 * width, 0)), ImageFont.load_default(8 * width)
    draw.text(place, str(number), colour, font, stroke_width=width // 2, stroke_fill="black")
