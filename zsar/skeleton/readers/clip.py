"""A skeleton clip, as every reader gives it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Clip:
    """`points` is [people, frames, joints, coordinates], with NaN for a missing joint or person.

    `layout` is the built-in layout that the file's format implies, if it implies one.
    """

    name: str
    points: np.ndarray
    layout: str | None = None

    def __post_init__(self) -> None:
        if self.points.ndim != 4 or self.points.shape[-1] not in (2, 3):
            shape = list(self.points.shape[1:] if self.points.shape[:1] == (1,) else self.points.shape)
            raise ValueError(f"expected [frames, joints, 2 or 3], or [people, frames, joints, 2 or 3], got {shape}")
        if not np.isfinite(self.points).any():
            raise ValueError("holds no skeleton")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.points.tobytes()).hexdigest()[:16]

    @classmethod
    def of(cls, name: str, points: np.ndarray, layout: str | None = None) -> "Clip":
        """From [frames, joints, coordinates] or with people first. Trackers write a missed joint as zeros."""
        points = np.array(points, np.float32, ndmin=1)
        is_missing = ~np.isfinite(points).all(axis=-1) | ~points.any(axis=-1)
        if points.ndim in (3, 4) and len(shown := is_missing[~is_missing.all(axis=-1)]):
            # But if one joint is zero throughout and the others lie on both sides of it, it is their origin.
            always = shown.all(axis=0)
            if always.sum() == 1 and not points[..., always, :].any() and (points[~is_missing].min(axis=0) < 0).all():
                is_missing &= ~(always & ~is_missing.all(axis=-1, keepdims=True))
        points[is_missing] = np.nan
        return cls(name, points[None] if points.ndim < 4 else points, layout)


def by_person(frames: Sequence[Mapping[Any, np.ndarray]]) -> np.ndarray:
    """From each frame's joints by person to [people, frames, joints, coordinates], in order of appearance."""
    people = {person: joints.shape for frame in frames for person, joints in frame.items()}
    if len(set(people.values())) != 1:
        raise ValueError("its people have different numbers of joints" if people else "holds no skeleton")
    row_of = {person: row for row, person in enumerate(people)}
    points = np.full((len(people), len(frames), *next(iter(people.values()))), np.nan, np.float32)
    for time, frame in enumerate(frames):
        for person, joints in frame.items():
            points[row_of[person], time] = joints
    return points
