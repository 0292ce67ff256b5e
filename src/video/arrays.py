"""Frames that a caller already holds in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from video.framing import Framing
from video.segments import Timeline
from zsar_base.errors import UsageError

_BATCH_FRAMES = 16


class ArrayVideo:
    """Reads like `video.decoder.OpenVideo`."""

    def __init__(self, frames: np.ndarray) -> None:
        if frames.dtype != np.uint8 or frames.ndim not in (3, 4) or frames.shape[-1] != 3 or not frames.size:
            raise UsageError(
                f"expected uint8 RGB frames [T, H, W, 3] or [H, W, 3], got {frames.dtype} {list(frames.shape)}"
            )
        self._frames = frames.reshape(-1, *frames.shape[-3:])
        self.timeline = Timeline.even(len(self._frames))

    def read(self, numbers: Sequence[int], framing: Framing) -> Iterator[np.ndarray]:
        for start in range(0, len(numbers), _BATCH_FRAMES):
            batch = numbers[start : start + _BATCH_FRAMES]
            yield np.stack([framing.apply(Image.fromarray(self._frames[number])) for number in batch])
