"""What ranking and judging need of a trained model. Importing the model itself would load torch."""

from collections.abc import Container, Sequence
from typing import Protocol

import numpy as np

from zsar.zero_shot.scoring.motion.links import Trust


class GraphModel(Protocol):
    """A trained model, bound to one graph. Labels are given as the graph's node numbers."""

    @property
    def seen_actions(self) -> Container[int]: ...

    @property
    def trust(self) -> Trust: ...

    def logits(self, scores: np.ndarray) -> np.ndarray: ...

    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...

    def rerank(self, name_logits: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...

    def inform(self, applies: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...
