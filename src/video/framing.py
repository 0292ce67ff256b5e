"""Bringing a decoded picture to the size that a model was trained on."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Framing:
    """Resize the shorter side to `shorter_side` and keep the centre; without one, squash to fit."""

    width: int
    height: int
    shorter_side: int | None = None
    resample: int = Image.Resampling.BICUBIC.value

    def apply(self, picture: Image.Image) -> np.ndarray:
        """Returns uint8 RGB [height, width, 3]."""
        if self.shorter_side is None:
            return np.asarray(picture.resize((self.width, self.height), self.resample))
        width, height = (side * self.shorter_side // min(picture.size) for side in picture.size)
        left, top = round((width - self.width) / 2), round((height - self.height) / 2)
        resized = picture.resize((width, height), self.resample)
        return np.asarray(resized.crop((left, top, left + self.width, top + self.height)))
