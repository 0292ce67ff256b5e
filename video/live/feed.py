"""Any source's frames as they come, half a second at a time, reconnecting where a stream breaks off."""

import io
import logging
import math
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, groupby, starmap
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from video.errors import VideoError
from video.framing import Scaling
from video.live.connection import Connection
from video.live.inlets import chunks_as_it_grows, chunks_of, has_index_last
from video.sources import Frame, Source, Video, VideoLike
from zsar_base.errors import UsageError
from zsar_base.files import reading

_SCHEMES = ("rtsp", "rtsps", "http", "https")
BATCH_SECONDS = 0.5
_LEAST_PER_SECOND = 2
_PAUSE_SECONDS = 1.0  # of silence, after which frames no longer wait for the rest of their batch
_RETRY_SECONDS = 1.0
_WARNING_SECONDS = 60
_HEAD_BYTES = 256

log = logging.getLogger("zsar")


# No frames mark a break: the end, or a lost connection.
Batch = list[Frame]


class Feed:
    """`source` is a video, "-" for standard input, a pipe or an address. Nothing is opened until `batches`."""

    def __init__(self, source: VideoLike, *, follow: bool = False, frame_rate: float | None = None) -> None:
        self._source = Source(source, frame_rate)
        self._follow = follow
        self._address = _as_address(source)
        is_path = isinstance(source, str | os.PathLike) and not self._address and source != "-"
        self._path = Path(self._source.name) if is_path else None
        # A camera's password may be anywhere in its address, so no part of that is ever shown.
        self._name = "the stream" if self._address else self._source.name
        if self._source.name == "-":
            self._name = "standard input"
            if os.isatty(0):
                raise UsageError("- stands for standard input, and no video is piped into it")
        if self._path:
            with reading(self._name) as path:
                path.stat()
        if follow and not (self._path and self._path.is_file()):
            raise UsageError("only a file can be followed; other sources are watched for as long as they last")
        if isinstance(source, io.TextIOBase):
            raise UsageError("a video is read from a binary file, not a text one")
        self._warned_at = -math.inf

    def batches(self, per_second: float, largest_side: int) -> Generator[Batch, None, None]:
        """At most so many frames a second. Only those of a stream are ever dropped."""
        self._per_second, self._largest_side = per_second, largest_side
        content = self._source.content
        if address := self._address:
            yield from self._reconnecting(lambda: address)
        elif self._path and self._follow:
            yield from self._of_growing_file(self._path)
        elif self._source.name == "-" or (self._path and self._path.is_fifo()):
            # Unbuffered, since a thread that waits on a buffered file would keep Python from exiting.
            with open(self._path or 0, "rb", buffering=0, closefd=bool(self._path)) as pipe:
                yield from self._of_pipe(pipe)
        elif hasattr(content, "read"):
            yield from self._of_pipe(cast(BinaryIO, content))
        else:
            yield from self._of_recording(self._source)

    def _of_recording(self, source: Source) -> Iterator[Batch]:
        source.warn_if_rate_is_assumed()
        with Video(source, "pyav") as video:
            times = video.times
            per_second = min(self._per_second, max(times.frames_per_second, _LEAST_PER_SECOND))
            seconds = times.evenly(per_second)
            pixels = chain.from_iterable(video.read(times.frames_at(seconds), Scaling(self._largest_side, False)))
            for _, frames in groupby(
                starmap(Frame, zip(seconds.tolist(), pixels, strict=True)), lambda frame: _batch_of(frame.seconds)
            ):
                yield list(frames)
        yield []

    def _of_pipe(self, pipe: BinaryIO) -> Iterator[Batch]:
        if pipe.seekable():  # a file after all, as with `< clip.mp4`
            yield from self._of_copy(chunks_of(pipe))
            return
        head, chunks = b"", chunks_of(pipe)
        while len(head) < _HEAD_BYTES and (chunk := next(chunks, None)):
            head += chunk
        if not head:
            raise VideoError(self._name, "is empty")
        if has_index_last(head):
            yield from self._of_copy(chain([head], chunks))
        else:
            yield from self._reconnecting(lambda: chain([head], chunks), ends=True)

    def _of_copy(self, chunks: Iterator[bytes]) -> Iterator[Batch]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            with (path := Path(folder, "video")).open("wb") as file:
                file.writelines(chunks)
            try:
                yield from self._of_recording(Source(path))
            except VideoError as error:
                raise VideoError(self._name, error.cause) from error

    def _of_growing_file(self, path: Path) -> Iterator[Batch]:
        with path.open("rb") as file:
            if has_index_last(file.read(_HEAD_BYTES)):
                cause = "is an MP4 that can be read only once it is whole; record MPEG-TS, MKV or fragmented MP4"
                raise VideoError(self._name, cause)
        stopped = threading.Event()
        try:
            yield from self._reconnecting(lambda: chunks_as_it_grows(path, stopped))
        finally:
            stopped.set()

    def _reconnecting(self, inlet: Callable[[], str | Iterator[bytes]], *, ends: bool = False) -> Iterator[Batch]:
        """A source that never gave a frame is an error. After a break, times go on by the clock."""
        latest_seconds, latest_at = 0.0, None
        while True:
            offset, failure = None, None
            with closing(Connection(inlet(), self._name, self._per_second, self._largest_side)) as connection:
                try:
                    for batch in self._batches_of(connection):
                        if offset is None and latest_at is not None:
                            log.info("The video is back.")
                            offset = latest_seconds + max(time.monotonic() - latest_at - BATCH_SECONDS, _RETRY_SECONDS)
                        offset = offset or 0.0
                        latest_seconds, latest_at = offset + batch[-1].seconds, time.monotonic()
                        yield [Frame(offset + seconds, pixels) for seconds, pixels in batch]
                except VideoError as error:
                    failure = error
            yield []
            if latest_at is None:
                raise failure or VideoError(self._name, "has no frames")
            if ends or connection.is_recording:
                if failure:
                    raise failure
                return
            if offset is not None:
                log.warning("%s; waiting for it to come back.", failure or f"{self._name} has ended")
            time.sleep(_RETRY_SECONDS)

    def _batches_of(self, connection: Connection) -> Iterator[Batch]:
        batch: Batch = []
        try:
            while True:
                seconds, pixels = connection.take(_PAUSE_SECONDS) or (math.inf, None)
                if batch and _batch_of(seconds) != _batch_of(batch[0].seconds):
                    yield batch
                    batch = []
                if pixels is not None:
                    batch.append(Frame(seconds, pixels))
                elif seconds < math.inf and time.monotonic() - self._warned_at > _WARNING_SECONDS:
                    self._warned_at = time.monotonic()
                    log.warning("This machine is not keeping up with %s, so frames are dropped.", self._name)
        except (EOFError, VideoError) as ending:
            yield from filter(None, [batch])
            if isinstance(ending, VideoError):
                raise


def _as_address(source: VideoLike) -> str | None:
    if not isinstance(source, str) or not (found := re.match(r"\s*([a-z][a-z\d+]+)(://.*?)\s*$", source, re.I | re.S)):
        return None
    if (scheme := found[1].lower()) not in _SCHEMES:
        raise UsageError(f"an address starts with {', '.join(_SCHEMES)}; pipe other kinds from ffmpeg")
    return scheme + found[2]


def _batch_of(seconds: float) -> float:
    return np.floor(seconds / BATCH_SECONDS + 0.01)
