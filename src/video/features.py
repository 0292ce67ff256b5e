"""A video's features, from the cache where possible. Only missing frames are decoded and scored."""

import hashlib
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from video.arrays import ArrayVideo
from video.decoder import OpenVideo, ReaderName, VideoError, open_video
from video.paths import frame_files
from video.scorers.loading import Scorer
from video.segments import SEGMENTS
from zsar_base.cache import shared_cache
from zsar_base.cores import one_blas_thread, usable_cores
from zsar_base.errors import first_line
from zsar_base.files import fingerprint

Sampling = Literal["middle", "all"]
# A path, or uint8 RGB frames [T, H, W, 3] at an even rate.
Source = str | np.ndarray
Result = TypeVar("Result")

# Frame numbers are cached as float32. This is 77 hours at 60 frames a second.
MAX_FRAMES = 2**24


@dataclass(frozen=True)
class Extractor:
    scorer: Scorer
    reader: ReaderName = "pyav"
    sampling: Sampling = "middle"

    def map(self, work: Callable[["Clip"], Result], sources: Iterable[Source]) -> Iterator[Result | VideoError]:
        """`work` on each video, in order. Several run at once, so that decoding overlaps scoring."""
        _ = self.scorer.network  # missing weights fail the run once, not each video

        def work_on(source: Source) -> Result | VideoError:
            try:
                with ExitStack() as resources:
                    return work(Clip(source, self, resources))
            except VideoError as error:
                return error

        width = min(usable_cores() + 1, 12)
        threads = ThreadPoolExecutor(width)
        running: deque[Future[Result | VideoError]] = deque()
        try:
            with one_blas_thread():
                for source in sources:
                    running.append(threads.submit(work_on, source))
                    if len(running) > 4 * width:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


class Clip:
    """One video. The file is opened only if the cache lacks something."""

    def __init__(self, source: Source, extractor: Extractor, resources: ExitStack) -> None:
        self._source, self._extractor, self._resources = source, extractor, resources
        self.name = source if isinstance(source, str) else f"<array {'x'.join(map(str, source.shape))}>"
        self._plans: dict[int, np.ndarray] = {}
        self._identity = f"{extractor.reader}|{_identify(source)}"
        self._opened: OpenVideo | ArrayVideo | None = None

    @property
    def duration_seconds(self) -> float:
        return float(self._plan(SEGMENTS)[0])

    def frames_of(self, segments: int = SEGMENTS) -> list[range]:
        """The frame numbers that stand for each of `segments` equal stretches of playing time."""
        return [range(*bounds) for bounds in self._plan(segments)[1:].astype(int).reshape(-1, 2).tolist()]

    def features(self, spans: Sequence[range] | None = None) -> np.ndarray:
        """The scorer's mean feature over each span of frames, [len(spans), D]; by default, the segments."""
        spans = self.frames_of() if spans is None else spans
        scorer, cache = self._extractor.scorer, shared_cache()
        known = {span: cache.get("frames", self._frames_key(span)) for span in spans}
        if missing := sorted((s for s in known if known[s] is None), key=lambda s: (s.start, s.stop)):
            numbers = sorted({number for span in missing for number in span})
            batches = map(scorer.encode, self._video.read(numbers, scorer.framing))
            means = _span_means(missing, zip(numbers, itertools.chain.from_iterable(batches), strict=True))
            self._check_unchanged()
            cache.put("frames", {self._frames_key(span): mean for span, mean in means.items()})
            known |= means
        return np.stack([feature for span in spans if (feature := known[span]) is not None])

    def is_cached(self) -> bool:
        """Whether all 16 segments are. This decodes nothing."""
        if shared_cache().get("segments", self._plan_key(SEGMENTS)) is None:
            return False
        return all(shared_cache().get("frames", self._frames_key(span)) is not None for span in set(self.frames_of()))

    def cache_entries(self, features: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """The segments' features as another machine's cache would hold them, by kind and key."""
        frames = dict(zip(map(self._frames_key, self.frames_of()), features, strict=True))
        return {"segments": {self._plan_key(SEGMENTS): self._plan(SEGMENTS)}, "frames": frames}

    def _frames_key(self, span: range) -> str:
        scorer = self._extractor.scorer
        return f"{scorer.network.identity}|{scorer.framing}|{self._identity}|{span}"

    def _plan_key(self, segments: int) -> str:
        return f"{self._identity}|{self._extractor.sampling}|{segments}"

    def _plan(self, segments: int) -> np.ndarray:
        """The duration, then each segment's first and past-the-last frame."""
        if segments not in self._plans:
            key = self._plan_key(segments)
            if (plan := shared_cache().get("segments", key)) is None:
                timeline = self._video.timeline
                if len(timeline) >= MAX_FRAMES:
                    raise VideoError(self.name, f"exceeds the limit of {MAX_FRAMES:,} frames")
                if self._extractor.sampling == "all":
                    bounds = [(span.start, span.stop) for span in timeline.segment_frames(segments)]
                else:
                    bounds = [(middle, middle + 1) for middle in timeline.middle_frames(segments)]
                plan = np.append(timeline.duration_seconds, bounds).astype(np.float32)
                shared_cache().put("segments", {key: plan})
            self._plans[segments] = plan
        return self._plans[segments]

    @property
    def was_decoded(self) -> bool:
        return self._opened is not None

    @property
    def _video(self) -> OpenVideo | ArrayVideo:
        # Not a cached_property: before Python 3.12 all instances share its lock, and one slow file would stop the rest.
        if self._opened is None and isinstance(self._source, np.ndarray):
            self._opened = ArrayVideo(self._source)
        elif self._opened is None:
            self._opened = self._resources.enter_context(open_video(self.name, self._extractor.reader))
        return self._opened

    def _check_unchanged(self) -> None:
        if isinstance(self._source, str) and not self._identity.endswith(_identify(self._source)):
            raise VideoError(self._source, "changed while it was being read")


def _identify(source: Source) -> str:
    if isinstance(source, np.ndarray):
        return f"{source.shape}|{source.dtype}|{hashlib.sha256(source.tobytes()).hexdigest()}"
    try:
        files = frame_files(Path(source)) if Path(source).is_dir() else [Path(source)]
        return hashlib.sha256(repr([fingerprint(file) for file in files]).encode()).hexdigest()
    except (OSError, RuntimeError) as error:  # RuntimeError: a loop of symbolic links
        raise VideoError(source, first_line(error)) from error


def _span_means(spans: list[range], features: Iterable[tuple[int, np.ndarray]]) -> dict[range, np.ndarray]:
    """Running sums, so that a long span takes no more memory than a short one."""
    sums: dict[range, np.ndarray] = {}
    upcoming, active = deque(spans), list[range]()
    for number, feature in features:
        while upcoming and upcoming[0].start <= number:
            active.append(upcoming.popleft())
        active = [span for span in active if number in span]
        for span in active:
            sums[span] = sums[span] + feature if span in sums else feature.astype(np.float64)
    return {span: (total / len(span)).astype(np.float32) for span, total in sums.items()}
