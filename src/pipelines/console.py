"""Messages and progress bars, on standard error."""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from zsar_base import progress

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_EVERY_SECONDS = 10


def printable(text: str) -> str:
    """Names may hold line breaks, terminal escapes or undecodable bytes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.ERROR: "error: ", logging.WARNING: "warning: "}.get(record.levelno, "")
        say(prefix + record.getMessage())


class _Bars:
    """Live bars on a terminal, gone when their steps end."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        with self._lock:
            bars = self._bars = self._bars or self._started()
            task = bars.add_task(printable(description), total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    self.stop()

    def stop(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars = None

    @staticmethod
    def _started() -> "Progress":
        from rich import progress as rich
        from rich.console import Console

        columns = (
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeElapsedColumn(),
            rich.TimeRemainingColumn(),
        )
        name = rich.TextColumn("{task.description}", markup=False)
        bars = rich.Progress(
            name,
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        bars.start()
        return bars


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[progress.Advance]:
    """For a log file: a line as an open-ended step starts, and one every few seconds of a counted one."""
    done, last_line = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if total and time.monotonic() - last_line > _LOG_EVERY_SECONDS:
            say(f"{description}: {done / total:.0%}")
            last_line = time.monotonic()

    if total is None:
        say(f"{description}...")
    yield advance


@contextmanager
def reporting() -> Iterator[None]:
    log, handler, bars = logging.getLogger("zsar"), _Messages(), _Bars()
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with progress.shown_on(bars if sys.stderr.isatty() else _lines):
            yield
    finally:
        bars.stop()
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
