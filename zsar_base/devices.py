"""Whether networks run on the CPU or on CUDA, and how they compute there."""

import ctypes
import logging
import os
import re
import sys
import threading
import typing
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Literal

from zsar_base.cores import usable_cores
from zsar_base.errors import UsageError, ZsarError, check_choice, first_line

Device = Literal["auto", "cpu", "cuda"]

log = logging.getLogger("zsar")


def uses_cuda(device: Device) -> bool:
    check_choice("device", device, typing.get_args(Device))
    if device == "cpu":
        return False
    if device == "auto":
        return _has_usable_gpu()
    if not _has_gpu():
        raise UsageError("the device is cuda, but torch finds no CUDA device")
    if problem := _why_gpu_fails():
        raise UsageError(f"the device is cuda, but {problem}")
    return True


@contextmanager
def computing() -> Iterator[None]:
    """Surround all work with torch: results are repeatable, float32 is exact, and a lack of memory is explained."""
    import torch

    try:
        with _exact_arithmetic:
            yield
    except RuntimeError as error:
        # cuBLAS, cuDNN and the CPU's allocator each have their own words for it.
        if re.search("CUDA error: out of memory|_ALLOC_FAILED", str(error)) or isinstance(
            error, torch.OutOfMemoryError
        ):
            raise ZsarError("the GPU ran out of memory; free some, or use --device cpu") from error
        if "DefaultCPUAllocator" in str(error):
            raise MemoryError from error
        raise


class _ExactArithmetic:
    """torch's switches are process-wide, so the first thread in sets them and the last one out restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._set_switches()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    def _set_switches(self) -> None:
        import torch

        cudnn = torch.backends.cudnn
        # By default cuDNN rounds float32 to TF32's ten bits.
        self._undo.callback(setattr, cudnn, "allow_tf32", cudnn.conv.fp32_precision == "tf32")  # type: ignore[attr-defined]
        cudnn.allow_tf32 = False
        switches = [
            (cudnn, "benchmark", False),
            (cudnn, "deterministic", True),
            (torch.utils.deterministic, "fill_uninitialized_memory", False),  # a debugging aid, which costs time
        ]
        for module, name, value in switches:
            self._undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, value)
        self._undo.callback(torch.set_num_threads, threads := torch.get_num_threads())
        torch.set_num_threads(min(threads, usable_cores()))
        mode = torch.get_deterministic_debug_mode()
        self._undo.callback(torch.set_deterministic_debug_mode, mode)
        torch.set_deterministic_debug_mode(mode or "warn")


_exact_arithmetic = _ExactArithmetic()


@cache
def _has_usable_gpu() -> bool:
    if not _has_gpu():
        return False
    if problem := _why_gpu_fails():
        log.warning("Using the CPU, since %s.", problem)
    return not problem


def _has_gpu() -> bool:
    try:  # importing torch takes seconds, so ask the driver first
        if ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0):
            return False
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


@cache
def _why_gpu_fails() -> str | None:
    """torch calls a GPU available even if it has no kernels for it. Only running some shows that."""
    import torch

    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is repeatable only if this precedes its use
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own account of it takes many lines
            ones = torch.ones(1, 1, 2, 2, device="cuda")
            torch.nn.functional.conv2d(ones @ ones, ones).cpu()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot use this GPU ({first_line(error)})"
    return None
