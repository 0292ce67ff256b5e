"""The actions and objects in a video, with no labels given.

objects     the names in the whole vocabulary that fit the frames best
candidates  the shipped actions, and ConceptNet's for those objects, that the frames or the motion speak for
actions     the candidates as `classify` ranks them, if anyone is there to do them
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from PIL import Image

from kg.conceptnet.sources import open_conceptnet
from kg.doings import doings_with
from kg.kinds import MOTION_KINDS, name_and_kind
from kg.labels import Label
from video.errors import VideoError
from video.features import CachedVideo
from video.framing import Scaling
from video.people.estimator import EVERYONE, LARGEST_SIDE
from video.people.movements import movements
from video.sampling import SEGMENTS
from video.sources import Videos, as_sources
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Answer, Failure, LabelScore, Results
from zsar.zero_shot.classification import Classifier
from zsar.zero_shot.scoring.motion.vocabularies import motion_names
from zsar.zero_shot.scoring.motion.watcher import Watcher
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import UsageError, check_at_least
from zsar_base.files import PathLike
from zsar_base.maths import dot_products, softmax, top_indices, unit
from zsar_base.words import label_key

_FEW_SEGMENTS, _FEW_SEGMENTS_SECONDS = [2, 7, 11, 14], 20
_CANDIDATES_BY_FRAMES, _CANDIDATES_BY_MOTION = 10, 3
_OBJECTS_LOOKED_UP = 3
# Two names whose node vectors have this cosine say the same, so only the better one is given.
_SAME_MEANING = 0.9
# Some rare name always fits a frame well. This is taken from its cosine, for each unit of its node vector's length.
_RARITY_COST = 0.08
_LEAST_APPLIES, _LEAST_ACTION_SCORE, _LEAST_OBJECT_SCORE = 0.1, 0.01, 0.04
_LEAST_PERSON_SCORE, _MOST_LOOKS = 0.2, 6


@dataclass(frozen=True)
class Description(Answer):
    """Each list is best first, and empty where nothing is seen. Or `error` says why the video could not be read."""

    video: str
    actions: list[LabelScore] = field(default_factory=list)
    objects: list[LabelScore] = field(default_factory=list)
    error: str | None = None

    def rows(self) -> list[dict[str, Any]]:
        empty = {"video": self.video, "kind": None, "label": None, "score": None, "error": self.error}
        pairs = [*(("action", each) for each in self.actions), *(("object", each) for each in self.objects)]
        return [empty | {"kind": kind} | vars(each) for kind, each in pairs] or [empty]


def describe(
    videos: Videos,
    *,
    top: int = 5,
    frame_folders: bool = False,
    frame_rate: float | None = None,
    preset: str | Preset = "modern",
    conceptnet: PathLike = "stored",
    engine: Engine | None = None,
) -> Results[Description]:
    """Name the actions and objects in each video, with no labels given.

    Args:
        videos, frame_folders, frame_rate: As for `classify`.
        top: The most actions, and the most objects, to give.
        preset: "modern" or a `Preset`.
        conceptnet: Where further actions come from, as for `build_graph`.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        For each video, its `actions` and `objects`, each with a `label` and a `score`.

    Example:
        >>> zsar.describe("clip.mp4")[0].actions[0].label
        'riding a bike'
    """
    check_at_least(1, top=top)
    sources, pipeline = as_sources(videos, frame_folders, frame_rate), Pipeline(preset, engine)
    outcomes = pipeline.map(_Describer(pipeline, conceptnet, top).describe, sources)
    return Results(
        Description(each.video, error=Failure.reported(each.video, each).error)
        if isinstance(each, VideoError)
        else each
        for each in progress.track(outcomes, "Describing", len(sources))
    )


class _Describer:
    def __init__(self, pipeline: Pipeline, conceptnet: PathLike, top: int) -> None:
        self._pipeline, self._top = pipeline, top
        self._scorer = pipeline.text_scorer("describing")
        if not (text := self._scorer.text_space) or not text.is_shipped:
            raise UsageError("describing needs the default scorer, whose vectors for all the names are shipped")
        self._text, self._conceptnet = text, open_conceptnet(conceptnet)
        self._objects = self._scorer.vocabulary.names
        self._object_vectors = text.object_vectors(self._objects)
        self._object_nodes = text.of_objects(self._objects)
        self._rarity_costs = _RARITY_COST * np.linalg.norm(self._object_nodes, axis=1)
        self._names = [*motion_names().actions, *motion_names().activities, *movements()]
        self._watcher = Watcher.of_everything(pipeline.preset, pipeline.engine)

    def describe(self, video: CachedVideo) -> Description:
        segments = _FEW_SEGMENTS if video.duration_seconds <= _FEW_SEGMENTS_SECONDS else list(range(SEGMENTS))
        frames = video.sample(self._scorer, segments)
        if not len(frames := frames[frames.any(axis=1)]):
            return Description(video.name)
        objects = self._objects_in(frames)
        if not self._shows_someone(video, segments):
            return Description(video.name, [], objects[: self._top])
        return Description(
            video.name, self._ranked(video, self._candidates(video, frames, objects)), objects[: self._top]
        )

    def _objects_in(self, frames: np.ndarray) -> list[LabelScore]:
        cosines = dot_products(frames, self._object_vectors) - self._rarity_costs
        scores = softmax(self._text.constants.sharpness * cosines).mean(axis=0)
        best = [
            each
            for each in top_indices(scores, 4 * max(self._top, _OBJECTS_LOOKED_UP))
            if scores[each] >= _LEAST_OBJECT_SCORE
        ]
        return _distinct(
            [LabelScore(self._objects[each], float(scores[each])) for each in best], self._object_nodes[best]
        )

    def _shows_someone(self, video: CachedVideo, segments: Sequence[int]) -> bool:
        """Some action fits even an empty car park, so a person, or part of one, has to be detected."""
        cache, estimator = self._pipeline.engine.cache, self._watcher.pose_estimator
        if (
            scores := cache.get("someone", key := f"{estimator.identity}|{_LEAST_PERSON_SCORE}|{video.identity}")
        ) is None:
            middles = video.times.middle_frames(SEGMENTS)
            numbers = sorted({middles[segment] for segment in segments[:: len(segments) // _MOST_LOOKS + 1]})
            frames = [*chain.from_iterable(video.read(numbers, Scaling(LARGEST_SIDE, may_enlarge=False)))]
            found = (estimator.detector(Image.fromarray(each), EVERYONE.pixel_bounds).scores for each in frames)
            scores = next((each for each in found if (each >= _LEAST_PERSON_SCORE).any()), np.empty(0))
            video.check_unchanged()
            cache.put("someone", {key: scores})
        return bool(len(scores))

    def _candidates(self, video: CachedVideo, frames: np.ndarray, objects: list[LabelScore]) -> list[Label]:
        things = [each.label for each in objects[:_OBJECTS_LOOKED_UP]]
        labels = list(map(Label, [*self._names, *doings_with(things, self._conceptnet)]))
        fits = self._text.name_logits(frames, self._text.label_vectors([label.phrase for label in labels]))
        chosen = [
            labels[each] for each in top_indices(softmax(fits).mean(axis=0), max(_CANDIDATES_BY_FRAMES, 2 * self._top))
        ]
        for kind in MOTION_KINDS:
            scores = self._watcher.watch(video, kind).pooled
            chosen += [
                Label(name_and_kind(self._watcher.nodes[each])[0])
                for each in top_indices(scores, _CANDIDATES_BY_MOTION)
                if scores[each] > 0
            ]
        return list({label_key(label.text): label for label in chosen}.values())

    def _ranked(self, video: CachedVideo, candidates: list[Label]) -> list[LabelScore]:
        names, pipeline = [label.text for label in candidates], self._pipeline
        classifier = Classifier(names, preset=pipeline.preset, conceptnet="none", engine=pipeline.engine)
        likely = [
            LabelScore(each.label, each.score)
            for each in classifier.classify_open(video).predictions
            if (each.applies or 0) >= _LEAST_APPLIES and each.score >= _LEAST_ACTION_SCORE
        ]
        return (
            _distinct(likely, self._text.of_labels([Label(each.label) for each in likely]))[: self._top]
            if likely
            else []
        )


def _distinct(ranked: list[LabelScore], node_vectors: np.ndarray) -> list[LabelScore]:
    is_same = dot_products(unit(node_vectors), unit(node_vectors)) >= _SAME_MEANING
    kept: list[int] = []
    for position in range(len(ranked)):
        if not is_same[position, kept].any():
            kept.append(position)
    return [ranked[position] for position in kept]
