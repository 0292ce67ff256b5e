"""The one cache: float32 vectors by kind and key, in SQLite. Any entry can be recomputed."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from zsar_base.errors import ZsarError
from zsar_base.files import why_unwritable
from zsar_base.forks import unforked
from zsar_base.locks import SILENT_WAIT_SECONDS, announce_wait, locked

Result = TypeVar("Result")

# The version is in the name, so that no release can misread another's entries.
FILE_NAME = "cache-v1.sqlite"

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, kind TEXT, value BLOB);
"""


class Cache:
    """Safe to share between threads and between processes. The file is opened on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None

    def get(self, kind: str, key: str) -> np.ndarray | None:
        query = "SELECT value FROM entries WHERE key = ?"
        row = self._transact(lambda database: database.execute(query, (_digest(kind, key),)).fetchone())
        try:
            return None if row is None else np.frombuffer(zlib.decompress(row[0]), "<f4")
        except zlib.error:  # its checksum failed
            return None

    def put(self, kind: str, vectors: Mapping[str, np.ndarray]) -> None:
        rows = [
            (_digest(kind, key), kind, zlib.compress(vector.astype("<f4").tobytes(), 1))
            for key, vector in vectors.items()
        ]
        self._transact(lambda database: database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows))

    def clear(self) -> None:
        """In place, since another command may have the file open. A damaged file can only be deleted."""
        script = "DELETE FROM entries; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
        try:
            self._transact(lambda database: database.executescript(script))
        except ZsarError:  # damaged, or on a disk too full for SQLite to empty it
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = None

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Waits as long as another command holds the file: that one may only be suspended."""
        with unforked(), self._lock:
            has_waited = False
            while True:
                try:
                    with self._connection() as database:
                        return work(database)
                except sqlite3.DatabaseError as error:
                    self.close()  # the file may be replaced before the next use, and Windows cannot delete it open
                    if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                        raise self._explained(error) from error
                if not has_waited:
                    announce_wait("writing to the cache")
                has_waited = True

    def _connection(self) -> sqlite3.Connection:
        if self._database is None:
            # SQLite does not wait for another process while it switches to WAL.
            with locked(self._path, "opening the cache"):
                self._database = sqlite3.connect(self._path, timeout=SILENT_WAIT_SECONDS, check_same_thread=False)
                self._database.executescript(_SCHEMA)
        return self._database

    def _explained(self, error: sqlite3.DatabaseError) -> ZsarError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return ZsarError(f"{self._path}: is damaged; run `zsar cache clear features`")
        return ZsarError(f"{self._path}: {why_unwritable(self._path.parent) or error}")


def _digest(kind: str, key: str) -> bytes:
    return hashlib.sha256(f"{kind}\0{key}".encode(errors="surrogatepass")).digest()
