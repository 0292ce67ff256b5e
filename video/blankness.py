"""Telling a frame that shows nothing: one colour, a gradient, or a covered lens with its noise."""

import numpy as np

_BLOCK = 8  # pixels a side; averaging over a block removes the noise
_EDGE_CONTRAST = 4  # grey levels
_MOST_BLANK_EDGES = 0.002
_MOST_PLAIN_EDGES = 0.45


def is_blank(frame: np.ndarray) -> bool:
    return _edge_share(frame) <= _MOST_BLANK_EDGES


def is_plain(frame: np.ndarray) -> bool:
    """Whether it is mostly background, as a title card is."""
    return _edge_share(frame) < _MOST_PLAIN_EDGES


def _edge_share(frame: np.ndarray) -> float:
    """The share of blocks at which the colour does not change evenly."""
    height, width = frame.shape[0] // _BLOCK, frame.shape[1] // _BLOCK
    if min(height, width) < 3:
        return float(np.ptp(frame, axis=(0, 1)).max() > _EDGE_CONTRAST)
    rows = frame[: _BLOCK * height, : _BLOCK * width].reshape(height, _BLOCK, -1).mean(axis=1, dtype=np.float32)
    blocks = rows.reshape(height, width, _BLOCK, 3).mean(axis=2)
    down, across = (np.abs(np.diff(blocks, 2, axis=axis)).max(axis=-1) > _EDGE_CONTRAST for axis in (0, 1))
    return float(np.mean(down[:, 1:-1] | across[1:-1]))
