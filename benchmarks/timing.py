"""Timing whole processes."""

import os
import platform
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from zsar_base import files
from zsar_base.cache import FILE_NAME
from zsar_base.cores import usable_cores

ZSAR = str(Path(sys.executable).with_name("zsar"))
DEMO_CLIP = Path(sys.prefix, "demo", "bikes.mp4")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    output: str


def timed(*command, home=None, folder=None):
    environment = os.environ | ({"ZSAR_HOME": str(home)} if home else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=messages, env=environment, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0), messages.seek(0)
        if status:
            sys.exit(f"{command[:3]} failed:\n{messages.read()}")
        return Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def forget_videos(home):
    """Empty a home's cache of all that came from videos. Names stay encoded."""
    with closing(sqlite3.connect(Path(home, FILE_NAME))) as database, database:
        database.execute("DELETE FROM entries WHERE kind NOT IN ('text', 'digest')")


@contextmanager
def scratch_home():
    """For this process: an empty home, but for the compiled networks."""
    with tempfile.TemporaryDirectory() as folder:
        (models := files.home() / "models").mkdir(exist_ok=True)
        Path(folder, "models").symlink_to(models)
        with mock.patch.dict(os.environ, ZSAR_HOME=folder):
            yield Path(folder)


def machine():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = match[1] if (match := re.search(r"model name\s*: (.*)", info)) else platform.processor()
    return f"{name}, {usable_cores()} cores, {'with' if 'vnni' in info else 'without'} VNNI"
