"""Long steps announce themselves here. Nothing is shown unless a caller installs a display."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

_displays: list[Display] = [lambda description, total: nullcontext(lambda amount: None)]


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


def step(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A step of `total` units, or of unknown length. Yields the function that advances it."""
    return _displays[-1](description, total)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with step(description, total) as advance:
        for item in items:
            yield item
            advance(1)
