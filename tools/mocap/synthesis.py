"""Movements that the motion capture has too little of, put together from its own poses."""

import numpy as np

from mocap.body import ANKLES, ELBOWS, HIPS, LEVEL, RATE, SHOULDERS, UP, WRISTS, Body, change
from video.people.movements import PARENTS
from zsar_base.maths import unit

_FRAMES = 3 * RATE


def descent(random, lead_in, halfway, lying, *, is_fall):
    """From the end of some frames, by way of one pose, to a lying one. Returns the frames and their labels."""
    heading = random.uniform(0, 2 * np.pi)
    if random.random() < 0.6:
        heading = _bearing(Body(lead_in).ahead[-1]) + random.choice([0, 0, np.pi]) + random.normal(0, 0.3)
    lying = _facing(lying, lying[SHOULDERS].mean(axis=0) - lying[HIPS].mean(axis=0), heading)
    halfway = _facing(halfway, np.cross(halfway[HIPS[0]] - halfway[HIPS[1]], UP), _bearing(Body(lead_in).ahead[-1]))
    seconds = random.uniform(0.5, 1.2) if is_fall else random.uniform(3, 4.5)
    progress = np.linspace(0, 1, round(seconds * RATE))
    progress = progress ** random.uniform(1.2, 2) if is_fall else (1 - np.cos(np.pi * progress)) / 2
    # A quadratic Bézier curve through the bones. A stiff topple has next to none of the halfway pose.
    bend = random.uniform(0, 1) if is_fall else 1
    start, end = _bones(lead_in[-1]), _bones(lying)
    middle = (1 + bend) * _bones(halfway) * bend + (1 - bend * (1 + bend)) * (start + end) / 2
    t = progress[:, None, None]
    bones = unit((1 - t) ** 2 * start + 2 * t * (1 - t) * middle + t**2 * end) * np.linalg.norm(
        start, axis=-1, keepdims=True
    )
    poses = _joints(bones)
    feet = poses[:, ANKLES].mean(axis=1, keepdims=True)
    slide = t * random.uniform(-0.7, 0.3) * np.array([np.sin(heading), 0, np.cos(heading)])
    poses += (lead_in[-1, ANKLES].mean(axis=0) - feet) * LEVEL + slide
    poses[..., 1] += 0.07 - poses[..., 1].min(axis=1, keepdims=True)
    frames = np.concatenate([lead_in, poses, np.repeat(poses[-1:], RATE, axis=0)])

    height = frames[:, SHOULDERS, 1].mean(axis=1)
    dropped = -change(height, 0.55) / (height[len(lead_in)] - height[-1])
    labels = np.where(dropped > (0.55 if is_fall else 0.2), "falling" if is_fall else "lying down", "").astype(object)
    labels[-RATE // 3 :] = "lying still"
    return frames, labels


def clapping(random, calm):
    phase = _phase(random, 1.2, 4)
    meeting = np.array([random.normal(0, 0.04), random.uniform(-0.3, 0.1), random.uniform(0.2, 0.38)])
    apart = 0.04 + random.uniform(0.04, 0.22) * np.abs(np.sin(phase / 2))
    targets = {side: meeting + np.outer(sign * apart, [1, 0, 0]) for side, sign in enumerate((1, -1))}
    return _with_hands(calm, targets), np.full(len(calm), "clapping", object)


def waving(random, calm):
    phase, height = _phase(random, 0.7, 3), random.uniform(-0.1, 0.5)
    swing = random.uniform(0.05, 0.25) * np.sin(phase)
    across, ahead = random.uniform(0.22, 0.45) + swing, random.uniform(0.05, 0.25)
    sides = [[0], [1], [0, 1]][random.choice(3, p=[0.4, 0.4, 0.2])]
    targets = {
        side: np.column_stack([(1 - 2 * side) * across, height - 0.3 * np.abs(swing), np.full(len(phase), ahead)])
        for side in sides
    }
    return _with_hands(calm, targets), np.full(len(calm), "waving", object)


def calm_frames(random, positions, centres):
    return positions[
        (random.choice(centres) + np.linspace(-0.4, 0.4, _FRAMES) * RATE).astype(int).clip(0, len(positions) - 1)
    ]


def _phase(random, slowest_hertz, fastest_hertz):
    return 2 * np.pi * (random.random() + random.uniform(slowest_hertz, fastest_hertz) * np.arange(_FRAMES) / RATE)


def _with_hands(frames, targets):
    """Each target is [frames, 3]: left, up and ahead of the point between the shoulders. Elbows bend down and out."""
    body, frames = Body(frames), frames.copy()
    for side, target in targets.items():
        shoulder, elbow, wrist = (frames[:, pair[side]] for pair in (SHOULDERS, ELBOWS, WRISTS))
        half_arm = np.mean(np.linalg.norm(elbow - shoulder, axis=1) + np.linalg.norm(wrist - elbow, axis=1)) / 2
        reach = body.shoulders + target[:, :1] * body.left + target[:, 1:2] * UP + target[:, 2:] * body.ahead - shoulder
        distance = np.minimum(np.linalg.norm(reach, axis=1, keepdims=True), 2 * half_arm)
        outwards = (0.5 - side) * body.left - UP
        outwards = unit(outwards - np.vecdot(outwards, unit(reach))[:, None] * unit(reach))
        frames[:, WRISTS[side]] = shoulder + unit(reach) * distance
        frames[:, ELBOWS[side]] = (
            shoulder + unit(reach) * distance / 2 + outwards * np.sqrt((half_arm**2 - distance**2 / 4).clip(0))
        )
    return frames


def _bearing(direction):
    return np.arctan2(direction[0], direction[2])


def _facing(pose, direction, bearing):
    """Turned about the vertical, so that `direction` has this bearing."""
    angle = bearing - _bearing(direction)
    return pose @ np.array([[np.cos(angle), 0, -np.sin(angle)], [0, 1, 0], [np.sin(angle), 0, np.cos(angle)]])


def _bones(pose):
    return pose - pose[PARENTS]


def _joints(bones):
    joints = np.zeros_like(bones)
    for joint, parent in enumerate(PARENTS):
        joints[:, joint] = joints[:, parent] + bones[:, joint]
    return joints
