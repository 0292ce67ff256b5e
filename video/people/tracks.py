"""One person over time, and all the people of a video."""

from dataclasses import dataclass

import numpy as np

from video.people import boxes
from video.people.landmarks import JOINTS, MISSING_JOINT

# Poses are interpolated across a gap of at most this length.
_LONGEST_GAP_SECONDS = 0.3
_NEAR_SECONDS = 0.07
_HEAD = slice(5)  # the nose, eyes and ears


@dataclass(frozen=True)
class Track:
    """At each of n `seconds`, a box [n, 4] and `joints` [n, 17, 3]: x, y and a confidence, in displayed pixels.

    A missing joint is (NaN, NaN, 0). All are missing where the person was detected, but no pose was found.
    """

    seconds: np.ndarray
    boxes: np.ndarray
    joints: np.ndarray

    @property
    def has_pose(self) -> np.ndarray:
        return self.joints[..., 2].max(axis=1) > 0

    @property
    def prominence(self) -> float:
        """Size times length of stay."""
        return float(np.linalg.norm(boxes.sides(self.boxes), axis=1).sum())

    def joints_at(self, seconds: np.ndarray) -> np.ndarray:
        """[len(seconds), 17, 3]"""
        result = np.tile(MISSING_JOINT, (len(seconds), JOINTS, 1))
        for joint, values in enumerate(self.joints.swapaxes(0, 1)):
            is_seen = values[:, 2] > 0
            if len(times := self.seconds[is_seen]):
                after = np.searchsorted(times, seconds)
                since = seconds - np.append(-np.inf, times)[after]
                until = np.append(times, np.inf)[after] - seconds
                is_known = (since + until <= _LONGEST_GAP_SECONDS) | (np.minimum(since, until) <= _NEAR_SECONDS)
                columns = [np.interp(seconds[is_known], times, column) for column in values[is_seen].T]
                result[is_known, joint] = np.column_stack(columns)
        return result

    def boxes_at(self, seconds: np.ndarray) -> np.ndarray:
        """[len(seconds), 4]. Before and after the track, its first and last."""
        return np.column_stack([np.interp(seconds, self.seconds, column) for column in self.boxes.T])

    def during(self, start_seconds: float, end_seconds: float) -> "Track":
        within = slice(*np.searchsorted(self.seconds, [start_seconds, end_seconds]))
        return Track(self.seconds[within], self.boxes[within], self.joints[within])

    def scaled(self, factors: np.ndarray) -> "Track":
        """By a factor across and one down."""
        factors = factors.astype(np.float32)
        return Track(self.seconds, self.boxes * np.tile(factors, 2), self.joints * np.append(factors, np.float32(1)))


@dataclass(frozen=True)
class People:
    """A video's tracks, the most prominent first. `size` is its displayed width and height."""

    tracks: list[Track]
    size: tuple[int, int]
    duration_seconds: float

    @property
    def with_poses(self) -> list[Track]:
        return [track for track in self.tracks if track.has_pose.any()]

    def usual_box(self, track: Track) -> list[int]:
        """The median one. Joints end at the eyes, so a head's width is added around the head."""
        extents = track.boxes.copy()
        has_head = (track.joints[:, _HEAD, 2] > 0).any(axis=1)
        head = track.joints[has_head, _HEAD, :2]
        low, high = np.nanmin(head, axis=1), np.nanmax(head, axis=1)
        centres, widths = (low + high) / 2, np.linalg.norm(high - low, axis=1, keepdims=True)
        extents[has_head, :2] = np.minimum(extents[has_head, :2], centres - widths)
        extents[has_head, 2:] = np.maximum(extents[has_head, 2:], centres + widths)
        return np.median(extents, axis=0).clip(0, np.tile(self.size, 2)).round().astype(int).tolist()

    def to_vector(self) -> np.ndarray:
        """For the cache: three numbers of the video, then a row for each moment of each person."""
        rows = [
            np.column_stack(
                [np.full(len(track.seconds), number), track.seconds, track.boxes, track.joints.reshape(-1, 3 * JOINTS)]
            )
            .astype(np.float32)
            .ravel()
            for number, track in enumerate(self.tracks)
        ]
        return np.concatenate([np.array([*self.size, self.duration_seconds], np.float32), *rows])

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> "People":
        width, height, duration_seconds = vector[:3].tolist()
        rows = vector[3:].reshape(-1, 2 + 4 + 3 * JOINTS)
        by_person = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1) if len(rows) else []
        tracks = [Track(own[:, 1], own[:, 2:6], own[:, 6:].reshape(-1, JOINTS, 3)) for own in by_person]
        return cls(tracks, (int(width), int(height)), duration_seconds)
