"""Failures that the user can act on. Their messages are one line, naming the input and the cause."""


class ZsarError(Exception):
    """An input or a service failed."""


class UsageError(ZsarError):
    """The request itself is wrong, whatever the files hold."""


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
