"""Each network on CUDA beside the same machine's CPU. The weights are random, which changes no time.

Usage: gpu.py
"""

import time

import numpy as np
import torch
import transformers

from timing import machine
from video.encoders.modules import Normalise, Tower
from video.encoders.network import Backend, Network
from zsar import Engine, skeleton


def siglip():
    model = transformers.SiglipModel(transformers.SiglipConfig())
    return torch.nn.Sequential(Normalise([0.5] * 3, [0.5] * 3), Tower(model, model.get_image_features))


def seconds(run):
    run()
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def frames_per_second(device, at_once):
    frames = np.random.default_rng(0).integers(0, 255, (at_once, 224, 224, 3), np.uint8)
    network = Network("random-siglip", siglip, frames[0], Backend("int8", device, Engine()))
    return 20 * at_once / seconds(lambda: [network(frames) for _ in range(20)])


def clips_per_second(device, size, clips, epochs):
    pairs = list(zip(np.random.default_rng(0).normal(size=(clips, 60, 25, 3)), "ab" * (clips // 2), strict=True))
    recipe = skeleton.Recipe("agcn", size, epochs, streams=("joint",))
    return clips * epochs / seconds(lambda: skeleton.train(pairs, layout="ntu25", recipe=recipe, device=device))


if __name__ == "__main__":
    print(f"{machine()}; {torch.cuda.get_device_name()}")
    cases = {
        "SigLIP B/16, frames a second, 1 at once": lambda device: frames_per_second(device, 1),
        "SigLIP B/16, frames a second, 16 at once": lambda device: frames_per_second(device, 16),
        "Training AGCN, default size, clips a second": lambda device: clips_per_second(device, "default", 256, 20),
        "Training AGCN, paper size, clips a second": lambda device: clips_per_second(device, "paper", 64, 1),
    }
    for name, measure in cases.items():
        on_gpu, on_cpu = measure("cuda"), measure("cpu")
        print(f"{name}: {on_gpu:.0f}; CPU {on_cpu:.0f}, {on_gpu / on_cpu:.1f} times", flush=True)
    print(f"Most GPU memory in use: {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")
