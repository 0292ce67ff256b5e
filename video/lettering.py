"""Finding lines of text in a frame, and painting them out. An image-text model would read them, and believe them.

Sizes are in pixels, for frames of about 224 a side, and contrasts are in grey levels.
"""

import numpy as np

# A stroke is a thin upright line that is this much lighter, or darker, than both its sides.
_STROKE_CONTRAST = 80
_STROKE_REACHES = (1, 2)
# A line of text is a band that has more strokes than the band above or below it, unlike a fence or a crowd.
_LINE_HEIGHTS = (5, 9)
_LINE_WIDTH = 45
# That excess, as a share of the band's pixels: a line starts where it is sure, and runs on while it is likely.
_SURE_EXCESS, _LIKELY_EXCESS = 0.14, 0.07
_MARGIN = (7, 13)


def without_lettering(frame: np.ndarray) -> np.ndarray:
    """uint8 RGB [H, W, 3]. A frame that has no lettering is returned itself."""
    mask = _lettering_mask(frame)
    return _painted_out(frame, mask) if mask.any() else frame


def _lettering_mask(frame: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    strokes = _strokes(frame.mean(axis=-1, dtype=np.float32))
    mask = np.zeros(strokes.shape, bool)
    for height in _LINE_HEIGHTS:
        density = ndimage.uniform_filter(strokes, (height, _LINE_WIDTH), mode="constant")
        padded = np.pad(density, ((height + 2, height + 2), (0, 0)))
        above, below = padded[: len(frame)], padded[-len(frame) :]
        excess = density - np.minimum(above, below)
        if excess.max() > _SURE_EXCESS:
            lines = ndimage.binary_propagation(excess > _SURE_EXCESS, mask=excess > _LIKELY_EXCESS)
            mask |= ndimage.maximum_filter(lines, _MARGIN)
    return mask


def _strokes(grey: np.ndarray) -> np.ndarray:
    strokes = np.zeros(grey.shape, bool)
    for reach in _STROKE_REACHES:
        left, middle, right = grey[:, : -2 * reach], grey[:, reach:-reach], grey[:, 2 * reach :]
        contrast = np.maximum(middle - np.maximum(left, right), np.minimum(left, right) - middle)
        strokes[:, reach:-reach] |= contrast > _STROKE_CONTRAST
    return strokes.astype(np.float32)


def _painted_out(frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each column's masked pixels blend from the nearest one above to the nearest one below."""
    painted = frame.copy()
    rows = np.arange(len(frame))
    for column in np.flatnonzero(mask.any(axis=0) & ~mask.all(axis=0)):
        hidden = mask[:, column]
        for channel in range(3):
            painted[hidden, column, channel] = np.interp(rows[hidden], rows[~hidden], frame[~hidden, column, channel])
    return painted
