"""The `zsar` command as a real process."""

import subprocess
import sys
import time
from pathlib import Path

ZSAR = Path(sys.executable).with_name("zsar")


def start(*arguments, prefix=(), **options):
    command = [*prefix, ZSAR, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options)


def finish(process, status=0):
    """Its output, and its messages other than progress."""
    out, err = process.communicate(timeout=300)
    assert process.returncode == status and "Traceback" not in err, err
    return out, [line for line in err.splitlines() if not line.endswith(("...", "%"))]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
