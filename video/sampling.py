"""Which frames stand for which stretch of playing time. No decoding happens here."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

SEGMENTS = 16
ASSUMED_FRAME_RATE = 25.0
SAMPLE_RATE = 48_000  # of all sound, once it is decoded


@dataclass(frozen=True)
class Sampling:
    """Which frames a scorer is shown. A video is cut into segments, and a segment's feature is the mean over its views.

    Args:
        views: Whether a segment has one view, at its middle, or one at each of its frames.
        frames: How many frames a view has. More than one lets a scorer see motion.
        seconds: The time from a view's first frame to its last. At the ends of a video, frames repeat.

    Example:
        >>> sampling = zsar.Sampling(frames=8, seconds=1.0)
    """

    views: Literal["middle", "all"] = "middle"
    frames: int = 1
    seconds: float = 0.0


@dataclass(frozen=True)
class FrameTimes:
    """When each frame appears, in display order, counting from 0.

    `origin_seconds` is the first frame's time by the file's own clock, if it has a steady one.
    """

    start_seconds: np.ndarray
    duration_seconds: float
    origin_seconds: float | None = None

    def __post_init__(self) -> None:
        starts = self.start_seconds
        if not len(starts) or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("frame times must rise from 0")

    @classmethod
    def even(cls, frames: int, frame_seconds: float = 1 / ASSUMED_FRAME_RATE) -> "FrameTimes":
        """For frames that carry no times."""
        return cls(np.arange(frames) * frame_seconds, frames * frame_seconds)

    def __len__(self) -> int:
        return len(self.start_seconds)

    @property
    def frames_per_second(self) -> float:
        return len(self) / self.duration_seconds

    def evenly(self, per_second: float) -> np.ndarray:
        """So many times a second, from the start to the end."""
        return np.arange(math.ceil(self.duration_seconds * per_second - 1e-6)) / per_second

    def frames_at(self, seconds: np.ndarray) -> list[int]:
        """The frame on screen at each time; before the start, the first."""
        return np.maximum(np.searchsorted(self.start_seconds, seconds + 1e-9, side="right") - 1, 0).tolist()

    def middle_frames(self, segments: int) -> list[int]:
        """The frame on screen at the middle of each of `segments` equal stretches of time."""
        return self.frames_at((np.arange(segments) + 0.5) * self.duration_seconds / segments)

    def segment_frames(self, segments: int) -> list[range]:
        """The frames that appear during each segment; where none does, the one still on screen."""
        bounds = np.arange(segments) * self.duration_seconds / segments
        firsts = [*np.searchsorted(self.start_seconds, bounds - 1e-9).tolist(), len(self)]
        return [
            range(firsts[segment], firsts[segment + 1]) or range(middle, middle + 1)
            for segment, middle in enumerate(self.middle_frames(segments))
        ]
