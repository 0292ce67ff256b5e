"""Where the people are in one frame, by DETR. It finds them from behind, far off and lying down."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from video.encoders.detr import Detr
from video.encoders.weights import ModelFiles
from video.people import boxes
from video.runtime import Runtime

_LEAST_SCORE = 0.2
_SAME_PERSON_OVERLAP = 0.6


class Detections(NamedTuple):
    """Boxes [n, 4] and their scores, best first."""

    boxes: np.ndarray
    scores: np.ndarray


class PersonDetector:
    """Always on the CPU, like the pose network, so that poses do not depend on whether there is a GPU."""

    def __init__(self, files: ModelFiles, runtime: Runtime) -> None:
        self._detr = Detr(files, "cpu", runtime)
        self._person = self._detr.classes.index("person")

    def __call__(self, frame: Image.Image, pixel_bounds: tuple[int, int]) -> Detections:
        """The frame is brought within these numbers of pixels. Fewer cost less, and miss those who are far off."""
        pixels = frame.width * frame.height
        scale = math.sqrt(np.clip(pixels, *pixel_bounds) / pixels)
        size = round(scale * frame.width), round(scale * frame.height)
        queries = self._detr(np.asarray(frame.resize(size, Image.Resampling.BILINEAR)))
        scores = queries.chances[:, self._person]
        best = np.argsort(-scores)[: np.count_nonzero(scores >= _LEAST_SCORE)]
        found = queries.corners[best] * np.tile(frame.size, 2)
        is_repeat = np.tril(boxes.overlaps(found[:, None], found), -1).max(axis=1, initial=0) > _SAME_PERSON_OVERLAP
        return Detections(found[~is_repeat], scores[best][~is_repeat])
