"""The one cache: float32 vectors by kind and key, in SQLite. Any entry can be recomputed."""

import hashlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from zsar_base.errors import ZsarError
from zsar_base.files import home

# The version is in the name, so that no release can misread another's entries.
FILE_NAME = "cache-v1.sqlite"


class Cache:
    """Safe to share between threads and between processes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        # SQLite does not wait for another process while it switches to WAL.
        with self._guarded(), FileLock(f"{path}.lock"):
            self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, kind TEXT, value BLOB);"
            )

    def get(self, kind: str, key: str) -> np.ndarray | None:
        with self._guarded():
            query = "SELECT value FROM entries WHERE key = ?"
            row = self._database.execute(query, (_digest(kind, key),)).fetchone()
        try:
            return None if row is None else np.frombuffer(zlib.decompress(row[0]), "<f4")
        except zlib.error:
            return None

    def put(self, kind: str, vectors: Mapping[str, np.ndarray]) -> None:
        rows = [
            (_digest(kind, key), kind, zlib.compress(vector.astype("<f4").tobytes(), 1))
            for key, vector in vectors.items()
        ]
        with self._guarded(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def clear(self) -> None:
        with self._guarded():
            self._database.executescript("DELETE FROM entries; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise ZsarError(f"{self._path}: {error} (if it is damaged, run `zsar cache clear features`)") from error


def shared_cache() -> Cache:
    return _open(home() / FILE_NAME, os.getpid())


def clear_cache() -> None:
    """In place, since another command may have it open; but a damaged file can only be deleted."""
    try:
        shared_cache().clear()
    except ZsarError:
        _open.cache_clear()
        for suffix in ("", "-wal", "-shm"):
            (home() / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)


@cache
def _open(path: Path, process: int) -> Cache:
    """One for each process, since a SQLite connection must not be used across a fork."""
    return Cache(path)


def _digest(kind: str, key: str) -> bytes:
    return hashlib.sha256(f"{kind}\0{key}".encode(errors="surrogatepass")).digest()
