"""A stretch of a video as a clip of its own: in full, or as a small preview."""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain, starmap

import numpy as np

from video.framing import Scaling
from video.sources import Frame, Video
from video.writing import FAITHFUL, Quality, write_video
from zsar_base.files import PathLike

_PREVIEW_RATE, _PREVIEW_LOSS, _PREVIEW_SOUND_BITS = 15, 28, 48_000
_LARGE_SIDE, _SMALL_SIDE = 360, 180
# Bits for each frame: enough for the larger picture, and the fewest that the smaller one can do with.
_AMPLE_BITS, _FEWEST_BITS = 24_000, 12_000


def cut(video: Video, start_seconds: float, end_seconds: float, path: PathLike) -> None:
    """It is encoded again, since a copy could start only at a key frame."""
    times = video.times
    # Spans are rounded to milliseconds.
    first, last = times.frames_at(np.array([start_seconds + 1e-3, end_seconds - 1e-3]))
    numbers = range(first, max(last, first) + 1)
    seconds = np.maximum(times.start_seconds[numbers], start_seconds) - start_seconds
    seconds[0] = 0
    _write(video, numbers, seconds, (start_seconds, end_seconds), path, times.frames_per_second, Scaling(), FAITHFUL)


def preview(video: Video, start_seconds: float, end_seconds: float, path: PathLike, most_bytes: float) -> None:
    """To fit, a long stretch loses its sound, then size, and then frames."""
    bits = 0.9 * 8 * most_bytes / (length := end_seconds - start_seconds)
    sound_bits = _PREVIEW_SOUND_BITS if bits > 4 * _PREVIEW_SOUND_BITS else 0
    bits -= sound_bits
    rate = min(_PREVIEW_RATE, video.times.frames_per_second, bits / _FEWEST_BITS)
    seconds = np.arange(0, length, 1 / rate)
    numbers = video.times.frames_at(start_seconds + seconds + 1e-3)
    scaling = Scaling(_LARGE_SIDE if bits / rate > _AMPLE_BITS else _SMALL_SIDE, may_enlarge=False)
    quality = Quality(_PREVIEW_LOSS, int(min(bits, 1e7)), sound_bits)
    _write(video, numbers, seconds, (start_seconds, end_seconds), path, rate, scaling, quality)


def _write(
    video: Video,
    numbers: Sequence[int],
    seconds: np.ndarray,
    span: tuple[float, float],
    path: PathLike,
    rate: float,
    scaling: Scaling,
    quality: Quality,
) -> None:
    # Strictly, so that the decoder's answer is read to its end before the next clip is asked for.
    frames = starmap(Frame, zip(seconds.tolist(), chain.from_iterable(video.read(numbers, scaling)), strict=True))
    with closing(video.sound(*span)) as sound:
        heard = sound if quality.sound_bits else ()
        write_video(frames, path, rate, sound=heard, end_seconds=span[1] - span[0], quality=quality)
