"""Ranking labels for videos, with the objects and links behind each answer."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kg.conceptnet.sources import open_conceptnet
from kg.graph import Graph
from kg.kinds import EvidenceKind
from kg.labels import as_labels
from video.errors import VideoError
from video.features import CachedVideo
from video.sampling import SEGMENTS
from video.sources import Source, VideoLike, Videos, as_sources
from zsar.choices import Effort, Method
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.presets import preset as named_preset
from zsar.results import Failure, Results
from zsar.zero_shot.answers import Classification, Evidence, Person, Prediction
from zsar.zero_shot.evidence import Witness
from zsar.zero_shot.graphs import Edits, Labels, as_edits
from zsar.zero_shot.scoring.adaptation import adapted
from zsar.zero_shot.scoring.calibration import note_uncalibrated
from zsar.zero_shot.scoring.effort import ROUNDS, Settled, rank_videos, sees_motion
from zsar.zero_shot.scoring.motion.sightings import Sightings
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.ranker import METHODS, Ranker
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least, check_choice
from zsar_base.files import PathLike
from zsar_base.forks import unforked

if TYPE_CHECKING:
    from video.people.estimator import PoseEstimator
    from video.people.tracks import Track
    from zsar.zero_shot.tsgcn.model import Model

# What is seen for a more doubtful label is seldom really there.
_LEAST_APPLIES_FOR_EVIDENCE, _LEAST_SCORE_FOR_EVIDENCE = 0.3, 0.04
_MOST_PEOPLE = 50
_EXPLAINED_LABELS = 10  # unless the caller names a number of labels

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class _Scored:
    """One video, before its answer is explained. Adapting replaces `scores`.

    `object_spans` [O, 2] says from when to when each object stands out.
    """

    name: str
    settled: Settled
    scores: np.ndarray
    applies: np.ndarray
    object_spans: np.ndarray
    motion: list[Sightings]
    end_seconds: float
    people: "list[tuple[list[int], _Scored]] | None" = None  # each with their box


class Classifier:
    """One list of labels, ready for any number of videos.

    Args:
        labels: Action names, as a list or as one text with commas. By default, the model's classes.
        method: "fused", "name", "objects" or "tsgcn".
        model: A trained `Model`, or its folder.
        preset: "modern", "paper" or a `Preset`. By default the model's, or else "modern".
        conceptnet: As for `build_graph`. The default uses what is already in the store, and never the network.
        edits: A table of links to add and remove, or a list of `Edit`.
        effort: "fastest", "fast", "balanced" or "full". By default "balanced"; with the paper preset, "full".
        engine: An `Engine` to use instead of the shared one.

    Example:
        >>> classifier = zsar.Classifier(["cycling", "swimming"])
        >>> classifier.classify("clip.mp4")[0].predictions[0].label
        'cycling'
    """

    @unforked()
    def __init__(
        self,
        labels: Labels | None = None,
        *,
        method: Method = "fused",
        model: "Model | PathLike | None" = None,
        preset: str | Preset | None = None,
        conceptnet: PathLike = "stored",
        edits: Edits = None,
        effort: Effort | None = None,
        engine: Engine | None = None,
    ) -> None:
        check_choice("method", method, METHODS)
        check_choice("effort", effort or "full", tuple(ROUNDS))
        if method == "tsgcn" and model is None:
            raise UsageError("the method tsgcn needs a trained model; `zsar train` makes one")
        self.method = method
        changes = as_edits(edits)
        chosen = named_preset(preset or "modern")
        trained = None if model is None else _as_model(model, chosen.device)
        self.labels = as_labels(trained.seen if trained and labels is None else () if labels is None else labels)
        self.pipeline = Pipeline(trained.preset if trained and preset is None else chosen, engine)
        self._effort = effort or ("full" if self.pipeline.preset.sampling == "all" else "balanced")
        if method == "name":
            self.pipeline.text_scorer("the method name")

        if trained and not trained.scorer:
            raise ZsarError("this model learnt from your own matrices, so it has no scorer for videos")
        if trained:
            self.pipeline.check_scorer(trained.scorer, "the model was trained")
            self.graph = self.pipeline.extend_graph(trained.graph, self.labels, open_conceptnet(conceptnet), changes)
        else:
            self.graph = self.pipeline.build_graph(self.labels, open_conceptnet(conceptnet), changes, peers=False)
        _note_unmatched(self.graph, [label.text for label in self.labels])
        self.graph = self.graph.with_only(self.pipeline.preset.evidence)
        self.panel = Panel(self.pipeline.scorers, self.graph)
        self.watcher = self.pipeline.watcher(self.graph)
        self.sees_motion = sees_motion(method, self._effort)
        self.ranker = Ranker(self.labels, self.panel, trained.on(self.graph) if trained else None)
        # Whether each label is one that frames alone cannot judge, and poses are used for.
        self.is_movement = self.ranker.judge.motion_links.needs_motion & self.sees_motion
        self._witness = Witness(self.panel)
        self.is_calibrated = self.ranker.judge.is_calibrated
        if not self.is_calibrated:
            note_uncalibrated(self.pipeline.preset.scorer)

    def classify(
        self,
        videos: Videos,
        *,
        top: int | None = None,
        adapt: bool = False,
        people: bool = False,
        frame_folders: bool = False,
        frame_rate: float | None = None,
    ) -> Results[Classification]:
        """Rank the labels for each video. The arguments and the result are those of `zsar.classify`."""
        return Results(
            self.stream(videos, top=top, adapt=adapt, people=people, frame_folders=frame_folders, frame_rate=frame_rate)
        )

    def stream(
        self,
        videos: Videos,
        *,
        top: int | None = None,
        adapt: bool = False,
        people: bool = False,
        frame_folders: bool = False,
        frame_rate: float | None = None,
    ) -> Iterator[Classification]:
        """As `classify`, but yields each result when it is ready and, unless adapting, keeps none."""
        check_at_least(1, top=top)
        sources = as_sources(videos, frame_folders, frame_rate)
        score = partial(self._score_with_people, self.pipeline.engine.pose_estimator) if people else self._score
        outcomes = progress.track(self.pipeline.map(score, sources), "Classifying", len(sources))
        for outcome in _adapted(list(outcomes)) if adapt else outcomes:
            if isinstance(outcome, VideoError):
                error = Failure.reported(outcome.video, outcome).error
                yield Classification(outcome.video, error=error, people=[] if people else None)
            else:
                yield self._explained(outcome, top)

    def classify_open(self, video: CachedVideo) -> Classification:
        return self._explained(self._score(video), None)

    def segment_scores(self, video: VideoLike, objects: Sequence[str]) -> dict[str, list[float]]:
        """How strongly each of these objects of the graph shows in each of the video's 16 segments."""
        observe = partial(self.panel.observe_moments, moments=range(SEGMENTS), of=SEGMENTS)
        (outcome,) = self.pipeline.map(observe, [Source(video)])
        if isinstance(outcome, VideoError):
            raise outcome
        return {name: outcome.scores[0, :, self.graph.objects.index(name)].tolist() for name in objects}

    def _score(self, video: CachedVideo, person: "Track | None" = None) -> _Scored:
        """With a `person`, the video is their close-up, and its times start when they appear."""
        sighted: dict[EvidenceKind, Sightings] = {}
        start_seconds = float(person.seconds[0]) if person else 0

        def observe(videos: np.ndarray, segments: list[int]) -> Observations:
            return self.panel.observe(video, segments)

        def watch(videos: np.ndarray, kind: EvidenceKind) -> np.ndarray:
            if kind not in sighted:
                found = self.watcher.watch(video, kind, person)
                sighted[kind] = found._replace(seconds=start_seconds + found.seconds)
            return sighted[kind].pooled[None]

        durations = np.array([video.duration_seconds])
        (settled,) = rank_videos(self.ranker, self.method, self._effort, durations, observe, watch)
        covering = self.panel.observe(video, settled.covering)
        judge, sparing = self.ranker.judge, self._effort == "balanced"
        is_wanted = self.sees_motion and judge.wants_movements(covering, sparing=sparing).any()
        (applies,) = judge.applies(covering, watch(settled.videos, "movement") if is_wanted else None, sparing=sparing)
        shares = _spans(self.panel.standing_out(video, settled.covering), settled.covering)
        spans, end_seconds = start_seconds + video.duration_seconds * shares, start_seconds + video.duration_seconds
        return _Scored(video.name, settled, settled.ranking.scores[0], applies, spans, [*sighted.values()], end_seconds)

    def _score_with_people(self, estimator: "PoseEstimator", video: CachedVideo) -> _Scored:
        from video.people.closeups import close_up

        found, people = estimator.people(video), []
        for track in found.tracks[:_MOST_PEOPLE]:
            with CachedVideo(close_up(video, found, track), "pyav", self.pipeline.engine.cache) as own:
                people.append((found.usual_box(track), self._score(own, track)))
        if len(found.tracks) > _MOST_PEOPLE:
            log.warning(
                "%s: of %d people, the %d most prominent are ranked.", video.name, len(found.tracks), _MOST_PEOPLE
            )
        return dataclasses.replace(self._score(video), people=people)

    @unforked()
    def _explained(self, video: _Scored, top: int | None) -> Classification:
        ranking = video.settled.ranking
        (graph_shares,) = ranking.through_graph / np.maximum(ranking.scores, 1e-300)
        order = sorted(range(len(self.labels)), key=lambda index: (-video.scores[index], self.labels[index].phrase))
        evidence = self._evidence(video, order[: top or _EXPLAINED_LABELS])
        predictions = [
            Prediction(
                self.labels[index].text,
                float(video.scores[index]),
                float(graph_shares[index]),
                evidence.get(index, []),
                float(video.applies[index]) if self.is_calibrated else None,
            )
            for index in order[:top]
        ]
        match = float(video.applies.max()) if self.is_calibrated else None
        result = Classification(video.name, match, predictions, len(video.settled.segments))
        if video.people is None:
            return result
        people = [
            Person(number, box, self._explained(own, top).predictions)
            for number, (box, own) in enumerate(video.people, 1)
        ]
        return dataclasses.replace(result, people=people)

    def _evidence(self, video: _Scored, labels: Sequence[int]) -> dict[int, list[Evidence]]:
        is_plausible = (video.applies >= _LEAST_APPLIES_FOR_EVIDENCE) | (not self.is_calibrated)
        is_plausible &= video.scores >= min(_LEAST_SCORE_FOR_EVIDENCE, video.scores.max())
        # Nothing that is seen can show an absence.
        labels = [label for label in labels if is_plausible[label] and not self.ranker.judge.claims[label].denied]
        if self.method == "name" or not labels:
            return {}
        (scores,) = video.settled.observations.scores
        evidence = {}
        for label, terms in zip(labels, self.ranker.contributions(self.method, scores, labels), strict=True):
            text = self.labels[label].text
            of_motion = [item for each in video.motion for item in self._witness.motion(text, each, video.end_seconds)]
            evidence[label] = of_motion + self._witness.objects(
                text, video.scores[label], terms, scores.mean(axis=0), video.object_spans
            )
        return evidence


def classify(
    videos: Videos,
    labels: Labels | None = None,
    *,
    top: int | None = None,
    adapt: bool = False,
    people: bool = False,
    frame_folders: bool = False,
    frame_rate: float | None = None,
    method: Method = "fused",
    model: "Model | PathLike | None" = None,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    edits: Edits = None,
    effort: Effort | None = None,
    engine: Engine | None = None,
) -> Results[Classification]:
    """Rank action names for each video, with the evidence behind each answer.

    Args:
        videos: One or several of: a file, a folder to search, a file's bytes, a binary file object, or uint8 RGB
            frames [T, H, W, 3].
        labels: Action names, as a list or as one text with commas. By default, the model's classes.
        top: Keep only so many of the best labels.
        adapt: Let the videos inform one another. Each one's scores then depend on the rest of the batch.
        people: Also rank the labels for each person, from that person's part of the picture.
        frame_folders: Take each folder of images as one video.
        frame_rate: The frames a second of arrays and frame folders. By default 25.
        method, model, preset, conceptnet, edits, effort, engine: As for `Classifier`.

    Returns:
        A list with a `Classification` for each video, which also has `to_pandas`.

    Example:
        >>> (result,) = zsar.classify("clip.mp4", ["cycling", "swimming"])
        >>> result.predictions[0].label
        'cycling'
    """
    classifier = Classifier(
        labels,
        method=method,
        model=model,
        preset=preset,
        conceptnet=conceptnet,
        edits=edits,
        effort=effort,
        engine=engine,
    )
    return classifier.classify(
        videos, top=top, adapt=adapt, people=people, frame_folders=frame_folders, frame_rate=frame_rate
    )


def _spans(stands_out: np.ndarray, segments: list[int]) -> np.ndarray:
    """From [segments, O] to each object's first and last segment, as shares of the video [O, 2]; NaN if it has none."""
    numbers = np.array(segments)[:, None]
    first, last = np.where(stands_out, numbers, SEGMENTS).min(axis=0), np.where(stands_out, numbers, -1).max(axis=0)
    return np.where(last[:, None] >= 0, np.column_stack([first, last + 1]) / SEGMENTS, np.nan)


def _adapted(outcomes: list[_Scored | VideoError]) -> list[_Scored | VideoError]:
    videos = [outcome for outcome in outcomes if isinstance(outcome, _Scored)]
    if not videos:
        return outcomes
    vectors = np.concatenate([video.settled.observations.vectors for video in videos])
    revised = iter(adapted(np.stack([video.scores for video in videos]), vectors))
    return [dataclasses.replace(each, scores=next(revised)) if isinstance(each, _Scored) else each for each in outcomes]


def _as_model(model: "Model | PathLike", device: Device) -> "Model":
    from zsar.zero_shot.tsgcn.model import Model

    return model if isinstance(model, Model) else Model.load(model, device)


def _note_unmatched(graph: Graph, labels: Sequence[str]) -> None:
    if graph.made_from["conceptnet"] != "none":
        without = set(graph.unmatched())
        if unmatched := [label for label in labels if graph.actions[graph.index(label)] in without]:
            log.info("Linked by text similarity alone, with no ConceptNet edge: %s", ", ".join(unmatched))
