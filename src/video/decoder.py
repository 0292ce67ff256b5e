"""Decoding in a separate process, so that a decoder that hangs or crashes costs one file and no more."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from video.framing import Framing
from video.segments import Timeline
from zsar_base.errors import ZsarError

ReaderName = Literal["pyav", "decord"]

STUCK_SECONDS = 30.0


class VideoError(ZsarError):
    """One file could not be read. Other files in the batch are unaffected."""

    def __init__(self, video: str, cause: str) -> None:
        super().__init__(video, cause)
        self.video, self.cause = video, cause

    def __str__(self) -> str:
        return f"{self.video}: {self.cause}"


class _Process:
    def __init__(self) -> None:
        self.busy = False
        self.child = subprocess.Popen(
            # -P: a `video` folder in the user's working directory must not shadow this package.
            [sys.executable, "-P", "-m", "video.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )

    def ask(self, video: str, *request: object) -> Iterator[Any]:
        assert self.child.stdin and self.child.stdout
        self.busy = True
        with suppress(OSError):  # a dead process shows on reading
            pickle.dump(request, self.child.stdin)
            self.child.stdin.flush()
        while self.busy:
            watchdog = threading.Timer(STUCK_SECONDS, self.child.kill)
            watchdog.daemon = True
            watchdog.start()
            try:
                kind, value = pickle.load(self.child.stdout)
            except (EOFError, pickle.UnpicklingError):
                watchdog.join(0.1)
                stuck = f"the decoder was stuck for {STUCK_SECONDS:.0f} seconds"
                raise VideoError(video, "the decoder crashed" if watchdog.is_alive() else stuck) from None
            finally:
                watchdog.cancel()
            self.busy = kind in ("value", "alive")
            if kind == "error":
                raise VideoError(video, value)
            if kind == "value":
                yield value

    def stop(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()


_idle: list[_Process] = []


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # the pipes belong to the parent


class OpenVideo:
    def __init__(self, process: _Process, video: str, reader: ReaderName) -> None:
        self._process, self._video = process, video
        self.timeline: Timeline
        (self.timeline,) = process.ask(video, "open", Path(video).absolute(), reader)

    def read(self, numbers: Sequence[int], framing: Framing) -> Iterator[np.ndarray]:
        """Batches of uint8 frames [n, height, width, 3], for frame numbers that never fall."""
        return self._process.ask(self._video, "read", numbers, framing)


@contextmanager
def open_video(video: str, reader: ReaderName = "pyav") -> Iterator[OpenVideo]:
    """Open a video, an image or a folder of frames. Every failure is a `VideoError`."""
    process = _borrow()
    try:
        yield OpenVideo(process, video, reader)
    finally:
        if process.busy:
            process.stop()
        else:
            _idle.append(process)


def _borrow() -> _Process:
    with suppress(IndexError):
        while (process := _idle.pop()).child.poll() is not None:
            process.stop()
        return process
    return _Process()
