"""One unbroken run of a stream, from a decoding process of its own."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from video.decoder import DecodingProcess
from zsar_base.errors import ZsarError

_WAIT_SECONDS = 0.1


class Connection:
    """`source` is an address, or chunks of bytes. A second of frames is decoded ahead."""

    def __init__(self, source: str | Iterator[bytes], name: str, per_second: float, largest_side: int) -> None:
        self.is_recording = False
        self._is_closed = False
        self._arrivals: queue.Queue[tuple[float, np.ndarray | None] | Exception] = queue.Queue(int(per_second) + 1)
        self._process = DecodingProcess()
        # Not on its command line, where other users could read a password.
        self._process.send("stream", source if isinstance(source, str) else None, per_second, largest_side)
        if not isinstance(source, str):
            threading.Thread(target=self._pump, args=[source, name], daemon=True).start()
        # An address has a time limit of its own, and a pipe may pause for as long as it likes.
        answers = self._process.answers(name, may_be_silent=True)
        self._receiver = threading.Thread(target=self._receive, args=[answers], daemon=True)
        self._receiver.start()

    def take(self, wait_seconds: float) -> tuple[float, np.ndarray | None] | None:
        """A time and its frame, unless that was dropped; or None after a silence. The end is an `EOFError`."""
        try:
            arrival = self._arrivals.get(timeout=wait_seconds)
        except queue.Empty:
            return None
        if isinstance(arrival, Exception):
            raise arrival
        return arrival

    def close(self) -> None:
        self._is_closed = True
        self._process.child.kill()
        self._receiver.join()
        self._process.stop()

    def _pump(self, chunks: Iterator[bytes], name: str) -> None:
        pipe = self._process.child.stdin
        assert pipe
        try:
            for chunk in chunks:
                pipe.write(chunk)
                pipe.flush()
        except (BrokenPipeError, ValueError):
            pass  # the decoder has gone, and says why itself
        except OSError as error:
            self._hand_over(ZsarError(f"{name}: {error.strerror}"))
        finally:
            with suppress(OSError):
                pipe.close()

    def _receive(self, answers: Iterator) -> None:
        try:
            self.is_recording = next(answers)
            for arrival in answers:
                self._hand_over(arrival)
            self._hand_over(EOFError())
        except Exception as error:
            self._hand_over(error)

    def _hand_over(self, arrival: tuple[float, np.ndarray | None] | Exception) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                return self._arrivals.put(arrival, timeout=_WAIT_SECONDS)
