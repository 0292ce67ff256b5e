"""Where the people are in one frame, by DETR. It finds them from behind, far off and lying down."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from video.encoders.network import Backend, Network
from video.encoders.weights import ModelFiles
from video.people import boxes
from video.runtime import Runtime

if TYPE_CHECKING:
    import torch

_LEAST_SCORE = 0.2
_SAME_PERSON_OVERLAP = 0.6


class Detections(NamedTuple):
    """Boxes [n, 4] and their scores, best first."""

    boxes: np.ndarray
    scores: np.ndarray


class PersonDetector:
    """Always on the CPU, like the pose network, so that poses do not depend on whether there is a GPU."""

    def __init__(self, files: ModelFiles, runtime: Runtime) -> None:
        self._files = files
        example, backend = np.zeros((288, 384, 3), np.uint8), Backend("float32", "cpu", runtime)
        self._network = Network(f"{files.digest()}-people", self._build, example, backend, any_size=True)

    def __call__(self, frame: Image.Image, pixel_bounds: tuple[int, int]) -> Detections:
        """The frame is brought within these numbers of pixels. Fewer cost less, and miss those who are far off."""
        pixels = frame.width * frame.height
        scale = math.sqrt(np.clip(pixels, *pixel_bounds) / pixels)
        size = round(scale * frame.width), round(scale * frame.height)
        (queries,) = self._network(np.asarray(frame.resize(size, Image.Resampling.BILINEAR))[None])
        queries = queries[queries[:, 4] >= _LEAST_SCORE]
        centres, sides, scores = np.split(queries[np.argsort(-queries[:, 4])], [2, 4], axis=1)
        found = np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, 1) * np.tile(frame.size, 2)
        is_repeat = np.tril(boxes.overlaps(found[:, None], found), -1).max(axis=1, initial=0) > _SAME_PERSON_OVERLAP
        return Detections(found[~is_repeat], scores[~is_repeat, 0])

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import PersonBoxes

        return PersonBoxes(self._files)
