"""3D windows as a pose estimator would report them from some camera: noisy, cropped, and sometimes lost."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from mocap.body import ANKLES, HIPS, KNEES, SHOULDERS
from video.people.movements import PARENTS

_OTHER_SIDE = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]


def filmed(random, windows, may_hide_legs):
    """[n, T, 13, 3] to [n, T, 13, 2], with y down and NaN for a missing joint."""
    is_low = windows[:, :, SHOULDERS, 1].mean(axis=2) < 0.8
    points = _projected(random, _other_body(random, windows))
    return _cropped(random, _misplaced(random, points, is_low), may_hide_legs)


def _sometimes(random, chance, count, axes=4):
    return (random.random(count) < chance).reshape(-1, *[1] * (axes - 1))


def _other_body(random, windows):
    count = len(windows)
    windows = np.where(_sometimes(random, 0.5, count), windows[:, :, _OTHER_SIDE] * (-1, 1, 1), windows)
    # BlazePose's limbs are shorter than the motion capture's.
    scales = random.uniform(0.8, 1.1, (count, 1, 7, 1))[:, :, [0, *np.repeat(range(1, 7), 2)]]
    scales[:, :, [*SHOULDERS, *HIPS]] = 1
    bones = (windows - windows[:, :, PARENTS]) * scales + random.normal(0, 0.02, (count, 1, 13, 3))
    result = windows.copy()
    for joint, parent in list(enumerate(PARENTS))[1:]:
        result[:, :, joint] = result[:, :, parent] + bones[:, :, joint]
    return result


def _projected(random, windows):
    count, frames = windows.shape[:2]
    path = windows[:, :, HIPS].mean(axis=2, keepdims=True)
    centre = path.mean(axis=1, keepdims=True)
    # A camera may follow the person: often across, and less often up and down.
    following = np.where(_sometimes(random, 0.45, count), random.uniform(0.2, 1, (count, 1, 1, 1)), 0)
    points = windows - centre - following * (path - centre) * (1, 0.6, 1)
    angles = np.column_stack(
        [random.uniform(-180, 180, count), random.triangular(-15, 5, 45, count), random.normal(0, 4, count)]
    )
    points = np.einsum("nij,ntvj->ntvi", Rotation.from_euler("yxz", angles, degrees=True).as_matrix(), points)
    distance = np.exp(random.uniform(np.log(2.5), np.log(12), (count, 1, 1, 1)))
    flat = points[..., :2] * (1, -1) * distance / np.maximum(distance - points[..., 2:], 0.4 * distance)
    shake = np.cumsum(random.normal(0, 0.012, (count, frames, 1, 2)), axis=1) * _sometimes(random, 0.3, count)
    return (flat + shake) * random.uniform(0.85, 1.15, (count, 1, 1, 2))


def _misplaced(random, points, is_low):
    """A folded or fallen body is estimated far worse than an upright one."""
    count, frames = points.shape[:2]
    spread = random.uniform(0.003, 0.025, (count, 1, 1, 1)) + is_low[..., None, None] * random.triangular(
        0, 0, 0.12, (count, 1, 1, 1)
    )
    is_stray = random.random((count, frames, 13, 1)) < 0.04 * random.random((count, 1, 1, 1))
    # Part of the error flickers, and part wanders: far more so in a few joints, as in those that are hidden.
    wander = (
        2
        * gaussian_filter1d(random.normal(size=points.shape), 1.5, axis=1)
        * random.exponential(0.7, (count, 1, 13, 1))
    )
    points = points + random.normal(size=points.shape) * (0.7 * spread + 0.12 * is_stray) + wander * spread
    are_swapped = (random.random((count, frames, 1, 1)) < 0.3) & _sometimes(random, 0.2, count)
    legs = [*KNEES, *ANKLES]
    points[:, :, legs] = np.where(are_swapped, points[:, :, _OTHER_SIDE][:, :, legs], points[:, :, legs])
    is_lost = (random.random((count, frames)) < 0.01) | (
        is_low & _sometimes(random, 0.15, count, 2) & (np.arange(frames) > frames * 0.6)
    )
    points[is_lost] = np.nan
    return points


def _cropped(random, points, may_hide_legs):
    """The picture ends somewhere between the chest and the feet."""
    count = len(points)
    heights = np.nan_to_num(points[..., 1], nan=-9)
    lowest_shoulder = heights[:, :, SHOULDERS].max(axis=(1, 2))
    is_cropped = random.random(count) < np.where(may_hide_legs, 0.5, 0.15)
    edge = np.where(is_cropped, lowest_shoulder + random.uniform(np.where(may_hide_legs, 0.15, 0.6), 1.2), np.inf)
    points[heights > edge[:, None, None]] = np.nan
    return points
