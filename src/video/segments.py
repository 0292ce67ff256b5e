"""Which frames stand for which stretch of playing time. No decoding happens here."""

from dataclasses import dataclass

import numpy as np

SEGMENTS = 16


@dataclass(frozen=True)
class Timeline:
    """When each frame appears, in display order, counting from 0."""

    start_seconds: np.ndarray
    duration_seconds: float

    def __post_init__(self) -> None:
        starts = self.start_seconds
        if not len(starts) or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("frame times must rise from 0")

    @classmethod
    def even(cls, frames: int, frame_seconds: float = 1 / 25) -> "Timeline":
        """For frames that carry no times. The rate matters only to times shown to the user."""
        return cls(np.arange(frames) * frame_seconds, frames * frame_seconds)

    def __len__(self) -> int:
        return len(self.start_seconds)

    def middle_frames(self, segments: int) -> list[int]:
        """The frame on screen at the middle of each of `segments` equal stretches of time."""
        middles = (np.arange(segments) + 0.5) * self.duration_seconds / segments
        return (np.searchsorted(self.start_seconds, middles + 1e-9, side="right") - 1).tolist()

    def segment_frames(self, segments: int) -> list[range]:
        """The frames that appear during each segment; where none does, the one still on screen."""
        bounds = np.arange(segments) * self.duration_seconds / segments
        firsts = [*np.searchsorted(self.start_seconds, bounds - 1e-9).tolist(), len(self)]
        return [
            range(firsts[segment], firsts[segment + 1]) or range(middle, middle + 1)
            for segment, middle in enumerate(self.middle_frames(segments))
        ]
