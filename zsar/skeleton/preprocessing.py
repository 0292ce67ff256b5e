"""From a clip's raw points to what each recipe trains on. All arrays are [people, frames, joints, coordinates]."""

import numpy as np
import scipy

from zsar.skeleton.layouts import Layout

# The default size keeps each clip at this length, and draws its frames from these.
KEPT_FRAMES = 64
_JITTER_SHARE = 0.01


def most_active(points: np.ndarray, people: int) -> np.ndarray:
    """The numbers of the people who move the most, first. An onlooker may well be larger than the actor."""
    return np.argsort([-_movement(person) for person in points], kind="stable")[:people]


def _movement(person: np.ndarray) -> float:
    """How far the joints stray over the clip. A detector's jitter, which changes at every frame, counts for little."""
    total = 0.0
    for track in person.swapaxes(0, 1):
        seen = track[np.isfinite(track).all(axis=-1)]
        if len(seen) > 1:
            variance = seen.var(axis=0).sum()
            jitter = np.square(np.diff(seen, axis=0)).sum(axis=1).mean() / 2
            total += len(seen) * np.sqrt(max(variance - jitter, 0) + _JITTER_SHARE * variance)
        total += 1e-9 * len(seen)  # in a single frame, the fuller body
    return total


def _spread(person: np.ndarray) -> float:
    """What the authors of 2s-AGCN put the bodies in order of."""
    seen = person[np.isfinite(person).all(axis=-1)]
    return float(seen.std(axis=0).sum()) if len(seen) else -1.0


def for_default(points: np.ndarray, layout: Layout, people: int) -> np.ndarray:
    """Gaps filled, stretched to `KEPT_FRAMES`, starting at the origin, and about one unit tall.

    Absent people are NaN. The result is the same whatever the units, origin and frame rate.
    """
    presence = np.isfinite(points).all(axis=-1).sum(axis=(1, 2))
    points = points[presence >= presence.max() / 4]
    points = points[most_active(points, people)]
    shown = np.flatnonzero(np.isfinite(points).any(axis=(0, 2, 3)))
    times = np.linspace(shown[0], shown[-1], KEPT_FRAMES)
    filled = np.full((people, KEPT_FRAMES, *points.shape[2:]), np.nan, np.float32)
    for person, result in zip(points, filled, strict=False):
        for joint, track in enumerate(person.swapaxes(0, 1)):
            if len(seen := np.flatnonzero(np.isfinite(track[:, 0]))):
                result[:, joint] = np.stack([np.interp(times, seen, axis) for axis in track[seen].T], axis=-1)
        # A joint that is never seen sits on its parent.
        if np.isnan(result[0, layout.root, 0]):
            result[:, layout.root] = np.nanmean(result, axis=1)
        for child, parent in layout.bones:
            if np.isnan(result[0, child, 0]):
                result[:, child] = result[:, parent]
    bone_length = np.median(np.linalg.norm(filled[0] - filled[0][:, layout.parents], axis=-1).mean(axis=1))
    return (filled - filled[0, 0].mean(axis=0)) / (8 * bone_length or 1)


def for_paper_pbgcn(points: np.ndarray, people: int) -> np.ndarray:
    """The most active bodies, in file order and untouched. Missing joints are 0."""
    return _padded_people(np.nan_to_num(points[np.sort(most_active(points, people))]), people)


def for_paper_agcn(points: np.ndarray, layout: Layout, people: int) -> np.ndarray:
    """The most active bodies, looped to one length, centred on the first one's spine and turned to face one way."""
    bodies = []
    for body in sorted(points[most_active(points, people)], key=_spread, reverse=True):
        shown = np.flatnonzero(np.isfinite(body).any(axis=(1, 2)))
        if len(shown):
            bodies.append(body[: shown[-1] + 1] if shown[0] == 0 else body[shown])
    length = _common_length(bodies)
    looped = np.stack([body[np.arange(length) % len(body)] for body in bodies])
    base, spine = _spine(layout)
    centred = np.nan_to_num(looped - np.nan_to_num(looped[:1, :, spine : spine + 1]))
    if centred.shape[-1] == 3 and len(layout.references) >= 2:
        for (start, end), axis in (((base, spine), (0, 0, 1)), (layout.references[:2], (1, 0, 0))):
            if (direction := centred[0, 0, end] - centred[0, 0, start]).any():
                centred = centred @ scipy.spatial.transform.Rotation.align_vectors([axis], [direction])[0].as_matrix().T
    return _padded_people(centred.astype(np.float32), people)


def _common_length(bodies: list[np.ndarray]) -> int:
    """Long enough that looping the result to 300 frames equals looping each body by itself."""
    lengths = {len(body) for body in bodies}
    return max(lengths) if len(lengths) == 1 else max(300, *lengths)


def _spine(layout: Layout) -> tuple[int, int]:
    """The joint that the first hip hangs from, and the next one up the body: 1 and 2 on NTU."""
    base = layout.parents[layout.references[min(2, len(layout.references) - 1)]]
    return base, layout.parents[base]


def _padded_people(points: np.ndarray, people: int) -> np.ndarray:
    return np.pad(points, ((0, people - len(points)), (0, 0), (0, 0), (0, 0)))
