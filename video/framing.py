"""Bringing a decoded picture to the size that a model was trained on."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Framing:
    """How a picture is brought to `width` by `height`: it is resized, and then its centre is kept.

    Args:
        width: Of the result, in pixels.
        height: Likewise.
        resize: The shorter side before cropping, or a (width, height). By default the picture is squashed to fit.
        resample: One of Pillow's filters.

    Example:
        >>> framing = zsar.Framing(224, 224, resize=256)
    """

    width: int
    height: int
    resize: int | tuple[int, int] | None = None
    resample: int = Image.Resampling.BICUBIC.value

    def apply(self, picture: Image.Image) -> np.ndarray:
        """Returns uint8 RGB [height, width, 3]."""
        if isinstance(self.resize, int):
            width, height = (side * self.resize // min(picture.size) for side in picture.size)
        else:
            width, height = self.resize or (self.width, self.height)
        left, top = round((width - self.width) / 2), round((height - self.height) / 2)
        resized = picture.resize((width, height), self.resample)
        return np.asarray(resized.crop((left, top, left + self.width, top + self.height)))


@dataclass(frozen=True)
class Scaling:
    """Keep the whole picture and its shape, with the shorter side at `side` pixels if that is given."""

    side: int | None = None
    may_enlarge: bool = True

    def apply(self, picture: Image.Image) -> np.ndarray:
        factor = self.side / min(picture.size) if self.side else 1
        factor = factor if self.may_enlarge else min(factor, 1)
        return np.asarray(picture.resize((round(picture.width * factor), round(picture.height * factor))))
