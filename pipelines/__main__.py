"""The `zsar` process: Ctrl-C and the standard streams. It imports little, so that both are ready at once."""

import gc
import os
import signal
import sys
from types import FrameType

_INTERRUPTED = 130
# Importing torch makes objects that live on, and at Python's usual 10 a quarter of that import is full collections.
_YOUNG_COLLECTIONS_PER_FULL_ONE = 200


def main() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a script's background job
        signal.signal(signal.SIGINT, _interrupt)
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_PER_FULL_ONE)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for stream in (sys.stdout, sys.stderr):
        # Redirected, Windows would write its local code page, which cannot hold every file name.
        encoding = stream.encoding if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = _run()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    signal.signal(signal.SIGINT, _exit_interrupted)
    if status == _INTERRUPTED:
        _exit_interrupted()
    gc.freeze()  # spares a last search of all those objects
    sys.exit(status)


def _run() -> int:
    from zsar_base.errors import InternalError, describe_fault

    try:
        from pipelines.main import run
    except Exception as error:
        if os.environ.get("ZSAR_DEBUG"):
            raise
        is_clash = isinstance(error, ImportError) and error.name == "zsar"
        print(f"error: {error if is_clash else InternalError.of(describe_fault(error))}", file=sys.stderr)
        return 1
    return run(sys.argv[1:])


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Unwinds, so that drafts are removed. An import would swallow the exception or disguise it, so there we exit."""
    sys.unraisablehook = _exit_interrupted  # in case it lands in a destructor
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            _exit_interrupted()
        frame = frame.f_back
    raise KeyboardInterrupt


def _exit_interrupted(*cause: object) -> None:
    show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
    advice = (
        b"" if sys.argv[1:2] == ["watch"] else b" Scored videos are kept, and a `train` command resumes when repeated."
    )
    os.write(2, show_cursor + b"Interrupted." + advice + b"\n")
    os._exit(_INTERRUPTED)  # without waiting for threads in the middle of a long video


if __name__ == "__main__":
    main()
