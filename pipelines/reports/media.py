"""Pictures and video for a page."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from video.decoder import open_video
from video.errors import VideoError
from video.framing import Framing

_THUMBNAIL = Framing(320, 200, resize=200)
_PLAYABLE = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/mp4", ".webm": "video/webm", ".mkv": "video/webm"}
_EMBEDDED_BYTES = 15_000_000  # with base64's third more, this still fits in an e-mail


def thumbnails(video: str, positions: Sequence[float], *, in_seconds: bool = True) -> list[str]:
    """JPEG data addresses for rising times, or shares of the duration. They are empty if the video is unreadable."""
    try:
        with open_video(video) as opened:
            times = np.multiply(positions, 1 if in_seconds else opened.times.duration_seconds)
            numbers = opened.times.frames_at(times)
            return [_jpeg(frame) for batch in opened.read(numbers, _THUMBNAIL) for frame in batch]
    except VideoError:
        return [""] * len(positions)


def playable(video: str, page: Path) -> str | None:
    """A small video itself; for a larger one, its address from the page; None if no browser plays its kind."""
    path = Path(video)
    if (kind := _PLAYABLE.get(path.suffix.lower())) is None:
        return None
    if path.stat().st_size <= _EMBEDDED_BYTES:
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return address(video, page)


def address(video: str, page: Path) -> str:
    """Relative, so that it survives moving both, and quoted, so that no name can pose as a scheme."""
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(video, page.absolute().parent)).as_posix()))
    except ValueError:  # another Windows drive
        return Path(video).absolute().as_uri()


def _jpeg(frame: np.ndarray) -> str:
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=72)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
