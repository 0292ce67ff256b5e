"""The decoding process. It serves `video.decoder` over its standard input and output.

Each request gets any number of "value" and "alive" replies, then one of "done", "unreadable" (the file is at
fault) and "fault" (the program is).
"""

import io
import itertools
import os
import pickle
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import av
from PIL import Image

from video.errors import Unreadable
from video.framing import Framing
from video.paths import frame_files
from video.readers.base import Reader
from video.readers.images import ImageReader, open_picture
from video.readers.pyav import PyAVReader
from video.readers.sound import read_sound
from zsar_base.errors import describe_fault, first_line

# The next batch is decoded while the caller scores the last.
_BATCH_FRAMES = 8


class Worker:
    def __init__(self, requests: io.BufferedIOBase, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies
        self._last_reply = time.monotonic()
        self._reader: Reader

    def serve(self) -> None:
        jobs: dict[str, Callable[..., Iterator[object]]] = {
            "open": self._open,
            "read": self._read,
            "sound": self._sound,
            "stream": self._stream,
        }
        self._reply("alive")
        while True:
            try:
                request, *arguments = pickle.load(self._requests)
            except EOFError:
                return
            try:
                for value in jobs[request](*arguments):
                    self._reply("value", value)
                self._reply("done")
            except av.InvalidDataError:
                self._reply("unreadable", "is not a video or an image, or is damaged")
            except MemoryError:
                self._reply("unreadable", "needs more memory to decode than there is")
            except (Unreadable, av.FFmpegError, OSError) as error:
                self._reply("unreadable", first_line(error))
            except Exception as error:
                self._reply("fault", (describe_fault(error), traceback.format_exc()))

    def _open(self, path: Path, reader: str) -> Iterator[object]:
        if path.is_dir():
            self._reader = ImageReader(frame_files(path))
        elif not path.is_file():
            raise Unreadable("is not a regular file" if path.exists() else "no such file")
        elif not path.stat().st_size:
            raise Unreadable("is empty")
        elif picture := open_picture(path, self._heartbeat):
            self._reader = picture
        elif reader == "decord":
            from video.readers.decord import DecordReader

            self._reader = DecordReader(path, self._heartbeat)
        else:
            self._reader = PyAVReader(path, self._heartbeat)
        yield self._reader.times

    def _read(self, numbers: Sequence[int], framing: Framing) -> Iterator[object]:
        frames = map(framing.apply, self._reader.frames(numbers))
        while batch := list(itertools.islice(frames, _BATCH_FRAMES)):
            yield batch

    def _sound(self, path: Path, origin_seconds: float | None, start: float, end: float) -> Iterator[object]:
        return read_sound(path, origin_seconds, start, end, self._heartbeat)

    def _stream(self, address: str | None, per_second: float, largest_side: int) -> Iterator[object]:
        """Whether it is a recording, then its frames. With no address, the video follows the request."""
        from video.live.reader import StreamReader

        reader = StreamReader(address or self._requests)
        yield reader.is_recording
        yield from reader.frames(per_second, largest_side)

    def _heartbeat(self) -> None:
        if time.monotonic() - self._last_reply > 1:
            self._reply("alive")

    def _reply(self, kind: str, value: object = None) -> None:
        pickle.dump((kind, value), self._replies, pickle.HIGHEST_PROTOCOL)
        self._replies.flush()
        self._last_reply = time.monotonic()


if __name__ == "__main__":
    Image.MAX_IMAGE_PIXELS = None  # the readers apply their own limit
    # Keep the channel to ourselves: native libraries print to standard output.
    channel = os.fdopen(os.dup(1), "wb")
    # Their chatter is dropped, now that start-up has nothing more to report.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    Worker(os.fdopen(0, "rb"), channel).serve()
