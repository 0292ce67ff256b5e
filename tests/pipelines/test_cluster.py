import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time

import numpy as np
import psutil
import pytest
from ray.cluster_utils import Cluster

import zsar


@pytest.fixture
def cluster(request, own_home, tmp_path_factory, monkeypatch):
    """Two nodes on loopback, with a home of their own, as on other machines."""
    (remote := tmp_path_factory.mktemp("remote")).joinpath("models").symlink_to(own_home / "models")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with monkeypatch.context() as patch:
        patch.setenv("ZSAR_HOME", str(remote))
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
        nodes = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        nodes.add_node(**node, **getattr(request, "param", {}))
    nodes.cache = remote / "cache-v1.sqlite-wal"
    yield nodes
    nodes.shutdown()


def busy_workers(cluster):
    raylets = [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in cluster.list_all_nodes()]
    return [
        child for raylet in raylets for child in raylet.children() if "_score_on_one_core" in " ".join(child.cmdline())
    ]


@pytest.mark.slow
def test_two_nodes_give_the_local_features_though_a_worker_is_killed(cli, cluster, dataset, tmp_path):
    for copy in "abc":
        shutil.copytree(dataset, tmp_path / "videos" / copy)
        for still in (tmp_path / "videos" / copy).rglob("*.jpg"):  # the same picture, but new to the cache
            still.write_bytes(still.read_bytes() + copy.encode())
    (tmp_path / "videos" / "bad.mp4").touch()
    (graph := zsar.build_graph("cycling, talking", conceptnet="none")).save(tmp_path / "graph")
    zsar.extract(dataset, graph=graph, out=tmp_path / "local")
    killed = []

    def kill_one_mid_run():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not killed:
            if (
                len(workers := busy_workers(cluster)) == 2
                and cluster.cache.exists()
                and cluster.cache.stat().st_size > 100_000
            ):
                os.kill(workers[0].pid, signal.SIGKILL)
                killed.append(workers[0].pid)
            time.sleep(0.1)

    (killer := threading.Thread(target=kill_one_mid_run)).start()
    command = [
        "extract",
        tmp_path / "videos",
        "--graph",
        tmp_path / "graph",
        "--out",
        tmp_path / "spread",
        "--format",
        "json",
    ]
    summary = json.loads(cli(*command, "--ray", cluster.address, status=1).out)
    killer.join()
    assert killed and (summary["scored"], summary["cached"], len(summary["failed"])) == (48, 0, 1)
    matrices = list((tmp_path / "spread").rglob("*.npz"))
    assert len(matrices) == 48
    for path in matrices:
        np.testing.assert_array_equal(
            np.load(path)["scores"], np.load(tmp_path / "local" / path.parent.name / path.name)["scores"]
        )
    assert cli(*command, status=1).json["cached"] == 48


@pytest.mark.parametrize("cluster", [{"num_gpus": 1}], indirect=True)
@pytest.mark.slow
def test_a_gpu_on_one_node_leaves_no_other_idle(cli, cluster, dataset):
    worked_on = set()

    def watch():
        while not done.wait(0.02):
            with contextlib.suppress(psutil.Error):
                worked_on.update(worker.ppid() for worker in busy_workers(cluster))

    done = threading.Event()
    (watcher := threading.Thread(target=watch)).start()
    try:
        assert cli("extract", dataset, "--ray", cluster.address, "--format", "json").json["scored"] == 16
    finally:
        done.set()
        watcher.join()
    assert len(worked_on) == 2


@pytest.mark.slow
def test_a_local_cluster_starts_and_an_absent_one_is_reported(cli, own_home, dataset, tmp_path, monkeypatch):
    (tmp_path / "video.py").write_text("raise SystemExit('a script of the user, not our package')")
    monkeypatch.chdir(tmp_path)
    assert cli("extract", dataset / "TalkingInCar", "--ray", "local", "--format", "json").json["scored"] == 4
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert (
            "cannot reach Ray" in cli("extract", dataset, "--ray", f"127.0.0.1:{unused.getsockname()[1]}", status=1).err
        )


def test_a_missing_extra_is_named(cli, dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert '".[ray]"' in cli("extract", dataset, "--ray", "local", status=1).err
