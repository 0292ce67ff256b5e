"""Bringing a decoded picture to the size that a model was trained on."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Framing:
    """Resize, then keep the centre. `resize` is the shorter side, or a (width, height) to squash to; without it,
    the picture is squashed to fit."""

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
