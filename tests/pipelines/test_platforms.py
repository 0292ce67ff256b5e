"""Machines that are simulated here: Windows, and GPUs."""

import csv
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from processes import finish, start
from zsar import skeleton

# A driver that answers and a torch that sees the GPU, but has nothing to run on it.
UNUSABLE_GPU = """
import ctypes, sys, types, torch
real = ctypes.CDLL
driver = types.SimpleNamespace(cuInit=lambda flags: 0)
ctypes.CDLL = lambda name, *a, **k: driver if name == "libcuda.so.1" else real(name, *a, **k)
torch.cuda.is_available = lambda: True
def no_kernels(): raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
torch.cuda._lazy_init = no_kernels
from pipelines.main import run
print([run([*sys.argv[1:], "--device", device]) for device in ("auto", "cuda")])
"""


@pytest.fixture
def prediction(request, tmp_path):
    np.save(clip := tmp_path / "clip.npy", np.random.default_rng(0).normal(size=(9, 20, 3)))
    return ["skeleton", "predict", request.config.rootpath / "tests/formats/v1/agcn", clip]


def test_redirected_output_is_utf8_whatever_the_code_page(dataset, tmp_path):
    still = shutil.copy(dataset / "TalkingInCar" / "0.jpg", tmp_path / "跳舞 é.jpg")
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    command = ["classify", still, "--labels", "cycling, swimming"]
    table, rows = (
        finish(process)[0] for process in [start(*command, **options), start(*command, "--format", "csv", **options)]
    )
    assert "───" in table and next(csv.DictReader(rows.splitlines()))["video"] == str(still)


def test_wildcards_that_the_shell_left_are_expanded(cli, dataset, prediction, tmp_path):
    shutil.copytree(dataset / "TalkingInCar", folder := tmp_path / "[2024]")
    assert len(cli("classify", folder / "?0.jpg", "--labels", "a, b", "--format", "json").json) == 3
    assert "*.mp4: No such file" in cli("classify", folder / "*.mp4", "--labels", "a, b", status=1).err
    assert len(cli(*prediction[:-1], tmp_path / "*.npy", "--format", "json").json) == 1


@pytest.mark.slow
def test_a_gpu_without_kernels_is_passed_over_with_the_reason(cli, prediction):
    cli(*prediction)  # so that compiling is not announced below
    done = subprocess.run([sys.executable, "-c", UNUSABLE_GPU, *prediction], capture_output=True, text=True)
    automatic, demanded = done.stderr.splitlines()
    assert done.stdout.endswith("[0, 2]\n") and "Using the CPU" in automatic
    assert "no kernel image" in automatic and "no kernel image" in demanded


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")]
)
def test_running_out_of_gpu_memory_gives_one_line(cli, prediction, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(torch.nn.Linear, "forward", fail)
    _, _, model, clip = prediction
    drawing = cli("skeleton", "draw", model, clip, "--out", clip.with_suffix(".png"), status=1)
    assert drawing.err == "error: the GPU ran out of memory; free some, or use --device cpu\n"


def test_networks_run_without_tf32_and_repeatably_and_the_callers_settings_return(tmp_path, monkeypatch):
    def settings():
        cudnn = torch.backends.cudnn
        return cudnn.allow_tf32, cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()

    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    clips, during = np.random.default_rng(0).normal(size=(2, 9, 17, 2)), set()
    with torch.nn.modules.module.register_module_forward_hook(lambda *arguments: during.add(settings())):
        skeleton.train(
            zip(clips, "ab", strict=True), tmp_path, layout="coco17", recipe=skeleton.Recipe("pbgcn", epochs=1)
        )
        skeleton.predict(skeleton.SkeletonModel.load(tmp_path), clips[0])
    assert during == {(False, False, True, True)} and settings() == (True, True, False, False)
