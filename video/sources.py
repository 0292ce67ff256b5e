"""Videos in every form that a caller may hold them, and their frames."""

import hashlib
import io
import logging
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from video.decoder import OpenVideo, ReaderName, open_video, sound_of
from video.errors import Unreadable, VideoError
from video.framing import Framing, Scaling
from video.paths import find_videos, frame_files
from video.sampling import ASSUMED_FRAME_RATE, FrameTimes
from zsar_base.cache import Cache
from zsar_base.errors import UsageError, check_at_least, first_line
from zsar_base.files import PathLike, fingerprint, one_or_many

# A path; a file's bytes; a binary file object; or uint8 RGB frames [T, H, W, 3].
VideoLike = PathLike | bytes | BinaryIO | np.ndarray
Videos = VideoLike | Iterable[VideoLike]

_BATCH_FRAMES = 16
# Raise this when a file would give other frames or times, so that nothing cached from it is reused.
_READERS_VERSION = 2


@dataclass(frozen=True)
class Source:
    """One video, not yet opened. `frame_rate` is for an array or a folder of frames, which carry no times."""

    content: VideoLike
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise UsageError("the frame rate must be a positive number")

    @property
    def name(self) -> str:
        if isinstance(self.content, np.ndarray):
            return f"<array {'x'.join(map(str, self.content.shape))}>"
        if isinstance(self.content, str | os.PathLike):
            return os.fspath(self.content)
        return str(getattr(self.content, "name", "<bytes>"))

    @property
    def lacks_times(self) -> bool:
        is_folder = isinstance(self.content, str | os.PathLike) and os.path.isdir(self.content)  # noqa: PTH112
        return is_folder or isinstance(self.content, np.ndarray)

    def warn_if_rate_is_assumed(self) -> None:
        """Call this wherever times are given to the user."""
        if self.lacks_times and self.frame_rate is None:
            message = "%s has no times of its own, so it is taken to have %d frames a second; give its frame rate."
            logging.getLogger("zsar").warning(message, self.name, ASSUMED_FRAME_RATE)


def as_sources(videos: Videos, frame_folders: bool = False, frame_rate: float | None = None) -> list[Source]:
    """Each folder is replaced by the videos under it."""
    contents: list[VideoLike] = []
    for video in [videos] if hasattr(videos, "read") else one_or_many(videos, np.ndarray, bytes, bytearray):
        is_path = isinstance(video, str | os.PathLike)
        contents += find_videos([video], frame_folders=frame_folders) if is_path else [video]  # type: ignore[list-item]
    return [Source(content, frame_rate) for content in contents]


class Video(ExitStack):
    """A source in use, as a context manager. Nothing is decoded until `times` or `read` is used."""

    def __init__(self, source: Source, reader: ReaderName) -> None:
        super().__init__()
        self.name = source.name
        self._source = source
        self._reader = reader
        self._decoder: OpenVideo | _ArrayDecoder | None = None
        self._path = source.name
        if not isinstance(source.content, np.ndarray | str | os.PathLike):
            self._path = self._spooled(source.content)
        self._first_state = self._of_each_file(fingerprint)

    def identity_in(self, cache: Cache) -> str:
        """Equal only for equal frames at equal times, whatever the file is called."""
        if isinstance(self._source.content, np.ndarray):
            array = np.ascontiguousarray(self._source.content)
            contents = f"{array.shape}|{array.dtype}|{hashlib.sha256(array.data).hexdigest()}"
        else:
            contents = self._of_each_file(cache.contents_hash)
        frame_rate = self._source.frame_rate if self._source.lacks_times else None
        return f"{self._reader}-{_READERS_VERSION}|{contents}|{self._source.lacks_times}|{frame_rate}"

    @property
    def was_decoded(self) -> bool:
        return self._decoder is not None

    @property
    def times(self) -> FrameTimes:
        times = self._opened().times
        if self._source.frame_rate and self._source.lacks_times:
            return FrameTimes.even(len(times), 1 / self._source.frame_rate)
        return times

    def read(self, numbers: Sequence[int], framing: Framing | Scaling) -> Iterator[list[np.ndarray]]:
        """Batches of uint8 RGB frames, for frame numbers that never fall."""
        return self._opened().read(numbers, framing)

    def sound(self, start_seconds: float, end_seconds: float) -> Generator[np.ndarray, None, None]:
        """Pieces of float32 stereo [2, n]; none if it has no sound."""
        if not self._source.lacks_times and len(self.times) > 1:
            yield from sound_of(self._path, self.times, start_seconds, end_seconds)

    def check_unchanged(self) -> None:
        if self._of_each_file(fingerprint) != self._first_state:
            raise VideoError(self.name, "changed while it was being read")

    def _opened(self) -> "OpenVideo | _ArrayDecoder":
        if self._decoder is None and isinstance(self._source.content, np.ndarray):
            self._decoder = _ArrayDecoder(self._source.content)
        elif self._decoder is None:
            self._decoder = self.enter_context(open_video(self._path, self._reader, self.name))
        return self._decoder

    def _of_each_file(self, describe: Callable[[Path], str]) -> str:
        if isinstance(self._source.content, np.ndarray):
            return ""
        try:
            files = frame_files(Path(self._path)) if self._source.lacks_times else [Path(self._path)]
            return hashlib.sha256(repr([describe(file) for file in files]).encode()).hexdigest()
        except (OSError, Unreadable, RuntimeError) as error:  # RuntimeError: a loop of symbolic links
            raise VideoError(self.name, first_line(error)) from error

    def _spooled(self, content: bytes | BinaryIO) -> str:
        """The decoder is another process, and needs a file that it can seek in."""
        stream = io.BytesIO(content) if isinstance(content, bytes | bytearray) else content
        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise UsageError(f"a video is a path, bytes, a binary file or an array, not a {type(content).__name__}")
        if stream.seekable():
            stream.seek(0)
        path = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "video")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return str(path)


class _ArrayDecoder:
    def __init__(self, frames: np.ndarray) -> None:
        if frames.dtype != np.uint8 or frames.ndim not in (3, 4) or frames.shape[-1] != 3 or not frames.size:
            raise UsageError(
                f"expected uint8 RGB frames [T, H, W, 3] or [H, W, 3], got {frames.dtype} {list(frames.shape)}"
            )
        self._frames = frames.reshape(-1, *frames.shape[-3:])
        self.times = FrameTimes.even(len(self._frames))

    def read(self, numbers: Sequence[int], framing: Framing | Scaling) -> Iterator[list[np.ndarray]]:
        for start in range(0, len(numbers), _BATCH_FRAMES):
            batch = numbers[start : start + _BATCH_FRAMES]
            yield [framing.apply(Image.fromarray(self._frames[number])) for number in batch]


class Frame(NamedTuple):
    """What is on screen `seconds` after the start, as uint8 RGB `pixels` [height, width, 3]."""

    seconds: float
    pixels: np.ndarray


def frames(
    video: VideoLike,
    *,
    per_second: float | None = None,
    size: int | Framing | None = None,
    frame_rate: float | None = None,
    reader: ReaderName = "pyav",
) -> Iterator[Frame]:
    """Go through a video's frames, upright and with square pixels, as a player shows them.

    Args:
        video: A file, a folder of frames, a file's bytes, a binary file object, or uint8 RGB frames [T, H, W, 3].
        per_second: How many frames to take for each second of playing time. By default, every frame.
        size: The shorter side in pixels, or a `Framing`. By default, the video's own size.
        frame_rate: The frames a second of an array or a folder of frames.
        reader: "pyav" or "decord".

    Returns:
        Pairs of `seconds` and `pixels`, in order. A video that cannot be read raises `ZsarError`.

    Example:
        >>> [(seconds, pixels.shape) for seconds, pixels in zsar.frames("clip.mp4", per_second=0.2, size=136)]
        [(0.0, (136, 320, 3)), (5.0, (136, 320, 3))]
    """
    if per_second is not None and not 0 < per_second < math.inf:
        raise UsageError("per_second must be a positive number")
    check_at_least(1, size=None if isinstance(size, Framing) else size)
    source = Source(video, frame_rate)
    source.warn_if_rate_is_assumed()
    with Video(source, reader) as opened:
        times = opened.times
        seconds = np.arange(0, times.duration_seconds - 1e-9, 1 / per_second) if per_second else times.start_seconds
        numbers = times.frames_at(seconds) if per_second else range(len(times))
        batches = opened.read(numbers, size if isinstance(size, Framing) else Scaling(size))
        for moment, pixels in zip(seconds.tolist(), chain.from_iterable(batches), strict=True):
            yield Frame(moment, pixels)
