"""What the feature cache needs of a model."""

from typing import Protocol

import numpy as np

from video.framing import Framing
from video.sampling import Sampling
from zsar_base.errors import UsageError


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


def encoded(encoder: Encoder, views: np.ndarray) -> np.ndarray:
    """`encode`, checked, since it may be a user's own."""
    features = np.asarray(encoder.encode(views), np.float32)
    if features.ndim != 2 or len(features) != len(views) or not np.isfinite(features).all():
        raise UsageError(f"{encoder.name}: encode must give finite [{len(views)}, D], not {features.shape}")
    return features
