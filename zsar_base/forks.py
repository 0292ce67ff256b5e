"""Keeping a fork from copying work that is half done.

A forked child has only the forking thread. A lock or an import that another thread was in the middle of would stay
that way for ever, so a fork waits until no other thread is inside `unforked`.
"""

# Fork hooks run last registered first. These modules' hooks take locks that the threads we wait for may need, so
# they have to be registered before ours.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import filelock  # noqa: F401

_changed = threading.Condition()
_depths = Counter[int]()  # by thread
_forking: set[int] = set()


@contextmanager
def unforked() -> Iterator[None]:
    thread = threading.get_ident()
    with _changed:
        _changed.wait_for(lambda: _depths[thread] or not _forking)
        _depths[thread] += 1
    try:
        yield
    finally:
        with _changed:
            _depths[thread] -= 1
            if not _depths[thread]:
                del _depths[thread]
            _changed.notify_all()


def _before_fork() -> None:
    with _changed:
        _forking.add(thread := threading.get_ident())
        # A fork from inside, by a user's own scorer, cannot wait: the others may be waiting for it.
        _changed.wait_for(lambda: thread in _depths or not _depths)
    _changed.acquire()


def _after_fork(*, in_child: bool) -> None:
    _forking.discard(thread := threading.get_ident())
    for other in {*_forking, *_depths} - {thread} if in_child else ():
        _forking.discard(other)
        _depths.pop(other, None)
    _changed.notify_all()
    _changed.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
