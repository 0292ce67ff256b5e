"""Measurements of one trial. Positions are [frames, 13, 3] in metres, with y up, at `RATE` frames a second."""

from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from zsar_base.maths import unit

RATE = 15
NOSE = 0
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([left, left + 1] for left in range(1, 13, 2))
UP = np.array([0.0, 1.0, 0.0])
LEVEL = np.array([1.0, 0.0, 1.0])


def at(values, seconds):
    """Each frame's value so much later, or the nearest that there is."""
    return values[(np.arange(len(values)) + round(seconds * RATE)).clip(0, len(values) - 1)]


def ever(holds, seconds):
    """Whether it holds at some time within so many seconds either way."""
    return maximum_filter1d(holds, 2 * round(seconds * RATE) + 1, mode="nearest")


def always(holds, seconds):
    return minimum_filter1d(holds, 2 * round(seconds * RATE) + 1, mode="nearest")


def change(values, seconds=0.6):
    """From so many seconds before each frame to as many after."""
    return at(values, seconds) - at(values, -seconds)


class Body:
    """Each member has a value for each frame."""

    def __init__(self, positions):
        self.positions = positions
        self.shoulders, self.hips, self.knees, self.ankles = (
            positions[:, pair].mean(axis=1) for pair in (SHOULDERS, HIPS, KNEES, ANKLES)
        )
        self.wrists = positions[:, WRISTS]
        self.lower_foot = positions[:, ANKLES, 1].min(axis=1)
        self.leg = np.median(self._length(HIPS, KNEES) + self._length(KNEES, ANKLES))
        self.uprightness = unit(self.shoulders - self.hips)[:, 1]
        self.hip_height = (self.hips[:, 1] - self.lower_foot) / self.leg
        self.left = unit((positions[:, HIPS[0]] - positions[:, HIPS[1]]) * LEVEL)
        self.ahead = np.cross(self.left, UP)
        self.travel = (
            change(self.hips, 0.5) * LEVEL / np.maximum(change(np.arange(len(positions)), 0.5) / RATE, 0.1)[:, None]
        )
        self.pace = np.linalg.norm(self.travel, axis=1)

    def speed(self, joints):
        """Of the fastest of these joints about the hips."""
        steps = np.gradient(self.positions[:, joints] - self.hips[:, None], axis=0)
        return RATE * np.linalg.norm(steps, axis=-1).max(axis=1)

    def effort(self, joints):
        return uniform_filter1d(self.speed(joints), RATE, mode="nearest")

    @cached_property
    def stands(self):
        return (self.hip_height > 0.82) & (self.uprightness > 0.8)

    @cached_property
    def lies(self):
        return (self.shoulders[:, 1] < 0.42) & (self.hips[:, 1] < 0.3) & (np.abs(self.uprightness) < 0.5)

    @cached_property
    def sits(self):
        """The feet are too far in front to bear the weight."""
        thighs_level = np.abs(self.hips[:, 1] - self.knees[:, 1]) < 0.3
        feet_in_front = np.vecdot(self.ankles - self.hips, self.ahead) > 0.22
        holds = (
            thighs_level & feet_in_front & (self.hips[:, 1] > 0.3) & (self.hip_height < 0.8) & (self.uprightness > 0.55)
        )
        return ever(always(holds & (np.abs(change(self.hips[:, 1], 0.15)) < 0.08), 0.2), 0.2)

    @cached_property
    def sits_on_floor(self):
        return (self.hips[:, 1] < 0.25) & (self.uprightness > 0.6)

    @cached_property
    def kneels(self):
        return (self.positions[:, KNEES, 1].min(axis=1) < 0.15) & (self.hips[:, 1] > 0.3) & (self.uprightness > 0.6)

    @cached_property
    def is_on_all_fours(self):
        is_level = np.abs(self.uprightness) < 0.45
        return is_level & (self.wrists[..., 1].min(axis=1) < 0.2) & (self.hips[:, 1] > 0.3) & (self.knees[:, 1] < 0.3)

    @cached_property
    def crouches(self):
        is_other = self.sits | self.lies | self.sits_on_floor | self.kneels | self.is_on_all_fours
        return (self.hip_height < 0.62) & (self.uprightness > 0.3) & ~is_other

    @cached_property
    def bends(self):
        return (self.hip_height > 0.68) & (self.uprightness < 0.55) & (self.uprightness > -0.6)

    @cached_property
    def flies(self):
        """The body is thrown upwards, and both feet leave where they were."""
        rise = self.hips[:, 1] - np.maximum(at(self.hips[:, 1], -0.27), at(self.hips[:, 1], 0.27))
        lift = self.lower_foot - np.minimum(at(self.lower_foot, -0.3), at(self.lower_foot, 0.3))
        return (rise > 0.12) & (lift > 0.1) & (self.uprightness > 0.5)

    def _length(self, one, other):
        return np.linalg.norm(self.positions[:, one] - self.positions[:, other], axis=-1).mean(axis=1)
