"""Telling a picture that has stayed the same, but for sensor noise or a clock in its corner."""

import numpy as np
from PIL import Image

# Raise this when other frames would count as changed, so that cached verdicts are not reused.
VERSION = 1

# Each cell is the mean of many pixels, which removes most of their noise.
_CELLS = (56, 42)
# In grey levels. A dim picture has fainter changes, so the bar is a share of its contrast, within these bounds.
_CHANGE_BOUNDS, _SHARE_OF_CONTRAST = (5, 12), 0.3
_MOST_CHANGED_SHARE = 0.003
_CUT_CHANGE = 30


def sketch(picture: Image.Image) -> np.ndarray:
    """What is compared: [rows, columns, 3]."""
    return np.asarray(picture.resize(_CELLS, Image.Resampling.BOX), np.int16)


def changed_cells(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between two sketches."""
    bar = np.clip(_SHARE_OF_CONTRAST * one.std(), *_CHANGE_BOUNDS)
    return np.abs(one - other).max(axis=-1) > bar


def is_cut(changes: np.ndarray) -> bool:
    """From the differences between two small pictures, in grey levels."""
    return bool(np.median(changes) > _CUT_CHANGE)


def is_little(changed: np.ndarray) -> bool:
    return bool(changed.mean() <= _MOST_CHANGED_SHARE)


class Changes:
    """Compares each frame with the last new one, not with its neighbour, so that a slow change adds up."""

    def __init__(self) -> None:
        self._last_new: np.ndarray | None = None

    def is_new(self, frame: np.ndarray, *, only_cuts: bool = False) -> bool:
        own = sketch(Image.fromarray(frame))
        last = self._last_new
        if last is not None and (not is_cut(np.abs(last - own)) if only_cuts else is_little(changed_cells(last, own))):
            return False
        self._last_new = own
        return True
