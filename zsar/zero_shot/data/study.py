"""A data set with its graph, and what the scorers saw in it: from the videos, or from stored matrices."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kg.conceptnet.sources import open_conceptnet
from kg.graph import Graph
from kg.labels import Label, as_labels
from kg.negation import claim_of
from kg.vocabulary import Vocabulary
from video.errors import VideoError
from video.features import CachedVideo
from video.sampling import SEGMENTS
from video.sources import Source
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure
from zsar.zero_shot.data.dataset import Dataset
from zsar.zero_shot.data.matrices import Matrix, find_matrix, size_of
from zsar.zero_shot.graphs import as_graph, preset_for
from zsar.zero_shot.scoring.built_in import StoredScores
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike


@dataclass(frozen=True)
class Observed:
    """`dataset` holds the examples that could be read. `scorer_record` is empty for a user's own matrices.

    `motion` has the scores [B, O] of the known actions and movements, whose columns are 0 in the `observations`.
    """

    dataset: Dataset
    observations: Observations
    motion: np.ndarray
    durations_seconds: np.ndarray
    has_videos: bool
    scorer_record: dict[str, str]
    failed: list[Failure]


class _Reading(NamedTuple):
    """One video. A matrix does not record the duration."""

    observations: Observations
    duration_seconds: float = 0.0


class Study:
    """Without a graph, one is built for the data set's classes."""

    def __init__(
        self,
        dataset: Dataset,
        graph: Graph | PathLike | None = None,
        features: PathLike | None = None,
        preset: str | Preset | None = None,
        conceptnet: PathLike = "stored",
        engine: Engine | None = None,
    ) -> None:
        self._features = None if features is None else Path(features)
        given = None if graph is None else as_graph(graph)
        self.pipeline = Pipeline(preset_for(preset, given), engine)
        self.graph = given or self._built_graph(dataset, conceptnet)
        if missing := [name for name in dataset.classes if self.graph.find(name) is None]:
            raise ZsarError(
                f"the graph lacks {len(missing)} of the classes in {dataset.path}, such as {missing[0]!r}; "
                "build it for this data set"
            )

    def observe(self, dataset: Dataset, segments: Sequence[int] | None = None, *, with_motion: bool = True) -> Observed:
        """Unreadable videos are reported and left out.

        By default all the segments are scored, and their features averaged. Given `segments` are kept apart.
        """
        files = self._matrix_files(dataset)
        if files and segments:
            raise UsageError("matrices hold every segment and no frames, so they allow only the effort full")
        record = self._checked_record(files) if files else self.pipeline.scorer_record()
        has_videos = bool(record) and not dataset.holds_matrices
        panel = panel_for(self.pipeline, self.graph, has_videos=has_videos)
        outcomes = (
            self._from_matrices(dataset, files, record)
            if files
            else self._from_videos(dataset, panel, segments, with_motion)
        )
        if files and panel.text_scorers:
            outcomes = map(_with_features, outcomes, self._from_videos(dataset, panel, None, False))

        readings, failed, is_read = [], [], []
        for outcome in progress.track(outcomes, "Reading videos", len(dataset.examples)):
            is_read.append(isinstance(outcome, _Reading))
            if isinstance(outcome, _Reading):
                readings.append(outcome._replace(observations=_one_row_if_still(outcome.observations)))
            else:
                failed.append(Failure.reported(outcome.video, outcome))
        if not readings:
            hint = "; its paths are relative to the table's own folder" if Path(dataset.path).is_file() else ""
            raise ZsarError(f"{dataset.path}: none of its videos could be read{hint}")
        durations = np.array([reading.duration_seconds for reading in readings])
        observations, is_motion = _stacked(readings), self.graph.evidence_kinds != "object"
        motion = observations.scores.mean(axis=1) * is_motion
        observations.scores[:, :, is_motion] = 0
        return Observed(dataset.where(np.array(is_read)), observations, motion, durations, has_videos, record, failed)

    def _built_graph(self, dataset: Dataset, conceptnet: PathLike) -> Graph:
        # A user's own matrices name the only objects that a graph for them can use.
        files = self._matrix_files(dataset)
        matrix = Matrix.load(next(filter(None, files))) if files else None
        vocabularies = [Vocabulary.of_names(matrix.objects)] if matrix and not matrix.made_from else []
        return self.pipeline.build_graph(
            as_labels(dataset.classes), open_conceptnet(conceptnet), vocabularies=vocabularies
        )

    def _matrix_files(self, dataset: Dataset) -> list[Path | None]:
        """Each example's matrix; none at all if the scores are to come from the videos."""
        if self._features is None:
            return [Path(example.video) for example in dataset.examples] if dataset.holds_matrices else []
        files = [find_matrix(self._features, example.inner) for example in dataset.examples]
        if not any(files):
            expected = self._features / dataset.examples[0].inner.with_suffix(".npz")
            raise ZsarError(f"{self._features}: holds no matrix for any video of {dataset.path}, such as {expected}")
        return files

    def _checked_record(self, files: Sequence[Path | None]) -> dict[str, str]:
        record = Matrix.load(next(filter(None, files))).made_from.get("scorer", {})
        self.pipeline.check_scorer(record, "the features were extracted")
        sampling = self.pipeline.preset.sampling
        if record.get("sampling", sampling) != sampling:
            raise ZsarError(
                f"the features were extracted with --sampling {record['sampling']}, not {sampling}; "
                "give that option, or extract again"
            )
        return record

    def _from_videos(
        self, dataset: Dataset, panel: Panel, segments: Sequence[int] | None, with_motion: bool
    ) -> Iterator[_Reading | VideoError]:
        # A label that denies is judged frame by frame.
        keeps_apart = segments or any(claim_of(Label(name)).denied for name in self.graph.actions)
        watcher = self.pipeline.watcher(self.graph)

        def read(video: CachedVideo) -> _Reading:
            observations = panel.observe(video, segments)
            if with_motion:  # as in a matrix
                observations.scores[:] += watcher.everything(video)
            return _Reading(observations if keeps_apart else observations.condensed(), video.duration_seconds)

        return self.pipeline.map(read, (Source(example.video, dataset.frame_rate) for example in dataset.examples))

    def _from_matrices(
        self, dataset: Dataset, files: Sequence[Path | None], record: dict[str, str]
    ) -> Iterator[_Reading | VideoError]:
        for example, file in zip(dataset.examples, files, strict=True):
            if file is None:
                yield VideoError(example.video, "has no matrix in the features folder")
                continue
            try:
                matrix = Matrix.load(file)
            except ZsarError as error:
                yield VideoError(str(file), str(error).removeprefix(f"{file}: "))
                continue
            if matrix.made_from.get("scorer", {}) != record:
                raise ZsarError(f"{file}: was extracted with another scorer than the other matrices; extract all again")
            size_then = matrix.made_from.get("video_bytes")
            size_now = None if Path(example.video) == file else size_of(example.video)
            if size_then and size_now and size_then != size_now:
                yield VideoError(example.video, "is not the video that its matrix was extracted from; extract again")
            else:
                yield _Reading(Observations(matrix.scores_for(self.graph)[None]))


def panel_for(pipeline: Pipeline, graph: Graph, *, has_videos: bool) -> Panel:
    """Over the kinds of evidence that the preset uses."""
    graph = graph.with_only(pipeline.preset.evidence)
    return Panel(pipeline.scorers if has_videos else [StoredScores(graph.objects)], graph)


def _with_features(stored: _Reading | VideoError, decoded: _Reading | VideoError) -> _Reading | VideoError:
    """A matrix has the object scores, but `name` needs the video's own features."""
    if isinstance(decoded, VideoError) or isinstance(stored, VideoError):
        return decoded if isinstance(decoded, VideoError) else stored
    return _Reading(Observations(stored.observations.scores, decoded.observations.features), decoded.duration_seconds)


def _one_row_if_still(observations: Observations) -> Observations:
    (scores,) = observations.scores
    # Equal frames may give scores that differ by rounding.
    is_still = np.ptp(scores, axis=0).max(initial=0) <= 1e-4 * np.abs(scores).max(initial=0)
    return dataclasses.replace(observations, scores=scores[None, :1].copy()) if is_still else observations


def _stacked(readings: list[_Reading]) -> Observations:
    """Empties `readings` as it goes, so that a large data set is not held twice."""
    first = readings[0].observations
    features = {
        name: np.concatenate([each.observations.features[name] for each in readings]) for name in first.features
    }
    lengths = {each.observations.scores.shape[1] for each in readings} - {1}
    segments = SEGMENTS if len(lengths) > 1 else max(lengths, default=1)
    stack = np.empty((len(readings), segments, first.scores.shape[2]), np.float32)
    while readings:
        (matrix,) = readings.pop().observations.scores
        if len(matrix) not in (1, segments):
            # A user's matrices of uneven length: average over equal stretches.
            matrix = np.repeat(matrix, segments, axis=0).reshape(segments, len(matrix), -1).mean(axis=1)
        stack[len(readings)] = matrix
    return Observations(stack, features)
