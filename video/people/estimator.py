"""The people in a video, from the cache where possible."""

import math
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image

from video.encoders.weights import DETR, digest_of, locate
from video.framing import Framing, Scaling
from video.people.detector import PersonDetector
from video.people.landmarks import PoseNetwork
from video.people.tracking import Coverage, Tracker
from video.people.tracks import People
from video.people.weights import pose_weights
from video.runtime import Runtime
from video.sources import Video
from zsar_base.files import PathLike

EVERYONE = Coverage(per_second=15, most_people=8, least_size=0, pixel_bounds=(320 * 240, 640 * 360), looks=3)
# Enough to tell a video's main movement, for under half the cost.
FOREGROUND = Coverage(per_second=7, most_people=2, least_size=0.7, pixel_bounds=(192 * 144, 384 * 216), looks=3)
# Enough to follow a fall, and no more than two slow cores can keep up with.
LIVE = Coverage(per_second=15, most_people=2, least_size=0.5, pixel_bounds=(192 * 144, 256 * 144), looks=2)
_STRETCH_SECONDS = 2
# Larger frames are scaled down to this shorter side.
LARGEST_SIDE = 720
# Raise this when a video would give other tracks, so that cached ones are not reused.
_VERSION = 3


class PoseEstimator:
    """`folder` has a landmark model of BlazePose's, and may have a DETR model too."""

    def __init__(self, runtime: Runtime, folder: PathLike | None = None) -> None:
        self._runtime = runtime
        weights = pose_weights(folder)
        has_detector = folder is not None and Path(folder, "config.json").expanduser().exists()
        detector = locate(str(folder) if has_detector else DETR, runtime.cache)
        self._network, self.detector = PoseNetwork(weights), PersonDetector(detector, runtime)
        # What a skeleton model keeps, to recognise the estimator later.
        self.record = {"name": weights.name if folder else "BlazePose", "digest": digest_of([weights], runtime.cache)}
        self.identity = f"{self.record['digest']}|{detector.digest()}|{_VERSION}"

    def people(self, video: Video, coverage: Coverage = EVERYONE) -> People:
        key = f"{self.identity}|{coverage}|{video.identity_in(self._runtime.cache)}"
        if (vector := self._runtime.cache.get("people", key)) is None:
            vector = self._followed(video, coverage).to_vector()
            video.check_unchanged()
            self._runtime.cache.put("people", {key: vector})
        return People.from_vector(vector)

    def tracker(self, coverage: Coverage) -> Tracker:
        return Tracker(self.detector, self._network, coverage)

    def _followed(self, video: Video, coverage: Coverage) -> People:
        times = video.times
        ((first,),) = video.read([0], Scaling())
        size = np.array(first.shape[1::-1])
        reduced = np.round(size * min(LARGEST_SIDE / size.min(), 1)).astype(int)
        per_second = min(coverage.per_second, times.frames_per_second)
        numbers = times.frames_at(times.evenly(per_second))
        framing = Framing(int(reduced[0]), int(reduced[1]), resample=Image.Resampling.BILINEAR.value)
        frames = chain.from_iterable(video.read(numbers, framing))

        tracker = self.tracker(coverage._replace(per_second=per_second))
        stretches = math.ceil(len(numbers) / per_second / _STRETCH_SECONDS)
        while stretch := list(islice(frames, math.ceil(len(numbers) / stretches))):
            tracker.follow(stretch)
            tracker.end_stretch()
        tracks = sorted((track.scaled(size / reduced) for track in tracker.finish()), key=lambda each: -each.prominence)
        return People(tracks, tuple(size.tolist()), times.duration_seconds)
