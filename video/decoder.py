"""Decoding in a separate process, so that a decoder that hangs or crashes costs one file and no more."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from video.errors import VideoError
from video.framing import Framing, Scaling
from video.sampling import FrameTimes
from zsar_base.errors import InternalError

ReaderName = Literal["pyav", "decord"]

STUCK_SECONDS = 30.0
_WATCHDOG_WAITS = 30


class DecodingProcess:
    """One decoding process. Its replies are a kind and a value; see `video.worker`."""

    def __init__(self) -> None:
        self.busy = False
        self._is_started = False
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self.child = subprocess.Popen(
            # -P: a `video` folder in the user's working directory must not shadow this package.
            [sys.executable, "-P", "-m", "video.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )

    def ask(self, video: str, *request: object) -> Iterator[Any]:
        for _ in self.answers(video):  # what is left of an earlier answer must not pass for this one
            pass
        self.send(*request)
        yield from self.answers(video)

    def send(self, *request: object) -> None:
        assert self.child.stdin
        self.busy = True
        with suppress(OSError):  # a dead process shows on reading
            pickle.dump(request, self.child.stdin)
            self.child.stdin.flush()

    def answers(self, video: str, *, may_be_silent: bool = False) -> Iterator[Any]:
        while self.busy:
            kind, value = self._reply(video, may_be_silent)
            self._is_started = True
            self.busy = kind in ("value", "alive")
            if kind == "unreadable":
                raise VideoError(video, value)
            if kind == "fault":
                summary, trace = value
                error = InternalError.of(summary)
                error.add_note(trace)
                raise error
            if kind == "value":
                yield value

    def _reply(self, video: str, may_be_silent: bool) -> tuple[str, Any]:
        assert self.child.stdout
        replied, is_stuck = threading.Event(), threading.Event()

        def watch() -> None:
            # In short waits, so that time spent suspended by Ctrl-Z, or asleep, counts as only one of them.
            if not any(replied.wait(STUCK_SECONDS / _WATCHDOG_WAITS) for _ in range(_WATCHDOG_WAITS)):
                is_stuck.set()
                self.child.kill()

        if not may_be_silent:
            threading.Thread(target=watch, daemon=True).start()
        try:
            return pickle.load(self.child.stdout)
        except (EOFError, pickle.UnpicklingError):
            cause = f"was stuck for {STUCK_SECONDS:.0f} seconds" if is_stuck.is_set() else "crashed"
        finally:
            replied.set()
        if self._is_started:
            raise VideoError(video, f"the decoder {cause}")
        self._messages.seek(0)
        last_words = self._messages.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise InternalError.of(f"the decoder cannot start ({last_words or f'it {cause}'})")

    def stop(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()
        self._messages.close()


_idle: list[DecodingProcess] = []


@atexit.register
def stop_idle_decoders() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # the pipes belong to the parent


class OpenVideo:
    def __init__(self, process: DecodingProcess, path: str, reader: ReaderName, name: str) -> None:
        self._process, self._name = process, name
        self.times: FrameTimes
        (self.times,) = process.ask(name, "open", Path(path).absolute(), reader)

    def read(self, numbers: Sequence[int], framing: Framing | Scaling) -> Iterator[list[np.ndarray]]:
        """Batches of uint8 frames [height, width, 3], for frame numbers that never fall."""
        return self._process.ask(self._name, "read", numbers, framing)


@contextmanager
def open_video(path: str, reader: ReaderName = "pyav", name: str | None = None) -> Iterator[OpenVideo]:
    """Open a video, an image or a folder of frames. Failing that, a `VideoError` calls it `name`."""
    with _borrowed() as process:
        yield OpenVideo(process, path, reader, name or path)


def sound_of(
    path: str, times: FrameTimes, start_seconds: float, end_seconds: float
) -> Generator[np.ndarray, None, None]:
    """Pieces of a video file's sound, as float32 stereo [2, n]; none if it has none."""
    with _borrowed() as process:
        yield from process.ask(path, "sound", Path(path).absolute(), times.origin_seconds, start_seconds, end_seconds)


@contextmanager
def _borrowed() -> Iterator[DecodingProcess]:
    process = _idle_or_new()
    try:
        yield process
    finally:
        if process.busy:
            process.stop()
        else:
            _idle.append(process)


def _idle_or_new() -> DecodingProcess:
    with suppress(IndexError):
        while (process := _idle.pop()).child.poll() is not None:
            process.stop()
        return process
    return DecodingProcess()
