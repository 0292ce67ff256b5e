"""Pictures read with Pillow: a single image, an animation, or a folder of extracted frames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from video.errors import Unreadable
from video.readers.base import Heartbeat, check_size, on_white
from video.sampling import FrameTimes
from zsar_base.errors import first_line, is_program_fault

_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF", "PPM"]

pillow_heif.register_heif_opener()


class NotAnImage(Unreadable):
    """Pillow does not know the file's format."""


class ImageReader:
    def __init__(self, files: Sequence[Path]) -> None:
        if not files:
            raise Unreadable("holds no frames")
        self._files = files
        self.times = FrameTimes.even(len(files))

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        return (read_image(self._files[number]) for number in numbers)


class AnimationReader:
    """Animated WebP, PNG and AVIF."""

    def __init__(self, path: Path, heartbeat: Heartbeat) -> None:
        self._path, self._heartbeat = path, heartbeat
        # Browsers show a frame that has no duration for a tenth of a second.
        seconds = [(frame.info.get("duration") or 100) / 1000 for frame in self._decoded()]
        self.times = FrameTimes(np.cumsum([0, *seconds[:-1]]), sum(seconds))

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        repeats = Counter(numbers)
        for number, frame in zip(range(numbers[-1] + 1), self._decoded(), strict=False):
            with _pillows_refusals():
                yield from (_as_shown(frame) for _ in range(repeats[number]))

    def _decoded(self) -> Iterator[Image.Image]:
        with _opened(self._path) as animation:
            check_size(*animation.size)
            for frame in ImageSequence.Iterator(animation):
                self._heartbeat()
                frame.load()
                yield frame


def open_picture(path: Path, heartbeat: Heartbeat) -> ImageReader | AnimationReader | None:
    """None if, by its content, the file is not a picture."""
    if path.suffix.lower() in (".mjpeg", ".mjpg"):  # these begin like a JPEG
        return None
    try:
        with _opened(path, _FORMATS) as image:
            # A phone's JPEG or HEIF may hold further pictures too, but they are depth maps and the like.
            is_animated = image.format in ("WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False)
    except NotAnImage:
        return None
    return AnimationReader(path, heartbeat) if is_animated else ImageReader([path])


def read_image(path: Path) -> Image.Image:
    with _opened(path, [*_FORMATS, "GIF"]) as stored:
        check_size(*stored.size)
        return _as_shown(stored)


@contextmanager
def _opened(path: Path, formats: list[str] | None = None) -> Iterator[Image.Image]:
    with _pillows_refusals(), Image.open(path, formats=formats) as image:
        yield image


@contextmanager
def _pillows_refusals() -> Iterator[None]:
    """Pillow and its plugins raise errors of many types for a damaged picture."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise NotAnImage("is not an image") from error
    except Exception as error:
        if is_program_fault(error):
            raise
        raise Unreadable(first_line(error)) from error


def _as_shown(stored: Image.Image) -> Image.Image:
    # Pillow keeps only the upper eight bits of deep colour.
    is_deep_colour = stored.mode == "RGB" and any(";16" in str(tile.args) for tile in getattr(stored, "tile", ()))
    picture = ImageOps.exif_transpose(stored)
    if is_deep_colour:
        picture = _in_eight_bits(np.asarray(picture, np.float32) * 257)
    elif picture.mode.startswith(("I", "F")):  # Pillow would clip these
        picture = _in_eight_bits(np.asarray(picture, np.float32), is_float=picture.mode == "F")
    return on_white(picture) if picture.has_transparency_data else picture.convert("RGB")


def _in_eight_bits(values: np.ndarray, *, is_float: bool = False) -> Image.Image:
    """Files do not say how much of their range they use, so white is the smallest usual value that fits.

    Measurements, such as temperatures or depths, fit none of them well, and are stretched.
    """
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, (0.1, 99.9)) if finite.size else (0, 0)
    black = min(low, 0)
    whites = [1.0] * is_float + [2.0**bits - 1 for bits in (8, 10, 12, 14, 16)]
    white = next((white for white in whites if high <= 1.02 * white), high)
    if high - black < (white - black) / 8 and high > low:
        white = high
    scaled = (np.nan_to_num(values, nan=black) - black) / (white - black)
    return Image.fromarray((255 * scaled.clip(0, 1)).round().astype(np.uint8))
