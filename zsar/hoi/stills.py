"""What GPNN looks at: an image, or a few frames of a video."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from video.framing import Scaling
from video.paths import is_video
from video.readers.images import read_image
from video.sources import Source, Video

FRAMES_PER_VIDEO = 3


class Still(NamedTuple):
    """`seconds` is None for an image."""

    path: str
    seconds: float | None = None

    def picture(self) -> Image.Image:
        if self.seconds is None:
            return read_image(Path(self.path))
        with Video(Source(self.path), "pyav") as video:
            ((pixels,),) = video.read(video.times.frames_at(np.array([self.seconds])), Scaling())
        return Image.fromarray(pixels)


def stills_of(path: str) -> list[Still]:
    """A video's are spread evenly over it."""
    if not is_video(path) or path.lower().endswith(".gif"):
        return [Still(path)]
    with Video(Source(path), "pyav") as video:
        times = video.times
    return [Still(path, float(times.start_seconds[each])) for each in sorted({*times.middle_frames(FRAMES_PER_VIDEO)})]
