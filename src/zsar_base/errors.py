"""Failures that the user can act on. Their messages are one line, naming the input and the cause."""


class ZsarError(Exception):
    """An input or a service failed."""


class UsageError(ZsarError):
    """The request itself is wrong, whatever the files hold."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit in a one-line message."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]
