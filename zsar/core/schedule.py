"""How a network is trained: its optimiser, batches and learning rates."""

import math
from dataclasses import dataclass
from typing import Literal

from zsar_base.errors import UsageError

_WARM_UP_SHARE = 0.1
_STARTING_RATE_SHARE = 0.04


@dataclass(frozen=True)
class Schedule:
    optimiser: Literal["adam", "adamw", "nesterov"]
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    # The rate is multiplied by `step_factor` from each of these epochs on...
    steps: tuple[int, ...] = ()
    step_factor: float = 0.1
    # ...or, with this, rises over the first tenth of training and falls along a cosine.
    cosine: bool = False
    # Mixed precision, on hardware that computes in it.
    bfloat16: bool = False
    # A larger batch goes through the network in pieces of at most this many examples, whose gradients add up.
    piece_size: int | None = None

    def __post_init__(self) -> None:
        if self.epochs < 1 or self.batch_size < 1:
            raise UsageError("epochs and batch size must be at least 1")

    def rate_at(self, epoch: float) -> float:
        if not self.cosine:
            return self.learning_rate * self.step_factor ** sum(epoch >= step for step in self.steps)
        done = epoch / self.epochs
        if done < _WARM_UP_SHARE:
            return self.learning_rate * (_STARTING_RATE_SHARE + (1 - _STARTING_RATE_SHARE) * done / _WARM_UP_SHARE)
        return self.learning_rate * (1 + math.cos(math.pi * (done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2
