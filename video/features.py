"""A video's features, from the cache where possible. Only missing frames are decoded and scored."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from video import stillness
from video.decoder import ReaderName
from video.encoders.base import Encoder, encoded
from video.errors import VideoError
from video.runtime import Runtime
from video.sampling import SEGMENTS, Sampling
from video.sources import Source, Video
from zsar_base.cache import Cache
from zsar_base.forks import unforked

Result = TypeVar("Result")
CacheEntries = dict[str, dict[str, np.ndarray]]  # by kind and key

# Frame numbers are cached as float32. This is 77 hours at 60 frames a second.
MAX_FRAMES = 2**24
# In segments: far enough to leave a title behind, and odd, so that every segment has its turn.
_STAND_IN_STRIDE = 7
# Changes may be far apart, and one that was scored alone would leave the other cores idle.
_CHANGES_AT_ONCE = 16


class CachedVideo(Video):
    """A video that is decoded only if the cache lacks something."""

    def __init__(self, source: Source, reader: ReaderName, cache: Cache) -> None:
        super().__init__(source, reader)
        self._cache = cache
        self.identity = self.identity_in(cache)
        self.callback(cache.record_uses)
        self._plans: dict[str, np.ndarray] = {}
        # All that was read from the cache or added to it, if set. Another machine can then take it over.
        self.entries_used: CacheEntries | None = None

    @property
    def duration_seconds(self) -> float:
        return float(self._plan(Sampling(), SEGMENTS)[0])

    def features(self, encoder: Encoder, segments: Sequence[int] | None = None, of: int = SEGMENTS) -> np.ndarray:
        """[len(segments), D], for these of `of` equal stretches of playing time; by default for all of them."""
        spans = self._spans(encoder, range(of) if segments is None else segments, of)
        keys = {span: self._key(encoder, span) for span in spans}
        known = {span: found for span, key in keys.items() if (found := self._cache.get("frames", key)) is not None}
        if missing := sorted(keys.keys() - known.keys(), key=lambda span: (span.start, span.stop)):
            numbers = sorted({number for span in missing for number in span})
            known |= _span_means(missing, zip(numbers, self._encoded(encoder, numbers), strict=True))
            self.check_unchanged()
            self._cache.put("frames", {keys[span]: known[span] for span in missing})
        if self.entries_used is not None:
            self.entries_used["frames"] |= {keys[span]: feature for span, feature in known.items()}
            self.entries_used["segments"] |= self._plans
        return np.stack([known[span] for span in spans])

    def moments(self, encoder: Encoder, segments: range, of: int) -> np.ndarray:
        """As `features`, for following a video through time: while the picture stays the same, so does the feature."""
        if encoder.sampling != Sampling():
            return self.features(encoder, segments, of)
        key = f"{self.identity}|{encoder.framing}|{segments}|{of}|{stillness.VERSION}"
        if (stand_ins := self._cache.get("stand-ins", key)) is None:
            stand_ins = np.array(list(self._score_changes(encoder, segments, of)))
            self.check_unchanged()
            self._cache.put("stand-ins", {key: stand_ins})
        return self.features(encoder, [segments[int(position)] for position in stand_ins], of)

    def sample(self, encoder: Encoder, segments: Sequence[int] | None = None) -> np.ndarray:
        """As `features`, for judging the whole video: a segment that shows nothing gives way to one that does."""
        chosen = np.array(range(SEGMENTS) if segments is None else segments)
        features = self.features(encoder, chosen.tolist())
        for attempt in range(1, SEGMENTS if encoder.marks_empty_views else 1):
            if not (is_empty := ~features.any(axis=1)).any():
                break
            stand_ins = (chosen[is_empty] + attempt * _STAND_IN_STRIDE) % SEGMENTS
            features[is_empty] = self.features(encoder, stand_ins.tolist())
        return features

    def is_cached(self, encoder: Encoder) -> bool:
        """Whether all 16 segments are. This decodes nothing."""
        if self._cache.get("segments", self._plan_key(encoder.sampling, SEGMENTS)) is None:
            return False
        spans = self._spans(encoder, range(SEGMENTS), SEGMENTS)
        return all(self._cache.get("frames", self._key(encoder, span)) is not None for span in spans)

    def _score_changes(self, encoder: Encoder, segments: range, of: int) -> Iterator[int]:
        """For each segment, the position of the latest one that showed a change. Those are scored on the way."""
        spans = self._spans(encoder, segments, of)
        changes, latest = stillness.Changes(), 0
        unscored = {}
        batches = self.read([span.start for span in spans], encoder.framing)
        for position, frame in enumerate(itertools.chain.from_iterable(batches)):
            if changes.is_new(frame):
                latest = position
                if self._cache.get("frames", key := self._key(encoder, spans[position])) is None:
                    unscored[key] = frame
            yield latest
            if unscored and (len(unscored) == _CHANGES_AT_ONCE or position == len(spans) - 1):
                features = encoded(encoder, np.stack(list(unscored.values()))[:, None])
                self.check_unchanged()
                self._cache.put("frames", dict(zip(unscored, features, strict=True)))
                unscored = {}

    def _encoded(self, encoder: Encoder, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        """The feature of the view around each frame."""
        for views in self._views(encoder, numbers):
            yield from encoded(encoder, views)

    def _views(self, encoder: Encoder, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        sampling = encoder.sampling
        if sampling.frames == 1:
            yield from (np.stack(batch)[:, None] for batch in self.read(numbers, encoder.framing))
            return
        times, offsets = self.times, np.linspace(-0.5, 0.5, sampling.frames) * sampling.seconds
        for number in numbers:
            batches = self.read(times.frames_at(times.start_seconds[number] + offsets), encoder.framing)
            yield np.stack(list(itertools.chain.from_iterable(batches)))[None]

    def _spans(self, encoder: Encoder, segments: Sequence[int], of: int) -> list[range]:
        """For each segment, the frames that its views are centred on."""
        bounds = self._plan(encoder.sampling, of)[1:].reshape(of, 2)
        return [range(first, stop) for first, stop in bounds[list(segments)].astype(int).tolist()]

    def _key(self, encoder: Encoder, span: range) -> str:
        view = encoder.framing, encoder.sampling.frames, encoder.sampling.seconds
        return f"{encoder.identity}|{view}|{self.identity}|{span}"

    def _plan_key(self, sampling: Sampling, segments: int) -> str:
        return f"{self.identity}|{sampling.views}|{segments}"

    def _plan(self, sampling: Sampling, segments: int) -> np.ndarray:
        """The duration, then each segment's first and past-the-last frame."""
        key = self._plan_key(sampling, segments)
        plan = self._plans[key] if key in self._plans else self._cache.get("segments", key)
        if plan is None:
            times = self.times
            if len(times) >= MAX_FRAMES:
                raise VideoError(self.name, f"exceeds the limit of {MAX_FRAMES:,} frames")
            if sampling.views == "all":
                bounds = [(span.start, span.stop) for span in times.segment_frames(segments)]
            else:
                bounds = [(middle, middle + 1) for middle in times.middle_frames(segments)]
            plan = np.append(times.duration_seconds, bounds).astype(np.float32)
            self._cache.put("segments", {key: plan})
        self._plans[key] = plan
        return plan


def map_videos(
    work: Callable[[CachedVideo], Result], sources: Iterable[Source], reader: ReaderName, runtime: Runtime
) -> Iterator[Result | VideoError]:
    """`work` on each video, in order."""
    cache = runtime.cache

    def work_on(source: Source) -> Result | VideoError:
        try:
            with unforked(), CachedVideo(source, reader, cache) as video:
                return work(video)
        except VideoError as error:
            return error

    return runtime.map_in_order(work_on, sources)


def _span_means(spans: list[range], features: Iterable[tuple[int, np.ndarray]]) -> dict[range, np.ndarray]:
    """Running sums, so that a long span takes no more memory than a short one."""
    sums: dict[range, np.ndarray] = {}
    upcoming = deque(spans)
    active: list[range] = []
    for number, feature in features:
        while upcoming and upcoming[0].start <= number:
            active.append(upcoming.popleft())
        active = [span for span in active if number in span]
        for span in active:
            sums[span] = sums[span] + feature if span in sums else feature.astype(np.float64)
    return {span: (total / len(span)).astype(np.float32) for span, total in sums.items()}
