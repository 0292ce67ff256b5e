"""Spreading extraction and evaluation over a Ray cluster."""

import dataclasses
import logging
import os
import re
import socket
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from video.errors import VideoError
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.zero_shot.extraction import VideoFeatures, score_videos
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.spreading import Result, Spread
from zsar_base.devices import Device
from zsar_base.errors import ZsarError, first_line

_VIDEOS_PER_TASK = 8
_GPU_SHARE = 0.25
# For each task that can run: how many are given to its machine, and how many results may wait for a slower one.
_QUEUED_PER_TASK = 2
_BACKLOG_PER_TASK = 16
_RETRIES = 10
_CONNECT_SECONDS = 10

# A worker runs many tasks, and keeps its networks between them.
_one_core_engine = Engine(threads=1)


@contextmanager
def ray_cluster(address: str) -> Iterator[Spread]:
    """Yields the `spread` for `zsar.extract` and `zsar.evaluate`. The address "local" starts a cluster here."""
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
                yield _Cluster(ray)
        finally:
            ray.shutdown()


@dataclass(frozen=True)
class _Cluster:
    ray: Any

    def score(self, preset: Preset, videos: Sequence[str]) -> Iterator[VideoFeatures | VideoError]:
        return _spread(self.ray, preset, videos)

    def call(
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], device: Device
    ) -> Iterator[tuple[int, Result]]:
        """If any machine has a GPU, only those that do are used, since training is far faster there."""
        has_gpu = any(node.device != "cpu" for node in _nodes(self.ray, device))
        task = self.ray.remote(_call_on_one_core).options(
            num_cpus=1, num_gpus=_GPU_SHARE * has_gpu, max_retries=_RETRIES
        )
        shared = self.ray.put(function)  # it may hold a whole data set, so each machine gets it once
        running = {task.remote(Path.cwd(), shared, *arguments): number for number, arguments in enumerate(calls)}
        while running:
            (finished,), _ = self.ray.wait(list(running))
            yield running.pop(finished), _result(self.ray, finished)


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


@dataclass(frozen=True)
class _Machine:
    """A machine of the cluster, and how it is to score."""

    id: str
    device: Device
    tasks_at_once: int


def _nodes(ray: Any, device: Device) -> list[_Machine]:
    """Machines with a GPU use it, and the rest their CPUs."""
    nodes = []
    for node in (node for node in ray.nodes() if node["Alive"]):
        cores, gpus = (node["Resources"].get(kind, 0) for kind in ("CPU", "GPU"))
        if gpus and cores and device != "cpu":
            nodes.append(_Machine(node["NodeID"], "auto", int(min(cores, gpus / _GPU_SHARE))))
        elif cores and device != "cuda":
            nodes.append(_Machine(node["NodeID"], "cpu", int(cores)))
    if not nodes:
        raise ZsarError(f"no machine of the Ray cluster offers {'a GPU' if device == 'cuda' else 'a CPU'}")
    return nodes


def _spread(ray: Any, preset: Preset, videos: Sequence[str]) -> Iterator[VideoFeatures | VideoError]:
    """Ray reruns the task of a worker that dies. Only this process writes results, so none is written twice."""
    waiting = deque(videos[start : start + _VIDEOS_PER_TASK] for start in range(0, len(videos), _VIDEOS_PER_TASK))
    started: deque[tuple[Sequence[str], Any]] = deque()  # in the order of the results
    running: dict[Any, _Machine] = {}
    while waiting or started:
        nodes, load = _nodes(ray, preset.device), Counter(running.values())
        backlog_limit = _BACKLOG_PER_TASK * sum(node.tasks_at_once for node in nodes)
        while waiting and len(started) < backlog_limit:
            node = min(nodes, key=lambda node: load[node] / node.tasks_at_once)
            if load[node] >= _QUEUED_PER_TASK * node.tasks_at_once:
                break
            batch = waiting.popleft()
            promise = _start(ray, node, preset, batch)
            started.append((batch, promise))
            running[promise] = node
            load[node] += 1
        (finished,), _ = ray.wait(list(running))
        del running[finished]
        while started and started[0][1] not in running:
            yield from _outcomes(ray, *started.popleft())


def _start(ray: Any, node: _Machine, preset: Preset, videos: Sequence[str]) -> Any:
    task = ray.remote(_score_on_one_core).options(
        num_cpus=1,
        num_gpus=0 if node.device == "cpu" else _GPU_SHARE,
        max_retries=_RETRIES,
        # Soft, so that another machine takes over from one that is lost.
        scheduling_strategy=ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node.id, soft=True),
    )
    paths = [str(Path(video).absolute()) for video in videos]
    return task.remote(dataclasses.replace(preset, device=node.device), paths, Path.cwd())


def _outcomes(ray: Any, videos: Sequence[str], promise: Any) -> Iterator[VideoFeatures | VideoError]:
    for video, outcome in zip(videos, _result(ray, promise), strict=True):
        yield VideoError(video, outcome.cause) if isinstance(outcome, VideoError) else outcome


def _result(ray: Any, promise: Any) -> Any:
    try:
        return ray.get(promise)
    except ray.exceptions.RayError as error:
        raise ZsarError(f"a Ray worker failed: {first_line(getattr(error, 'cause', error))}") from error


def _score_on_one_core(preset: Preset, videos: Sequence[str], folder: Path) -> list[VideoFeatures | VideoError]:
    return _call_on_one_core(folder, lambda: list(score_videos(Pipeline(preset, _one_core_engine), videos)))


def _call_on_one_core(folder: Path, function: Callable[..., Result], *arguments: Any) -> Result:
    with suppress(OSError):  # a scorer's folder may be relative to where the command runs
        os.chdir(folder)
    os.environ["ZSAR_THREADS"] = "1"
    return function(*arguments)
