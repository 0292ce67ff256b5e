"""Failures that the user can act on. Their messages are one line, naming the input and the cause."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# What a parser gets from a file. Python's complaint about one of these is about the file's contents.
_PARSED_TYPES = (dict, list, tuple, str, bytes, int, float, type(None))
_BAD_CALL = re.compile(r"unexpected keyword|invalid keyword|\(\) (missing|takes|got)|incompatible function arguments")


class ZsarError(Exception):
    """An input or a service failed."""


class UsageError(ZsarError):
    """The request itself is wrong, whatever the files hold."""


class InternalError(ZsarError):
    """zsar or a library failed, and no input is to blame. It stops a batch."""

    @classmethod
    def of(cls, fault: str) -> "InternalError":
        return cls(
            f"a fault in zsar or a library, not in your files: {fault}; "
            "`make install` restores the tested versions, and ZSAR_DEBUG=1 shows the traceback"
        )


@contextmanager
def parsing(file: object, problem: str) -> Iterator[None]:
    """Report whatever a parser raises as "FILE: PROBLEM (cause)", unless the program itself is at fault."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ZsarError) or is_program_fault(error):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise ZsarError(f"{file}: {problem} ({cause})") from error


def is_program_fault(error: BaseException) -> bool:
    """Whether an error, or its cause, comes from mismatched code or a lack of memory, and so from no file."""
    if isinstance(error, AttributeError):
        return error.name is None or not isinstance(error.obj, _PARSED_TYPES)
    if isinstance(error, TypeError):
        return _BAD_CALL.search(str(error)) is not None
    if isinstance(error, ImportError | NameError | MemoryError):
        return True
    return error.__cause__ is not None and is_program_fault(error.__cause__)


def describe_fault(error: BaseException) -> str:
    """An unexpected error on one line, with the place that raised it."""
    description = f"{type(error).__name__}: {first_line(error)}"
    frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return description
    file = Path(frames[-1].filename)
    return f"{description} ({file.parent.name}/{file.name}, line {frames[-1].lineno})"


def check_choice(what: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


def check_at_least(least: int, **values: int | None) -> None:
    """None stands for a default, and passes."""
    for name, value in values.items():
        if value is not None and value < least:
            raise UsageError(f"{name} must be at least {least}")


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit in a one-line message."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]
