"""What is costly to set up, and is therefore kept from one call to the next."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from zsar_base.cache import FILE_NAME, Cache
from zsar_base.cores import usable_cores
from zsar_base.errors import check_at_least
from zsar_base.files import home
from zsar_base.forks import unforked

Kept = TypeVar("Kept")
Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AT_ONCE = 12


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

    def map_in_order(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """More items are worked on than there are cores, so that reading them overlaps with running the networks."""
        width = min(self.threads + 1, _MOST_AT_ONCE)
        threads = ThreadPoolExecutor(width)
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(threads.submit(work, item))
                if len(running) > 4 * width:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        """Free the networks, the threads and the cache's file. A later call loads them again."""
        self.network_threads.shutdown()
        self.cache.close()
        self._kept.clear()
