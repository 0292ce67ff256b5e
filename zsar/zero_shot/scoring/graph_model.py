"""What ranking and judging need of a trained model. Importing the model itself would load torch."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from zsar.zero_shot.scoring.motion.links import Trust


class GraphModel(Protocol):
    """A trained model, bound to one graph. Labels are given as the graph's node numbers."""

    @property
    def seen_actions(self) -> Collection[int]: ...

    @property
    def class_means(self) -> np.ndarray | None:
        """The mean frame of each of the `seen_actions`, [classes, D], if the scorer has a text space."""

    @property
    def trust(self) -> Trust: ...

    def logits(self, scores: np.ndarray) -> np.ndarray: ...

    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...

    def rerank(self, name_logits: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...

    def inform(self, applies: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray: ...
