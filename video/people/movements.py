"""What a body is doing, from a second or so of its 2D poses. `make movements` trains the network."""

import csv
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from video.encoders.network import onnx_session
from video.people.tracks import Track

NETWORK_FILE = Path(__file__).with_name("movements.onnx")
WINDOW_SECONDS = 1.3
WINDOW_FRAMES = 12
# COCO's joints without the eyes and ears: the nose, then left and right shoulder, elbow, wrist, hip, knee and ankle.
BODY_JOINTS = [0, *range(5, 17)]
PARENTS = [0, 0, 0, 1, 2, 3, 4, 1, 2, 7, 8, 9, 10]
CHANNELS = 7

_SHOULDERS = [1, 2]
# Lengths that tell a body's size, each with how many times it goes into the torso's length.
_YARDSTICKS = {(1, 7): 1.0, (2, 8): 1.0, (1, 2): 1.4, (1, 3): 1.7, (2, 4): 1.7, (7, 9): 1.2, (8, 10): 1.2}
_FARTHEST = 6.0  # in torso lengths
_LEAST_SHARE_SEEN = 0.35  # of a window


class Movement(NamedTuple):
    """It `needs_motion` if no prop or setting gives it away, so that frames alone can be confidently wrong.

    A movement from one posture to another has those two as its `postures`.
    """

    other_names: list[str]
    needs_motion: bool
    postures: tuple[str, str] | None


@cache
def movements() -> dict[str, Movement]:
    """In the order of the network's outputs."""
    with Path(__file__).with_name("movements.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {
        row["movement"]: Movement(
            row["also called"].split("; "),
            row["needs motion"] == "yes",
            (row["from"], row["to"]) if row["from"] else None,
        )
        for row in rows
    }


def signals(windows: np.ndarray) -> np.ndarray:
    """From windows [n, T, 13, 2], with NaN for a missing joint, to both streams' inputs [n, 2, T, 13, 7].

    Each stream has its points (joints from the shoulders, or bones), their steps, where the body is within the
    window, and which points are there. Lengths are in torsos.
    """
    # Means of nothing are NaN, as they should be.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        lengths = np.stack(
            [
                times * np.linalg.norm(windows[:, :, a] - windows[:, :, b], axis=-1)
                for (a, b), times in _YARDSTICKS.items()
            ]
        )
        points = windows / np.nanmean(np.nanmax(lengths, axis=0), axis=1).reshape(-1, 1, 1, 1)
        anchor = np.nanmean(points[:, :, _SHOULDERS], axis=2, keepdims=True)
        path = np.broadcast_to(anchor - np.nanmean(anchor, axis=1, keepdims=True), points.shape)
    bones = points - points[:, :, PARENTS]
    streams = [
        np.concatenate(
            [shape, 2 * np.diff(moving, axis=1, append=moving[:, -1:]), path, np.isfinite(shape[..., :1])], axis=-1
        )
        for shape, moving in ((points - anchor, points), (bones, bones))
    ]
    return np.nan_to_num(np.stack(streams, axis=1)).clip(-_FARTHEST, _FARTHEST).astype(np.float32)


def windows_of(track: Track, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A window around each of these times, and whether enough of it has poses. Beyond a track, its ends are held."""
    posed = track.seconds[track.has_pose]
    times = seconds[:, None] + np.linspace(-0.5, 0.5, WINDOW_FRAMES) * WINDOW_SECONDS
    held = times.clip(posed[0], posed[-1])
    windows = track.joints_at(held.ravel())[:, BODY_JOINTS, :2].reshape(*times.shape, len(BODY_JOINTS), 2)
    is_seen = np.isfinite(windows[:, :, _SHOULDERS, 0]).any(axis=-1) & (np.abs(held - times) < 0.06)
    return windows, is_seen.mean(axis=1) >= _LEAST_SHARE_SEEN


class MovementNetwork:
    """2s-AGCN, from windows to a probability for each of the `movements`."""

    def __init__(self) -> None:
        self._session = onnx_session(NETWORK_FILE)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        rows = [self._session.run(None, {"input": each[None]})[0][0] for each in signals(windows)]
        return np.reshape(rows, (len(windows), len(movements())))
