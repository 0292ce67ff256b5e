"""Pictures and video for a page, as data addresses. Where a video cannot be read, they are empty."""

import base64
import io
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from video.cutting import preview
from video.errors import VideoError
from video.framing import Scaling
from video.sources import Source, Video

# With base64's third more, and the thumbnails, this still fits in an e-mail.
PREVIEW_BYTES = 12_000_000

_THUMBNAIL = Scaling(200, may_enlarge=False)


def thumbnails(source: Source, positions: Sequence[float], *, in_seconds: bool = True) -> list[str]:
    """Whole frames, for rising times or shares of the duration."""
    try:
        with Video(source, "pyav") as video:
            numbers = video.times.frames_at(np.multiply(positions, 1 if in_seconds else video.times.duration_seconds))
            return list(map(_jpeg, chain.from_iterable(video.read(numbers, _THUMBNAIL))))
    except VideoError:
        return [""] * len(positions)


def playable(source: Source, start_seconds: float, end_seconds: float, most_bytes: float) -> str:
    """A small copy that browsers play, and whose times start at 0. A still has none."""
    try:
        with Video(source, "pyav") as video, tempfile.TemporaryDirectory() as folder:
            if len(video.times) == 1:
                return ""
            preview(video, start_seconds, end_seconds, path := Path(folder, "preview.mp4"), most_bytes)
            return _address("video/mp4", path.read_bytes())
    except VideoError:
        return ""


def _jpeg(frame: np.ndarray) -> str:
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=72)
    return _address("image/jpeg", file.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
