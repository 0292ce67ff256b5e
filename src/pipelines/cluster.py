"""Spreading extraction over a Ray cluster."""

import logging
import os
import re
import socket
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

from video.decoder import VideoError
from zsar.presets import Preset
from zsar.zero_shot.extraction import Scored, Spread, score_videos
from zsar_base.errors import ZsarError, first_line

_VIDEOS_PER_TASK = 8
_TASKS_PER_CORE = 2
_RETRIES = 10
_CONNECT_SECONDS = 10


@contextmanager
def ray_cluster(address: str) -> Iterator[Spread]:
    """Yields the `spread` for `zsar.extract`. The address "local" starts a cluster on this machine."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # On every system, this switch keeps Ray to the loopback address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError as error:
        raise ZsarError('--ray needs the extra "ray": run `pip install ".[ray]"` in the zsar folder') from error
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        # Ray puts this folder first on its workers' import path, where a user's video.py would shadow ours.
        with chdir(empty):
            _connect(ray, address)
        try:
            with redirect_stdout(sys.stderr):  # where Ray announces a lost worker
                yield partial(_spread, ray)
        finally:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    try:
        if head := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
            # Ray itself would keep trying for many minutes.
            socket.create_connection((head[1], int(head[2])), _CONNECT_SECONDS).close()
        with redirect_stdout(sys.stderr):
            own = {"include_dashboard": False} if address == "local" else {}
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise ZsarError(f"cannot reach Ray at {address}: {first_line(error)}") from error


def _spread(ray: Any, preset: Preset, videos: Sequence[str]) -> Iterator[Scored | VideoError]:
    """Ray reruns the task of a worker that dies. Only this process writes results, so none is written twice."""
    resources = ray.cluster_resources()
    share = {"num_gpus": 0.25} if resources.get("GPU") and preset.device != "cpu" else {}
    task = ray.remote(_score_on_one_core).options(
        num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD", **share
    )
    batches = deque(videos[start : start + _VIDEOS_PER_TASK] for start in range(0, len(videos), _VIDEOS_PER_TASK))
    running: deque[tuple[Sequence[str], Any]] = deque()
    while batches or running:
        while batches and len(running) < _TASKS_PER_CORE * resources.get("CPU", 1):
            batch = batches.popleft()
            running.append((batch, task.remote(preset, [str(Path(video).absolute()) for video in batch], Path.cwd())))
        batch, promise = running.popleft()
        try:
            outcomes = ray.get(promise)
        except ray.exceptions.RayError as error:
            raise ZsarError(f"a Ray worker failed: {first_line(getattr(error, 'cause', error))}") from error
        for video, outcome in zip(batch, outcomes, strict=True):
            yield VideoError(video, outcome.cause) if isinstance(outcome, VideoError) else outcome


def _score_on_one_core(preset: Preset, videos: Sequence[str], folder: Path) -> list[Scored | VideoError]:
    with suppress(OSError):  # a scorer's folder may be relative to where the command runs
        os.chdir(folder)
    os.environ["ZSAR_THREADS"] = "1"
    return list(score_videos(preset, videos))
