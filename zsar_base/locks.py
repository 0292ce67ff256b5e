"""Taking turns with other commands that use the same home."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from zsar_base.errors import ZsarError, first_line

SILENT_WAIT_SECONDS = 1

log = logging.getLogger("zsar")


@contextmanager
def locked(path: Path, activity: str) -> Iterator[None]:
    """Hold the lock beside `path`. `activity` says what its holder is doing, for whoever has to wait."""
    lock = FileLock(f"{path}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(SILENT_WAIT_SECONDS)
        except Timeout:
            announce_wait(activity)
            lock.acquire()
    except OSError as error:
        raise ZsarError(f"{path.parent}: cannot write: {first_line(error)}") from error
    try:
        yield
    finally:
        lock.release()


def announce_wait(activity: str) -> None:
    log.warning("Waiting for another zsar command, which is %s.", activity)
