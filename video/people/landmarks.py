"""BlazePose (Bazarevsky et al., 2020): one person's joints, from a square in which they are centred and upright.

The network also says where that square should be next, so a person can be followed without a detector.
"""

import math
import os
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from video.people import boxes
from zsar_base.errors import parsing
from zsar_base.maths import sigmoid

JOINTS = 17
MISSING_JOINT = np.array([np.nan, np.nan, 0], np.float32)
# Which of BlazePose's 33 landmarks are COCO's joints. Two more mark the body's centre, and its reach above the head.
_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_CENTRE, _TOP = 33, 34
_SIDE = 256
_MARGIN = 1.25
_LEAST_PRESENCE = 0.5
_FEWEST_JOINTS = 4
_LEAST_CONFIDENCE = 0.01


class Region(NamedTuple):
    """A square of the frame. `angle` is how far the body leans clockwise from upright, in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_frame(self) -> np.ndarray:
        """The affine map [2, 3] from the network's pixels to the frame's."""
        cosine, sine = math.cos(self.angle), math.sin(self.angle)
        turn = np.array([[cosine, -sine], [sine, cosine]]) * self.side / _SIDE
        return np.column_stack([turn, (self.x, self.y) - turn.sum(axis=1) * _SIDE / 2])


class Pose(NamedTuple):
    """`joints` is [17, 3]: x, y and the chance of being in plain view. A joint outside the frame is (NaN, NaN, 0)."""

    joints: np.ndarray
    presence: float
    region: Region

    @property
    def box(self) -> np.ndarray:
        return boxes.around(self.joints[:, :2])


class PoseNetwork:
    """Several threads may use it at once."""

    def __init__(self, weights: Path) -> None:
        self._name, self._weights = weights, weights.read_bytes()
        self._idle = queue.SimpleQueue[Any]()
        with _without_native_messages():
            self._idle.put(self._interpreter())

    def __call__(self, frame: Image.Image, region: Region) -> Pose | None:
        """None if nobody is in the region."""
        landmarks, presence = self.run(_cut_out(frame, region))
        to_frame = region.to_frame()
        points = landmarks[:, :2] @ to_frame[:, :2].T + to_frame[:, 2]
        joints = np.column_stack([points, np.maximum(sigmoid(landmarks[:, 3]), _LEAST_CONFIDENCE)])[_COCO]
        is_inside = ((joints[:, :2] >= 0) & (joints[:, :2] < frame.size)).all(axis=1)
        if presence < _LEAST_PRESENCE or is_inside.sum() < _FEWEST_JOINTS:
            return None
        joints[~is_inside] = MISSING_JOINT
        across, down = points[_TOP] - points[_CENTRE]
        x, y = points[_CENTRE]
        following = Region(x, y, 2 * _MARGIN * math.hypot(across, down), math.atan2(across, -down))
        return Pose(joints.astype(np.float32), presence, following)

    def run(self, square: np.ndarray) -> tuple[np.ndarray, float]:
        """The network alone: from uint8 RGB [256, 256, 3] to landmarks [39, 5], and the chance that anyone is there."""
        try:
            interpreter = self._idle.get_nowait()
        except queue.Empty:
            interpreter = self._interpreter()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], square[None] / np.float32(255))
        interpreter.invoke()
        landmarks, presence = (interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()[:2])
        self._idle.put(interpreter)
        return landmarks.reshape(-1, 5), presence.item()

    def _interpreter(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        with parsing(self._name, "is not one of BlazePose's landmark models"):
            interpreter = Interpreter(model_content=self._weights, num_threads=1)
            interpreter.allocate_tensors()
            ends = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
            if [end["shape"].tolist() for end in ends] != [[1, _SIDE, _SIDE, 3], [1, 195]]:
                raise ValueError("its inputs or outputs differ")
        return interpreter


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """LiteRT's first interpreter announces itself on standard error, whatever its log level."""
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)


def _cut_out(frame: Image.Image, region: Region) -> np.ndarray:
    # An affine transform skips pixels where it shrinks, so a large region is averaged down first.
    factor = max(int(region.side / _SIDE), 1)
    source = frame.reduce(factor) if factor > 1 else frame
    to_source = (region.to_frame() / factor).ravel().tolist()
    return np.asarray(source.transform((_SIDE, _SIDE), Image.Transform.AFFINE, to_source, Image.Resampling.BILINEAR))
