"""What the feature cache needs of a model."""

from typing import Protocol

import numpy as np

from video.framing import Framing
from video.sampling import Sampling


class Encoder(Protocol):
    """The half of a scorer that sees frames. `zsar.Scorer` describes the members."""

    name: str
    digest: str
    framing: Framing
    sampling: Sampling = Sampling()
    marks_empty_views: bool = False

    @property
    def identity(self) -> str:
        """What cached features are kept under. It must change whenever `encode` would give other numbers."""
        return f"{self.name}|{self.digest}"

    def encode(self, views: np.ndarray) -> np.ndarray:
        """uint8 RGB views [n, frames, height, width, 3] to features [n, D]. Several threads may call it at once."""
        ...
