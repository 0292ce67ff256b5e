"""Seeing a video's known actions and movements. No model is loaded until it is used."""

import copy
import dataclasses
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np

from kg.kinds import MOTION_KINDS, EvidenceKind
from video.encoders.network import Backend
from video.encoders.video_text import VideoEncoder
from video.encoders.weights import XCLIP, locate
from video.features import CachedVideo
from video.framing import Scaling
from video.people.estimator import EVERYONE, FOREGROUND, PoseEstimator
from video.people.movements import WINDOW_SECONDS, MovementNetwork, movements, windows_of
from video.people.tracking import Coverage
from video.people.tracks import Track
from video.sampling import SEGMENTS
from video.sources import Source, Video
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.zero_shot.scoring.motion.sightings import SHORTEST_SECONDS, WINDOWS_PER_SECOND, Sightings
from zsar.zero_shot.scoring.motion.vocabularies import motion_names, motion_vocabulary
from zsar_base.errors import InternalError, ZsarError
from zsar_base.maths import dot_products, softmax

# X-CLIP learnt from clips of ten seconds. Its cosines are softened, since a label links to several actions.
_VIEW_SECONDS, _MOST_VIEWS = 10, 4
_ACTION_SHARPNESS = 50
# A longer video's people are followed for a short while in each segment.
_LONGEST_WHOLE_SECONDS = 32
_EXCERPT_SECONDS, _EXCERPT_RATE, _EXCERPT_SIDE = 2, int(FOREGROUND.per_second), 360
# Someone smaller than this share of the largest person is background.
_LEAST_SIZE = 0.5


class Watcher:
    """Scores the known actions and movements among some nodes. Its arrays have a column for each of the `nodes`."""

    def __init__(self, nodes: Sequence[str], preset: Preset, engine: Engine) -> None:
        self._engine = engine
        self._backend = Backend(preset.precision, preset.device, engine)
        self.nodes, self._width = nodes, len(nodes)
        column_of = {name: column for column, name in enumerate(nodes)}
        self._places = {}
        for kind in (kind for kind in MOTION_KINDS if kind in preset.evidence):
            names = enumerate(motion_vocabulary(kind).names)
            if pairs := [(entry, column_of[name]) for entry, name in names if name in column_of]:
                self._places[kind] = np.array(pairs).T

    @classmethod
    def of_everything(cls, preset: Preset, engine: Engine) -> "Watcher":
        return cls([name for kind in MOTION_KINDS for name in motion_vocabulary(kind).names], preset, engine)

    @property
    def kinds(self) -> list[EvidenceKind]:
        return list(self._places)

    def everything(self, video: CachedVideo) -> np.ndarray:
        """Every kind, pooled: [O]."""
        return sum((self.watch(video, kind).pooled for kind in self.kinds), np.zeros(self._width, np.float32))

    def watch(self, video: CachedVideo, kind: EvidenceKind, person: Track | None = None) -> Sightings:
        """With a `person`, the video is their close-up, which starts when they appear."""
        if kind not in self._places or video.duration_seconds < SHORTEST_SECONDS:
            return Sightings(np.empty(0), 0, np.empty((0, self._width), np.float32))
        if kind == "action":
            return self._known_actions(video)
        if person:
            from_start = dataclasses.replace(person, seconds=person.seconds - person.seconds[0])
            return self._movements_of([from_start], _evenly(video.duration_seconds))
        if video.duration_seconds > _LONGEST_WHOLE_SECONDS:
            return self._movements_in_excerpts(video)
        return self._movements_of(self._foreground(video, FOREGROUND), _evenly(video.duration_seconds))

    def movements_at(self, video: CachedVideo, seconds: np.ndarray) -> Sightings:
        """This follows the people through the whole video."""
        if video.duration_seconds < SHORTEST_SECONDS:
            return self._movements_of([], seconds)
        return self.movements_of_people(self.pose_estimator.people(video, EVERYONE).tracks, seconds)

    def movements_of_people(self, tracks: Sequence[Track], seconds: np.ndarray) -> Sightings:
        """Over time, an empty room is common, and must not be left to the frames: they may take it for a fall."""
        return self._movements_of(_in_front(tracks), seconds, expects_people=True)

    @property
    def pose_estimator(self) -> PoseEstimator:
        with _optional_model():
            return self._engine.pose_estimator

    def _foreground(self, video: Video, coverage: Coverage) -> list[Track]:
        return _in_front(self.pose_estimator.people(video, coverage).tracks)

    def _movements_in_excerpts(self, video: CachedVideo) -> Sightings:
        starts = (np.arange(SEGMENTS) + 0.5) * video.duration_seconds / SEGMENTS - _EXCERPT_SECONDS / 2
        within = _evenly(_EXCERPT_SECONDS)
        found = (self._foreground(_excerpt(video, start), FOREGROUND) for start in starts)
        scores = [self._movements_of(tracks, within).scores for tracks in found]
        return Sightings(np.add.outer(starts, within).ravel(), WINDOW_SECONDS, np.concatenate(scores))

    def _movements_of(self, tracks: Sequence[Track], seconds: np.ndarray, *, expects_people: bool = False) -> Sightings:
        """Each movement's best score among the people. While they are all out of sight, it is as likely as any."""
        scores = np.zeros((len(seconds), len(movements())), np.float32)
        for track in (track for track in tracks if track.has_pose.any()):
            near = np.flatnonzero((seconds >= track.seconds[0] - 1) & (seconds <= track.seconds[-1] + 1))
            windows, is_seen = windows_of(track, seconds[near])
            if is_seen.any():
                found = self._engine.once(MovementNetwork, MovementNetwork)(windows[is_seen])
                scores[near[is_seen]] = np.maximum(scores[near[is_seen]], found)
        scores[~scores.any(axis=1)] = (expects_people or bool(tracks)) / len(movements())
        return Sightings(seconds, WINDOW_SECONDS, self._as_columns("movement", scores))

    def _known_actions(self, video: CachedVideo) -> Sightings:
        views = min(math.ceil(video.duration_seconds / _VIEW_SECONDS), _MOST_VIEWS)
        length = min(video.duration_seconds / views, _VIEW_SECONDS)
        encoder = copy.copy(self._engine.once((XCLIP, *self._backend[:2]), self._video_encoder))
        frames = encoder.sampling.frames
        encoder.sampling = dataclasses.replace(encoder.sampling, seconds=length * (frames - 1) / frames)
        features = video.features(encoder, of=views)
        scores = softmax(_ACTION_SHARPNESS * dot_products(features, motion_names().action_vectors))
        scores *= features.any(axis=1, keepdims=True)
        return Sightings(
            (np.arange(views) + 0.5) * video.duration_seconds / views, length, self._as_columns("action", scores)
        )

    def _video_encoder(self) -> VideoEncoder:
        with _optional_model():
            return VideoEncoder(locate(XCLIP, self._engine.cache), self._backend)

    def _as_columns(self, kind: EvidenceKind, scores: np.ndarray) -> np.ndarray:
        result = np.zeros((len(scores), self._width), np.float32)
        if kind in self._places:
            entries, columns = self._places[kind]
            result[:, columns] = scores[:, entries]
        return result


@contextmanager
def _optional_model() -> Iterator[None]:
    """These models are fetched when a video first needs them, which may be long after the scorer was."""
    try:
        yield
    except InternalError:
        raise
    except ZsarError as error:
        raise ZsarError(f"{error}. It is needed to see motion; `--evidence objects` does without it") from error


def _in_front(tracks: Sequence[Track]) -> list[Track]:
    posed = sorted((track for track in tracks if track.has_pose.any()), key=lambda track: -track.prominence)
    sizes = [track.prominence / len(track.seconds) for track in posed]
    return [track for track, size in zip(posed, sizes, strict=True) if size >= _LEAST_SIZE * sizes[0]]


def _evenly(duration_seconds: float) -> np.ndarray:
    count = max(round(duration_seconds * WINDOWS_PER_SECOND), 1)
    return (np.arange(count) + 0.5) * duration_seconds / count


def _excerpt(video: Video, start_seconds: float) -> Video:
    numbers = video.times.frames_at(start_seconds + np.arange(_EXCERPT_SECONDS * _EXCERPT_RATE) / _EXCERPT_RATE)
    frames = np.stack(list(chain.from_iterable(video.read(numbers, Scaling(_EXCERPT_SIDE)))))
    return Video(Source(frames, _EXCERPT_RATE), "pyav")
