"""The `paper` preset's reader. decord seeks to wrong frames in some files, so it only reads in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import decord
import numpy as np
from PIL import Image

from video.errors import Unreadable
from video.readers.base import Heartbeat
from video.readers.pyav import PyAVReader

# Mean grey levels by which two builds of FFmpeg may differ on the same frame.
_TOLERANCE = 3
# decord takes untagged video for BT.601. This undoes that matrix, and applies BT.709's.
_BT601_TO_BT709 = (1.0864, -0.0723, -0.0141, 0, 0.0965, 0.8451, 0.0584, 0, -0.0141, -0.0277, 1.0418, 0)


class DecordReader:
    def __init__(self, path: Path, heartbeat: Heartbeat) -> None:
        self._path = path
        self._heartbeat = heartbeat
        # PyAV supplies the times, finds truncation before decord can hang on it, and vouches for a frame.
        reference = PyAVReader(path, heartbeat)
        self.times = reference.times
        self._first = np.asarray(next(reference.frames([0])))
        self._display = reference.display
        self._positions = reference.positions()

    def _shown(self, pixels: np.ndarray) -> Image.Image:
        picture = self._display.with_square_pixels(pixels)
        return picture.convert("RGB", _BT601_TO_BT709) if self._display.assumes_bt709 else picture

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        with _refusing():
            video = decord.VideoReader(str(self._path.resolve()), num_threads=1)
            if len(video) != len(self.times):
                raise ValueError(f"it counts {len(video)} frames, not {len(self.times)}")
            reached, pixels = 0, _next_frame(video)
            first = np.asarray(self._shown(pixels))
            if first.shape != self._first.shape or _difference(first, self._first) > _TOLERANCE:
                raise ValueError("its first frame is not the one that a player shows")
            for number in numbers:
                while reached < self._positions[number]:
                    self._heartbeat()
                    reached, pixels = reached + 1, _next_frame(video)
                yield self._shown(pixels)


def _next_frame(video: decord.VideoReader) -> np.ndarray:
    """decord2 takes the padding after each row of a narrow frame for a fourth channel."""
    height, width, _ = (pixels := video.next().asnumpy()).shape
    return pixels.reshape(height, -1)[:, : 3 * width].reshape(height, width, 3)


def _difference(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.abs(one.astype(np.int16) - other).mean())


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Unreadable(f"decord cannot read it ({error}); use --reader pyav") from error
    except (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError, StopIteration) as error:
        # Their messages are C++ stack traces.
        raise Unreadable("decord cannot read it; use --reader pyav") from error
