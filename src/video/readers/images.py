"""Pictures read with Pillow: a single image, or a folder of extracted frames."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from video.paths import IMAGE_SUFFIXES, is_clutter
from video.readers.base import Unreadable, check_size
from video.segments import Timeline


class ImageReader:
    def __init__(self, files: Sequence[Path]) -> None:
        if not files:
            raise Unreadable("holds no frames")
        self._files = files
        self.timeline = Timeline.even(len(files))

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        return (read_image(self._files[number]) for number in numbers)


def read_image(path: Path) -> Image.Image:
    with Image.open(path) as stored:
        check_size(*stored.size)
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I;16"):  # Pillow would clip these to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")


def frame_files(folder: Path) -> list[Path]:
    """A folder's images, with frame2 before frame10."""
    files = (file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and not is_clutter(file.name))
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))
