"""Writing frames as a video that players and browsers can play."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from video.sources import Frame
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, replacing, writable

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)
_MARK = "Written by zsar"


def check_video_output(path: PathLike) -> None:
    """Only a video that zsar wrote may be replaced."""
    if Path(path).suffix.lower() not in _CONTAINERS:
        raise UsageError(f"{path}: a video's name must end in {', '.join(_CONTAINERS)}")
    if writable(path).exists() and not _is_ours(path):
        raise UsageError(f"{path} exists, and would be overwritten")


def write_video(frames: Iterable[Frame], path: PathLike, frames_per_second: float) -> None:
    """H.264, with each frame at its own time and at the first one's size."""
    first = next(frames := iter(frames))
    with replacing(path) as draft, av.open(f"file:{draft}", "w", _CONTAINERS[Path(path).suffix.lower()]) as container:
        container.metadata["comment"] = _MARK
        rate = Fraction(frames_per_second).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"}, time_base=_TICK)
        # The colour planes are half as large, so the sides must be even.
        stream.codec_context.height, stream.codec_context.width = (side + side % 2 for side in first.pixels.shape[:2])
        stream.codec_context.colorspace = 6  # BT.601, which the conversion from RGB uses
        last_tick = -1
        for seconds, pixels in chain([first], frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = last_tick = max(round(seconds / _TICK), last_tick + 1)
            frame.time_base = _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _is_ours(path: PathLike) -> bool:
    try:
        with av.open(f"file:{path}") as container:
            return _MARK in container.metadata.values()
    except av.FFmpegError:
        return False
