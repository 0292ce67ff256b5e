"""Timing whole processes."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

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


def fresh_copy(path, folder):
    """The same videos under a new name, which the cache has never seen."""
    target = Path(tempfile.mkdtemp(dir=folder), Path(path).name)
    return Path((shutil.copytree if Path(path).is_dir() else shutil.copy)(path, target))


def machine():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = match[1] if (match := re.search(r"model name\s*: (.*)", info)) else platform.processor()
    return f"{name}, {usable_cores()} cores, {'with' if 'vnni' in info else 'without'} VNNI"
