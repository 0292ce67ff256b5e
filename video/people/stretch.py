"""A few seconds of frames, and what changes in them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from video import stillness

_THUMBNAIL = (80, 60)
# In grey levels, between thumbnails.
_NOISE, _CHANGE = 6, 12
# The share of a box that has to change.
_MOVING_SHARE = 0.15
_BUSY_SHARE = 0.005
_STIRRING_SHARE = 0.01
_STILLNESS_STRIDE = 4  # frames


class _Frame:
    """Most frames of a still picture are never looked at."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels = pixels

    @cached_property
    def picture(self) -> Image.Image:
        return Image.fromarray(self._pixels)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        return np.asarray(self.picture.convert("L").resize(_THUMBNAIL, Image.Resampling.BOX), np.int16)


class Stretch:
    """`numbers` are the frames' places in the whole video."""

    def __init__(self, previous: "Stretch | None" = None) -> None:
        first = previous.numbers.stop if previous else 0
        self.numbers: range = range(first, first)
        self._frames: dict[int, _Frame] = {}
        if previous:
            self._frames = {number: previous._frames[number] for number in previous.numbers}

    def extend(self, frames: Sequence[np.ndarray]) -> range:
        """Returns the numbers of these frames."""
        added = range(self.numbers.stop, self.numbers.stop + len(frames))
        self.numbers = range(self.numbers.start, added.stop)
        self._frames |= zip(added, map(_Frame, frames), strict=True)
        return added

    def __getitem__(self, number: int) -> Image.Image:
        return self._frames[number].picture

    def __contains__(self, number: int) -> bool:
        """Whether changes since that frame can be told."""
        return number in self._frames

    def has_cut(self, number: int, neighbour: int) -> bool:
        return stillness.is_cut(self._change(number, neighbour))

    def is_busy(self, ignored: Sequence[np.ndarray] = ()) -> bool:
        """Whether anything changes outside these boxes."""
        is_watched = np.ones(_THUMBNAIL[::-1], bool)
        for box in ignored:
            is_watched[self._cells(box, is_watched)] = False
        changes = (self._change(self.numbers[0], number) for number in self.numbers)
        return any(np.mean(is_watched & (change > _CHANGE)) > _BUSY_SHARE for change in changes)

    def sketch(self) -> np.ndarray:
        return stillness.sketch(self[self.numbers[0]])

    def is_still(self, numbers: range, sketch: np.ndarray, people: Sequence[np.ndarray]) -> bool:
        """Whether these frames go on showing this sketch. Within these boxes, a slight change counts."""
        for number in numbers[::-_STILLNESS_STRIDE]:
            changed = stillness.changed_cells(sketch, stillness.sketch(self[number]))
            within = (changed[self._cells(box, changed)] for box in people)
            if not stillness.is_little(changed) or any(own.sum() > _STIRRING_SHARE * own.size for own in within):
                return False
        return True

    def moves(self, number: int, box: np.ndarray) -> bool:
        """Whether what is in a box differs from both ends of the stretch. Someone who merely passes it spares one."""
        ends = {self.numbers[0], self.numbers[-1]} - {number}
        changes = (self._change(number, end)[self._cells(box, self._frames[end].thumbnail)] for end in ends)
        return all(np.mean(change > _CHANGE) > _MOVING_SHARE for change in changes)

    def is_unchanged_at(self, points: np.ndarray, number: int, other: int) -> np.ndarray:
        """For points [n, 2] in one frame. The other may be of the previous stretch."""
        columns, rows = (
            (points * np.divide(_THUMBNAIL, self[number].size)).astype(int).clip(0, np.subtract(_THUMBNAIL, 1)).T
        )
        return self._change(number, other)[rows, columns] <= _NOISE

    def _cells(self, box: np.ndarray, thumbnail: np.ndarray) -> tuple[slice, slice]:
        """The rows and columns of a thumbnail that a box touches."""
        corners = box.clip(0) * np.tile(np.divide(thumbnail.shape[::-1], self[self.numbers[0]].size), 2)
        (left, top), (right, bottom) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
        return slice(top, bottom), slice(left, right)

    def _change(self, one: int, other: int) -> np.ndarray:
        return np.abs(self._frames[one].thumbnail - self._frames[other].thumbnail)
