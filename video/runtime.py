"""What is costly to set up, and is therefore kept from one call to the next."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from zsar_base.cache import FILE_NAME, Cache
from zsar_base.cores import usable_cores
from zsar_base.errors import check_at_least
from zsar_base.files import home
from zsar_base.forks import unforked

Kept = TypeVar("Kept")


class Runtime:
    """Loaded networks, the open cache and the threads that run the networks."""

    def __init__(self, threads: int | None = None) -> None:
        check_at_least(1, threads=threads)
        self.threads = threads or usable_cores()
        self._kept: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def once(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` returned when this key was first asked for."""
        with unforked(), self._locks.setdefault(key, threading.Lock()):
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

    # Neither a SQLite connection nor a thread survives a fork, so each process has its own.
    @property
    def cache(self) -> Cache:
        return self.once((path := home() / FILE_NAME, os.getpid()), lambda: Cache(path))

    @property
    def network_threads(self) -> ThreadPoolExecutor:
        return self.once(("threads", os.getpid()), lambda: ThreadPoolExecutor(self.threads))

    def close(self) -> None:
        """Free the networks, the threads and the cache's file. A later call loads them again."""
        self.network_threads.shutdown()
        self.cache.close()
        self._kept.clear()
