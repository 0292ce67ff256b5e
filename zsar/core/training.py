"""The one training loop: seeded, and resumable at each epoch with the result of an unbroken run."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from zsar.core import checkpoint
from zsar.core.schedule import Schedule
from zsar_base import progress
from zsar_base.archive import Format
from zsar_base.devices import Device, computing, uses_cuda
from zsar_base.errors import ZsarError

# The mean loss of the examples with these indices. Any randomness comes from torch's global generator.
BatchLoss = Callable[[Tensor], Tensor]

_PROGRESS = Format("training state", 1)
_SAVE_EVERY_SECONDS = 5


@contextmanager
def seeded(*seeds: int | str) -> Iterator[None]:
    """Seed torch for a block, and leave the caller's own random state as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)):
        torch.manual_seed(int.from_bytes(hashlib.sha256(repr(seeds).encode()).digest()[:7]))
        yield


def torch_device(device: Device = "auto") -> torch.device:
    return torch.device("cuda" if uses_cuda(device) else "cpu")


@computing()
def fit(
    model: nn.Module,
    batch_loss: BatchLoss,
    examples: int,
    schedule: Schedule,
    *,
    seed: int,
    state_file: Path | None = None,
    description: str = "Training",
) -> list[float]:
    """Train `model` in place, leave it in evaluation mode, and return each epoch's mean loss.

    `state_file` must be unique to the data, model and schedule; training resumes from it if it exists.
    """
    optimiser = _optimiser(model, schedule)
    losses = _resume(state_file, model, optimiser) if state_file and state_file.exists() else []
    # Nearly equal batches: a last batch of one or two would jolt the weights and batch statistics.
    batches = math.ceil(examples / schedule.batch_size)
    device = next(model.parameters()).device.type
    is_mixed = schedule.bfloat16 and _computes_in_bfloat16(device)
    saved_at = time.monotonic()
    model.train()
    with progress.step(description, schedule.epochs * batches) as advance:
        advance(len(losses) * batches)
        for epoch in range(len(losses), schedule.epochs):
            total = 0.0
            with seeded(seed, epoch):
                for number, indices in enumerate(torch.randperm(examples).tensor_split(batches)):
                    for group in optimiser.param_groups:
                        group["lr"] = schedule.rate_at(epoch + number / batches)
                    optimiser.zero_grad()
                    for piece in indices.tensor_split(math.ceil(len(indices) / (schedule.piece_size or examples))):
                        with torch.autocast(device, torch.bfloat16, enabled=is_mixed):
                            loss = batch_loss(piece)
                        (loss * (len(piece) / len(indices))).backward()
                        total += loss.item() * len(piece)
                    optimiser.step()
                    advance(1)
            if not math.isfinite(total):
                raise ZsarError(f"training diverged in epoch {epoch + 1}; check the scale of the inputs")
            losses.append(total / examples)
            if state_file and (epoch == 0 or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS):
                _save(state_file, model, optimiser, losses)
                saved_at = time.monotonic()
    model.eval()
    return losses


def _computes_in_bfloat16(device: str) -> bool:
    """Elsewhere it is emulated, and slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _optimiser(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    rate, decay = schedule.learning_rate, schedule.weight_decay
    if schedule.optimiser == "nesterov":
        return torch.optim.SGD(model.parameters(), rate, momentum=0.9, nesterov=True, weight_decay=decay)
    kind = torch.optim.AdamW if schedule.optimiser == "adamw" else torch.optim.Adam
    return kind(model.parameters(), rate, weight_decay=decay, fused=True)


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, losses: list[float]) -> None:
    moments = {
        f"{index}.{name}": value
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    arrays = checkpoint.to_arrays("weights", model.state_dict()) | checkpoint.to_arrays("moments", moments)
    _PROGRESS.write(path, {"losses": losses}, arrays)


def _resume(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
    header, arrays = _PROGRESS.read(path)
    model.load_state_dict(checkpoint.to_state("weights", arrays))
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, value in checkpoint.to_state("moments", arrays).items():
        index, name = key.split(".")
        state[int(index)][name] = value
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return header["losses"]
