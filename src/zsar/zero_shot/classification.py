"""Ranking labels for videos, with the objects and links behind each answer."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from kg.conceptnet.sources import open_conceptnet
from kg.graph import Graph
from kg.labels import as_labels
from video.decoder import VideoError
from video.features import Clip, Source
from video.paths import find_videos
from video.segments import SEGMENTS
from zsar.choices import Effort, Method
from zsar.presets import Preset
from zsar.presets import preset as named_preset
from zsar.results import Failure, Results
from zsar.zero_shot.adaptation import adapted
from zsar.zero_shot.answers import Classification, Evidence, Prediction
from zsar.zero_shot.graphs import Edits, Labels, as_edits
from zsar.zero_shot.methods import METHODS, Ranker
from zsar.zero_shot.observations import Observations, mean_frame
from zsar.zero_shot.pipeline import Pipeline
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least, check_choice
from zsar_base.files import PathLike, one_or_many
from zsar_base.maths import top_indices, unit

if TYPE_CHECKING:
    from zsar.zero_shot.model import Model

Videos = PathLike | np.ndarray | Iterable[PathLike | np.ndarray]

# The segments to score, round by round, until the answer is settled.
_ROUNDS: dict[Effort, list[list[int]]] = {
    "fastest": [[8]],
    "fast": [[5, 10]],
    "balanced": [[7], [11], [2, 14], [0, 4, 9, 12]],
    "full": [list(range(SEGMENTS))],
}
_CLEAR_LEAD = 3.0  # times the runner-up's score
# A frame or two can speak for one shot, but a longer video is likely to have several.
_ONE_SHOT_SECONDS = 20
_EVIDENCE_OBJECTS = 5
_EXPLAINED_LABELS = 10  # unless the caller names a number of labels

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class _Look:
    """What was seen of one video, and each label's score."""

    video: str
    seen: Observations
    scores: np.ndarray
    graph_shares: np.ndarray
    ranker: Ranker

    @cached_property
    def match(self) -> float:
        """Not needed in every round, and it compares the video with every known object."""
        return float(self.ranker.match(self.seen)[0])


class Classifier:
    """One list of labels, ready for any number of videos.

    `model` is a trained TS-GCN or its folder, whose preset is then the default. `conceptnet` is as for
    `build_graph`; the default uses what is already in the store and never the network. `effort` trades
    speed for accuracy; its default is "balanced", or "full" for a preset that averages all frames.
    """

    def __init__(
        self,
        labels: Labels,
        *,
        method: Method = "fused",
        model: "Model | PathLike | None" = None,
        preset: str | Preset | None = None,
        conceptnet: PathLike = "stored",
        edits: Edits = None,
        effort: Effort | None = None,
    ) -> None:
        check_choice("method", method, METHODS)
        check_choice("effort", effort or "full", tuple(_ROUNDS))
        if method == "tsgcn" and model is None:
            raise UsageError("the method tsgcn needs a trained model; `zsar train` makes one")
        self.labels, self.method = as_labels(labels), method
        changes, chosen = as_edits(edits), named_preset(preset or "modern")
        trained = None if model is None else _as_model(model, chosen.device)
        self.pipeline = Pipeline(trained.preset if trained and preset is None else chosen)
        self._effort = effort or ("full" if self.pipeline.preset.sampling == "all" else "balanced")
        text = self.pipeline.scorer_text
        if method == "name" and text is None:
            raise UsageError(f"the method name needs an image-text scorer, and {self.pipeline.scorer.name} is not one")

        if trained and not trained.scorer:
            raise ZsarError("this model learnt from your own matrices, so it has no scorer for videos")
        if trained:
            self.pipeline.check_scorer(trained.scorer, "the model was trained")
            self.graph = self.pipeline.extend_graph(trained.graph, self.labels, open_conceptnet(conceptnet), changes)
        else:
            self.graph = self.pipeline.build_graph(self.labels, open_conceptnet(conceptnet), changes, peers=False)
        _note_unmatched(self.graph, [label.text for label in self.labels])
        self.ranker = Ranker(self.labels, self.graph, text, trained.on(self.graph) if trained else None)
        self._object_scores = self.pipeline.object_scores(self.graph)

    def classify(
        self, videos: Videos, *, top: int | None = None, adapt: bool = False, frame_folders: bool = False
    ) -> Results[Classification]:
        """`videos` are files, folders, or uint8 RGB arrays [T, H, W, 3]. `top` keeps only the best labels.

        With `adapt`, the videos inform one another, so each one's scores depend on the rest of the batch.
        """
        return Results(self.stream(videos, top=top, adapt=adapt, frame_folders=frame_folders))

    def stream(
        self, videos: Videos, *, top: int | None = None, adapt: bool = False, frame_folders: bool = False
    ) -> Iterator[Classification]:
        """As `classify`, but yields each result when it is ready and, unless adapting, keeps none."""
        check_at_least(1, top=top)
        sources = as_sources(videos, frame_folders)
        looks = progress.track(self.pipeline.extractor.map(self._look, sources), "Classifying", len(sources))
        for look in _adapted(list(looks)) if adapt else looks:
            if isinstance(look, VideoError):
                yield Classification(look.video, error=Failure.reported(look.video, look).error)
            else:
                yield self._explained(look, top)

    def segment_scores(self, video: PathLike | np.ndarray, objects: Sequence[str]) -> dict[str, list[float]]:
        """How strongly each of these objects of the graph shows in each of the video's 16 segments."""
        source = video if isinstance(video, np.ndarray) else str(video)
        (scores,) = self.pipeline.extractor.map(lambda clip: self._object_scores(clip.features()), [source])
        if isinstance(scores, VideoError):
            raise scores
        return {name: scores[:, self.graph.objects.index(name)].tolist() for name in objects}

    def observe_each(self, features: np.ndarray) -> Observations:
        """Features [T, D] as T videos of one frame each."""
        return Observations(
            self._object_scores(features)[:, None], unit(features) if self.pipeline.scorer_text else None
        )

    def _observe(self, features: np.ndarray) -> Observations:
        """One video's features [T, D], as the methods take them."""
        frames = mean_frame(features)[None] if self.pipeline.scorer_text else None
        return Observations(self._object_scores(features)[None], frames)

    def _look(self, clip: Clip) -> _Look:
        is_long = self._effort == "balanced" and clip.duration_seconds > _ONE_SHOT_SECONDS
        rounds = _ROUNDS["full" if is_long else self._effort]
        spans, segments, earlier_best = clip.frames_of(), list[int](), None
        for more in rounds:
            segments = sorted(segments + more)
            seen = self._observe(features := clip.features([spans[segment] for segment in segments]))
            (scores,), (through_graph,) = self.ranker.probabilities(self.method, seen)
            look = _Look(clip.name, seen, scores, through_graph / np.maximum(scores, 1e-300), self.ranker)
            if more is rounds[-1] or self._is_settled(look, features, earlier_best):
                break
            earlier_best = int(scores.argmax()) if len(segments) > 1 else None
        return look

    def _is_settled(self, look: _Look, features: np.ndarray, earlier_best: int | None) -> bool:
        """Whether more frames are unlikely to change the answer. With one label they still inform `match`."""
        if len(look.scores) == 1:
            return False
        best = look.scores.argmax()
        leads_clearly = look.scores[best] >= _CLEAR_LEAD * np.partition(look.scores, -2)[-2]
        if len(features) == 1:  # some label leads on a title card too, so it has to match as well
            return leads_clearly and look.match >= 0.5
        if leads_clearly or best == earlier_best:
            return True
        by_frame, _ = self.ranker.probabilities(self.method, self.observe_each(features))
        return bool((by_frame.argmax(axis=1) == best).all())

    def _explained(self, look: _Look, top: int | None) -> Classification:
        best = sorted(range(len(self.labels)), key=lambda index: (-look.scores[index], self.labels[index].phrase))[:top]
        explained = self._evidence(look.seen.scores[0], best[: top or _EXPLAINED_LABELS])
        predictions = [
            Prediction(self.labels[index].text, float(look.scores[index]), float(look.graph_shares[index]), evidence)
            for index, evidence in zip(best, explained + [[] for _ in best], strict=False)
        ]
        return Classification(look.video, look.match, predictions, look.seen.scores.shape[1])

    def _evidence(self, scores: np.ndarray, labels: Sequence[int]) -> list[list[Evidence]]:
        if self.method == "name":
            return [[] for _ in labels]
        seen, evidence = scores.mean(axis=0), []
        for label, terms in zip(labels, self.ranker.contributions(self.method, scores, labels), strict=True):
            found, links = [], self.graph.object_links(self.labels[label].text)
            for index in top_indices(terms, min(_EVIDENCE_OBJECTS, int((terms > 0).sum()))):
                ties = links[name := self.graph.objects[index]]
                found.append(Evidence(name, float(terms[index]), ties[0].source, float(seen[index]), ties))
            evidence.append(found)
        return evidence


def classify(
    videos: Videos,
    labels: Labels,
    *,
    top: int | None = None,
    adapt: bool = False,
    frame_folders: bool = False,
    **options: Any,
) -> Results[Classification]:
    """Rank `labels` for each video. `options` are those of `Classifier`."""
    return Classifier(labels, **options).classify(videos, top=top, adapt=adapt, frame_folders=frame_folders)


def _adapted(looks: list[_Look | VideoError]) -> list[_Look | VideoError]:
    if not (read := [look for look in looks if isinstance(look, _Look)]):
        return looks
    revised = iter(
        adapted(np.stack([look.scores for look in read]), np.concatenate([look.seen.vectors for look in read]))
    )
    return [dataclasses.replace(look, scores=next(revised)) if isinstance(look, _Look) else look for look in looks]


def _as_model(model: "Model | PathLike", device: Device) -> "Model":
    from zsar.zero_shot.model import Model

    return model if isinstance(model, Model) else Model.load(model, device)


def as_sources(videos: Videos, frame_folders: bool = False) -> list[Source]:
    return [
        source
        for video in one_or_many(videos, np.ndarray)
        for source in ([video] if isinstance(video, np.ndarray) else find_videos([video], frame_folders=frame_folders))
    ]


def _note_unmatched(graph: Graph, labels: Sequence[str]) -> None:
    if graph.made_from["conceptnet"] != "none":
        without = set(graph.unmatched())
        if unmatched := [label for label in labels if graph.actions[graph.index(label)] in without]:
            log.info("Linked by text similarity alone, with no ConceptNet edge: %s", ", ".join(unmatched))
