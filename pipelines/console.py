"""Messages and progress bars, on standard error."""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from zsar_base import progress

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


@contextmanager
def _bars() -> Iterator[progress.Display]:
    """Live bars on a terminal, gone when their steps end."""
    from rich import progress as rich
    from rich.console import Console

    name = rich.TextColumn("{task.description}", markup=False)
    columns = name, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn(), rich.TimeRemainingColumn()
    bars = rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    changing = threading.Lock()

    @contextmanager
    def show(description: str, total: float | None) -> Iterator[progress.Advance]:
        with changing:
            task = bars.add_task(printable(description), total=total)
            bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            with changing:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()

    try:
        yield show
    finally:
        bars.stop()


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[progress.Advance]:
    """For a log file: a line as an open-ended step starts, and one every few seconds of a counted one."""
    done = 0.0
    started = last_line = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if total and done and time.monotonic() - last_line > _LOG_EVERY_SECONDS:
            left = timedelta(seconds=round((time.monotonic() - started) * max(total - done, 0) / done))
            say(f"{description}: {done / total:.0%}, about {left} left")
            last_line = time.monotonic()

    if total is None:
        say(f"{description}...")
    yield advance


@contextmanager
def reporting() -> Iterator[None]:
    log = logging.getLogger("zsar")
    log.addHandler(handler := _Messages())
    log.setLevel(logging.INFO)
    try:
        with _bars() if sys.stderr.isatty() else nullcontext(_lines) as display, progress.shown_on(display):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
