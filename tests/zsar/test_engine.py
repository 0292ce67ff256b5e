import gc
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import threadpoolctl

import zsar

LABELS = "cycling, talking"

FORK_DURING_FIRST_CALL = """
import os, signal, sys, threading, time, zsar
first = threading.Thread(target=lambda: zsar.classify(sys.argv[1], "cycling, a label for the parent"))
first.start()
children = []
while first.is_alive() and len(children) < 4:
    time.sleep(0.15)
    if not (child := os.fork()):
        signal.alarm(100)
        os._exit(zsar.classify(sys.argv[1], "cycling, swimming")[0].predictions[0].label != "cycling")
    children.append(child)
assert children and [os.waitpid(child, 0)[1] for child in children] == [0] * len(children)
"""


def noise(seed):
    return np.random.default_rng(seed).integers(0, 255, (32, 32, 3), np.uint8)


@pytest.mark.slow
def test_a_hundred_calls_load_each_network_once_and_memory_stays_level(monkeypatch):
    import onnxruntime

    loaded, real = [], onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda path, *a, **k: loaded.append(path) or real(path, *a, **k)
    )
    megabytes = []
    gc.disable()
    try:
        with zsar.Engine() as engine:
            for number in range(100):
                zsar.classify(noise(number), f"{LABELS}, label {number // 25}", effort="fastest", engine=engine)
                megabytes.append(psutil.Process().memory_info().rss / 1e6)
    finally:
        gc.enable()
    assert len(loaded) == len(set(loaded)) == 2 and max(megabytes[90:]) - max(megabytes[:10]) < 50


def test_calls_from_four_threads_agree_and_leave_the_hosts_blas_threads():
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        with ThreadPoolExecutor(4) as threads:
            results = list(threads.map(lambda n: zsar.classify(noise(n % 2), LABELS, effort="fastest"), range(8)))
        assert all(library in threadpoolctl.threadpool_info() for library in before)
    assert results == results[:2] * 4


@pytest.mark.slow
def test_a_fork_during_another_threads_first_call_does_not_hang_the_child(footage, tmp_path):
    clip = shutil.copy(footage / "bikes.mp4", tmp_path)
    subprocess.run([sys.executable, "-W", "ignore", "-c", FORK_DURING_FIRST_CALL, clip], check=True, timeout=120)


def test_a_closed_engine_works_again():
    with zsar.Engine(threads=1) as engine:
        before = zsar.classify(noise(100), LABELS, engine=engine)
    assert zsar.classify(noise(100), LABELS, engine=engine) == before
