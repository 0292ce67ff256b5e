"""Movements that the motion capture has too little of, put together from its own poses."""

import numpy as np

from mocap.body import ANKLES, ELBOWS, HIPS, KNEES, RATE, SHOULDERS, UP, WRISTS, Body, change
from video.people.movements import PARENTS
from zsar_base.maths import unit

_FRAMES = 3 * RATE


def descent(random, name, lead_in, halfway, last):
    """From the end of some frames, by way of one pose, to a lower one. Returns the frames and their labels.

    Falls are made in the same way as their harmless lookalikes, so that the making itself tells nothing.
    """
    ahead = _bearing(Body(lead_in).ahead[-1])
    is_seated = Body(lead_in).hip_height[-1] < 0.8
    stays_on_seat = is_seated and name != "falling"
    if name == "falling":
        seconds, bend = random.uniform(0.6, 1.9), random.random()
    elif name == "lying down" and not is_seated:
        seconds, bend = random.uniform(3, 4.5), 1.0
    else:
        seconds, bend = random.uniform(0.9, 2.2), 0.0

    heading = ahead + random.choice([0, np.pi, random.uniform(0, 2 * np.pi)]) + random.normal(0, 0.3)
    if name in ("falling", "lying down"):
        heading = ahead + random.uniform(0.4, 1.6) * np.pi if stays_on_seat else heading
        last = _facing(last, last[SHOULDERS].mean(axis=0) - last[HIPS].mean(axis=0), heading)
    else:
        last = _facing(last, Body(last[None]).ahead[0], ahead)
    start, end = _bones(lead_in[-1]), _bones(last)
    if stays_on_seat and name == "bending down":
        end[[*KNEES, *ANKLES]] = start[[*KNEES, *ANKLES]]

    progress = np.linspace(0, 1, round(seconds * RATE))[:, None, None]
    t = progress ** random.uniform(1, 2) if name == "falling" else (1 - np.cos(np.pi * progress)) / 2
    # A quadratic Bézier curve through the bones. With a `bend` of 1 it passes through the halfway pose.
    straight, halfway = (start + end) / 2, _bones(_facing(halfway, Body(halfway[None]).ahead[0], ahead))
    middle = straight + 2 * bend * (halfway - straight)
    directions = unit((1 - t) ** 2 * start + 2 * t * (1 - t) * middle + t**2 * end)
    poses = _joints(directions * np.linalg.norm(start, axis=-1, keepdims=True))
    fixed = HIPS if stays_on_seat else ANKLES
    poses += lead_in[-1, fixed].mean(axis=0) - poses[:, fixed].mean(axis=1, keepdims=True)
    if not stays_on_seat:
        slide = random.uniform(-0.7, 0.3) if name in ("falling", "lying down") else 0
        poses += t * slide * np.array([np.sin(heading), 0, np.cos(heading)])
        poses[..., 1] += 0.07 - poses[..., 1].min(axis=1, keepdims=True)
    frames = np.concatenate([lead_in, poses, np.repeat(poses[-1:], RATE, axis=0)])

    height = frames[:, SHOULDERS, 1].mean(axis=1)
    dropped = -change(height, 0.55) / max(height[len(lead_in)] - height[-1], 0.1)
    labels = np.where(dropped > (0.2 if seconds > 2.5 else 0.5), name, "").astype(object)
    if name == "falling":
        labels[-RATE // 3 :] = "lying still"
    return frames, labels


def clapping(random, calm):
    phase = _phase(random, 0.8, 4)
    meeting = np.array([random.normal(0, 0.04), random.uniform(-0.3, 0.1), random.uniform(0.2, 0.5)])
    apart = 0.04 + random.triangular(0.04, 0.08, 0.6) * np.abs(np.sin(phase / 2))
    targets = {side: meeting + np.outer(sign * apart, [1, 0, 0]) for side, sign in enumerate((1, -1))}
    return _with_hands(calm, targets), np.full(len(calm), "clapping", object)


def waving(random, calm):
    """From the elbow, or in an arc from the shoulder."""
    if random.random() < 0.75:
        swing = random.uniform(0.03, 0.25) * np.sin(_phase(random, 0.7, 3))
        across, height = random.uniform(0.2, 0.45) + swing, random.uniform(-0.15, 0.5) - 0.3 * np.abs(swing)
    else:
        angle = random.uniform(0.3, 0.9) + random.uniform(0.3, 1) * np.sin(_phase(random, 0.5, 1.5))
        across, height = 0.18 + 0.5 * np.sin(angle), 0.5 * np.cos(angle)
    ahead = np.full(_FRAMES, random.uniform(0.05, 0.3))
    sides = [[0], [1], [0, 1]][random.choice(3, p=[0.4, 0.4, 0.2])]
    targets = {side: np.column_stack([(1 - 2 * side) * across, height, ahead]) for side in sides}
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
