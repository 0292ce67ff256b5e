"""Whether networks run on the CPU or on CUDA."""

import ctypes
import sys
import typing
from functools import cache
from typing import Literal

from zsar_base.errors import UsageError, check_choice

Device = Literal["auto", "cpu", "cuda"]


def uses_cuda(device: Device) -> bool:
    check_choice("device", device, typing.get_args(Device))
    if device == "cuda" and not _cuda_is_available():
        raise UsageError("the device is cuda, but torch finds no CUDA device")
    return device != "cpu" and _cuda_is_available()


@cache
def _cuda_is_available() -> bool:
    try:  # importing torch takes seconds, so ask the driver first
        if ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0):
            return False
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
