"""What is kept of a stream from one batch to the next: a few seconds of features and of tracks, and no more."""

import dataclasses
from collections import deque
from collections.abc import Sequence

import numpy as np
from PIL import Image

from video.encoders.base import Encoder, encoded
from video.people.estimator import PoseEstimator
from video.people.tracking import Coverage, Tracker
from video.people.tracks import Track
from video.sources import Frame
from video.stillness import Changes

_KEPT_SECONDS = 4


class LiveFeatures:
    """One encoder's. While the picture stays the same, so does the feature."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._changes = Changes()
        self._latest: np.ndarray
        self._recent: deque[Frame] = deque()

    def advance(self, batch: Sequence[Frame], *, only_cuts: bool) -> np.ndarray:
        """The feature of the batch's first frame. A view of several frames ends there."""
        sampling = self._encoder.sampling
        self._recent.extend(batch)
        wanted = batch[0].seconds - np.linspace(0, sampling.seconds, sampling.frames)[::-1]
        while len(self._recent) > 1 and self._recent[1].seconds <= wanted[0]:
            self._recent.popleft()
        places = np.searchsorted([frame.seconds for frame in self._recent], wanted, "right") - 1
        pictures = (Image.fromarray(self._recent[max(place, 0)].pixels) for place in places)
        view = np.stack([self._encoder.framing.apply(picture) for picture in pictures])
        if self._changes.is_new(view[-1], only_cuts=only_cuts) or (sampling.frames > 1 and not only_cuts):
            (self._latest,) = encoded(self._encoder, view[None])
        return self._latest


class LivePeople:
    def __init__(self, estimator: PoseEstimator, coverage: Coverage) -> None:
        self._estimator, self._coverage = estimator, coverage
        self._tracker: Tracker | None = None

    def advance(self, batch: Sequence[Frame], *, may_detect: bool) -> list[Track]:
        """The tracks of the last few seconds."""
        if self._tracker is None or batch[-1].pixels.shape != self._shape:
            self._restart(batch)
        assert self._tracker
        batch = [frame for frame in batch if frame.pixels.shape == self._shape]
        self._tracker.follow([frame.pixels for frame in batch])
        if may_detect:
            self._tracker.end_stretch()
        self._seconds.extend(frame.seconds for frame in batch)
        self._count += len(batch)
        # The tracker counts frames, which may have come unevenly.
        counted = np.arange(self._count - len(self._seconds), self._count) / self._per_second
        return [
            dataclasses.replace(track, seconds=np.interp(track.seconds, counted, self._seconds))
            for track in self._tracker.recent(_KEPT_SECONDS)
        ]

    def _restart(self, batch: Sequence[Frame]) -> None:
        span_seconds = batch[-1].seconds - batch[0].seconds
        self._per_second = min((len(batch) - 1) / span_seconds if span_seconds else np.inf, self._coverage.per_second)
        self._tracker = self._estimator.tracker(self._coverage._replace(per_second=self._per_second))
        self._shape: tuple[int, ...] = batch[-1].pixels.shape
        self._seconds: deque[float] = deque(maxlen=int(_KEPT_SECONDS * self._per_second) + 1)
        self._count = 0
