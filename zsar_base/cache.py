"""The one cache: float32 vectors by kind and key, in SQLite. Any entry can be recomputed.

Rows are in the order of their last use: a used one gets a new `rowid`. Past the size limit, the first rows go.
"""

import hashlib
import math
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash

from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike, fingerprint, is_settled, why_unwritable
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
_RENEW = "UPDATE entries SET rowid = (SELECT max(rowid) + 1 FROM entries) WHERE key = ?"
_DROP_OLDEST = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT 8)"
_DEFAULT_GIGABYTES = "20"


def size_limit() -> float:
    """In bytes."""
    with suppress(ValueError):
        if 0 < (gigabytes := float(os.environ.get("ZSAR_CACHE_GB") or _DEFAULT_GIGABYTES)) <= math.inf:
            return gigabytes * 1e9
    raise UsageError("ZSAR_CACHE_GB must be a positive number of gigabytes, such as 0.5")


class Cache:
    """Safe to share between threads and between processes. The file is opened on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._limit_bytes = size_limit()
        self._used: dict[bytes, None] = {}  # read since the last write

    def get(self, kind: str, key: str) -> np.ndarray | None:
        query, digest = "SELECT value FROM entries WHERE key = ?", _digest(kind, key)
        with unforked(), self._lock:
            if row := self._transact(lambda database: database.execute(query, (digest,)).fetchone()):
                self._used[digest] = None
        try:
            return None if row is None else np.frombuffer(zlib.decompress(row[0]), "<f4")
        except zlib.error:  # its checksum failed
            return None

    def put(self, kind: str, vectors: Mapping[str, np.ndarray]) -> None:
        rows = [
            (_digest(kind, key), kind, zlib.compress(vector.astype("<f4").tobytes(), 1))
            for key, vector in vectors.items()
        ]

        def write(database: sqlite3.Connection) -> None:
            self._renew_used(database)
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            self._trim(database)

        self._transact(write)

    def record_uses(self) -> None:
        """Call after a piece of work that may only have read. It is worth neither a long wait nor an error."""
        with unforked(), self._lock, suppress(sqlite3.OperationalError):
            if self._used and self._database:
                with self._database as database:
                    self._renew_used(database)

    def contents_hash(self, path: PathLike) -> str:
        """Equal for equal files, wherever they are. A file is read again only once it may have changed."""
        key, was_settled = fingerprint(path), is_settled(path)
        if not Path(path).is_file():  # reading a pipe or a device might never end
            return key
        if (octets := self.get("contents", key)) is None:
            with Path(path).open("rb") as file:
                octets = np.frombuffer(hashlib.file_digest(file, xxhash.xxh3_128).digest(), np.uint8)
            if was_settled:
                self.put("contents", {key: octets})
        return octets.astype(np.uint8).tobytes().hex()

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

    def _renew_used(self, database: sqlite3.Connection) -> None:
        used, self._used = self._used, {}
        database.executemany(_RENEW, zip(used))

    def _trim(self, database: sqlite3.Connection) -> None:
        def size(pages: str) -> int:
            return math.prod(database.execute(f"PRAGMA {name}").fetchone()[0] for name in (pages, "page_size"))

        has_dropped = False
        while (
            size("page_count") - size("freelist_count") > self._limit_bytes and database.execute(_DROP_OLDEST).rowcount
        ):
            has_dropped = True
        # Freed pages are used again, so the file has to shrink only if the limit was lowered.
        if has_dropped and size("page_count") > 1.25 * self._limit_bytes:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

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
