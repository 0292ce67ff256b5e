"""Running a network: compiled for ONNX Runtime on the CPU, or in half precision on CUDA."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from video.runtime import Runtime
from zsar_base import progress
from zsar_base.devices import Device, computing, uses_cuda
from zsar_base.files import checksum, home, replacing
from zsar_base.locks import locked

if TYPE_CHECKING:
    import onnxruntime
    import torch

Precision = Literal["int8", "float32"]
Run = Callable[[np.ndarray], np.ndarray]

# Raise this when a video would give other numbers, so that cached networks and features are not reused.
_NUMERICS_VERSION = 3
_CUDA_BATCH = 8
_CUDA_ARITHMETIC = {"int8": "cuda-float16", "float32": "cuda-float32"}

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Backend(NamedTuple):
    """How and where networks run, and what keeps them loaded."""

    precision: Precision
    device: Device
    runtime: Runtime


class Network:
    """Maps a batch to float32 rows, each independent of the others in the batch. It is loaded on first use."""

    def __init__(
        self,
        identity: str,
        build: Callable[[], "torch.nn.Module"],
        example: np.ndarray,
        backend: Backend,
        *,
        any_size: bool = False,
    ) -> None:
        self._build = build
        self._example = example
        self._any_size = any_size
        self._backend = backend
        self._on_cuda = uses_cuda(backend.device)
        arithmetic = _CUDA_ARITHMETIC[backend.precision] if self._on_cuda else backend.precision
        self.identity = f"{identity}-{arithmetic}-{_NUMERICS_VERSION}"

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        load = self._cuda_runner if self._on_cuda else self._onnx_runner
        return self._backend.runtime.once(self.identity, load)(batch)

    def _cuda_runner(self) -> Run:
        batch_size = 1 if self._any_size else _CUDA_BATCH  # pictures of different sizes come one at a time
        return torch_runner(self._build(), "cuda", half=self._backend.precision == "int8", batch_size=batch_size)

    def _onnx_runner(self) -> Run:
        path = home() / "models" / f"{self.identity}.onnx"
        with locked(path, "compiling a network"):
            if not _is_intact(path):
                self._compile(path)
            session = onnx_session(path)

        def run_one(item: np.ndarray) -> np.ndarray:
            return session.run(None, {"input": item[None]})[0][0]

        return lambda batch: np.stack(list(self._backend.runtime.network_threads.map(run_one, batch)))

    def _compile(self, path: Path) -> None:
        with progress.step("Compiling a network for this CPU (once)"), replacing(path) as draft:
            from video.encoders.compiler import compile_network

            int8 = self._backend.precision == "int8"
            compile_network(self._build, self._example, draft, int8=int8, any_size=self._any_size)
        with replacing(_checksum_file(path)) as draft:
            draft.write_text(checksum(path))


def onnx_session(path: Path) -> "onnxruntime.InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Int8 scales are chosen per call, so each item gets its own call. The cores then take an item each.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    onnxruntime.disable_telemetry_events()  # Windows has a second channel
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _checksum_file(network: Path) -> Path:
    return network.with_name(f"{network.name}.checksum")


def _is_intact(network: Path) -> bool:
    """ONNX has no checksum of its own, and damaged weights would give wrong scores."""
    try:
        return _checksum_file(network).read_bytes() == checksum(network).encode()
    except FileNotFoundError:
        return False


@computing()
def torch_runner(module: "torch.nn.Module", device: str, *, half: bool, batch_size: int = _CUDA_BATCH) -> Run:
    import torch

    module = module.eval().to(device)
    turn = threading.Lock()

    def run_full_batch(items: np.ndarray) -> np.ndarray:
        # Kernels are chosen by shape and round differently, so every batch has the same shape.
        padded = np.resize(items, (batch_size, *items.shape[1:]))
        with turn, computing(), torch.inference_mode(), torch.autocast(device, torch.float16, enabled=half):
            return module(torch.from_numpy(padded).to(device))[: len(items)].float().cpu().numpy()

    return lambda batch: np.concatenate(
        [run_full_batch(batch[start : start + batch_size]) for start in range(0, len(batch), batch_size)]
    )
