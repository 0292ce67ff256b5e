"""X-CLIP: a few frames together become one unit vector, in a space shared with text."""

from typing import TYPE_CHECKING

import numpy as np

from video.blankness import is_blank, is_plain
from video.encoders.base import Encoder
from video.encoders.image_text import framing_of
from video.encoders.network import Backend, Network
from video.encoders.weights import ModelFiles
from video.lettering import without_lettering
from video.sampling import Sampling

if TYPE_CHECKING:
    import torch

_VIEW_SECONDS = 2.0


class VideoEncoder(Encoder):
    """Captions are painted out, and blank frames and title cards give way to their neighbours. A view of nothing else
    has the feature 0."""

    marks_empty_views = True

    def __init__(self, files: ModelFiles, backend: Backend) -> None:
        self._files = files
        self.name = files.name
        self.digest = files.digest()
        self.sampling = Sampling(frames=files.settings()["vision_config"].get("num_frames", 8), seconds=_VIEW_SECONDS)
        self.framing = framing_of(files)
        example = np.zeros((self.sampling.frames, self.framing.height, self.framing.width, 3), np.uint8)
        self._network = Network(f"{self.digest}-{files.preprocessing_digest()}-video", self._build, example, backend)

    @property
    def identity(self) -> str:
        return self._network.identity

    def encode(self, views: np.ndarray) -> np.ndarray:
        cleaned = [_cleaned(view) for view in views]
        features = self._network(
            np.stack([view if clean is None else clean for view, clean in zip(views, cleaned, strict=True)])
        )
        features[[clean is None for clean in cleaned]] = 0
        return features

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import video_tower

        return video_tower(self._files)


def _cleaned(view: np.ndarray) -> np.ndarray | None:
    frames = np.stack([without_lettering(frame) for frame in view])
    are_plain = np.array([is_plain(frame) for frame in frames])
    is_empty = np.array([plain and is_blank(frame) for frame, plain in zip(frames, are_plain, strict=True)])
    if are_plain.mean() < 0.5:
        is_empty = are_plain
    shown = np.flatnonzero(~is_empty)
    return frames[shown[np.abs(shown[:, None] - np.arange(len(view))).argmin(axis=0)]] if len(shown) else None
