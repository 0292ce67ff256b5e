"""Each person's own part of the picture, as a short video."""

from itertools import chain

import numpy as np
from PIL import Image

from video.framing import Scaling
from video.people import boxes
from video.people.tracks import People, Track
from video.sampling import SEGMENTS
from video.sources import Source, Video

# From the person's centre, across and down, in lengths of their box's longer side. What they handle is often far out.
_REACH = np.array([0.8, 0.9])
# Someone smaller than this share of the person is background.
_LEAST_NEIGHBOUR = 0.75
_LONGEST_SIDE = 448


def close_up(video: Video, people: People, track: Track) -> Source:
    """One frame for each segment of the person's stay."""
    start, end = track.seconds[[0, -1]]
    seconds = start + (np.arange(SEGMENTS) + 0.5) / SEGMENTS * (end - start)
    frames = chain.from_iterable(video.read(video.times.frames_at(seconds + 1e-4), Scaling()))
    regions = np.stack([_region(people, track, moment) for moment in seconds])
    sides = np.median(boxes.sides(regions), axis=0)
    width, height = np.ceil(sides * min(_LONGEST_SIDE / sides.max(), 1)).astype(int).tolist()
    pictures = [
        Image.fromarray(frame).resize(
            (width, height), box=tuple(region * np.tile(np.divide(frame.shape[1::-1], people.size), 2))
        )
        for frame, region in zip(frames, regions, strict=True)
    ]
    return Source(np.array(pictures), SEGMENTS / max(float(end - start), 0.1))


def _region(people: People, track: Track, seconds: float) -> np.ndarray:
    """The person's surroundings, up to half-way to each neighbour. It always holds the whole person."""
    (own,) = track.boxes_at(np.array([seconds]))
    centre, reach = boxes.centres(own), _REACH * boxes.sides(own).max()
    region = np.concatenate([centre - reach, centre + reach])
    for other in people.tracks:
        if other is track or not other.seconds[0] - 1 <= seconds <= other.seconds[-1] + 1:
            continue
        (box,) = other.boxes_at(np.array([seconds]))
        if boxes.sides(box).max() >= _LEAST_NEIGHBOUR * boxes.sides(own).max():
            # The gaps to the left, top, right and bottom. The widest is where the two are told apart.
            gaps = np.concatenate([own[:2] - box[2:], box[:2] - own[2:]])
            side = gaps.argmax()
            half = max(gaps[side] / 2, 0)
            region[side] = max(region[side], own[side] - half) if side < 2 else min(region[side], own[side] + half)
    return region.clip(0, np.tile(people.size, 2))
