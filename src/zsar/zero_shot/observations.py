"""What the methods know of each video, gathered for a whole data set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kg.graph import Graph
from video.decoder import VideoError
from video.features import Clip
from video.segments import SEGMENTS
from zsar.results import Failure
from zsar.zero_shot.dataset import Dataset
from zsar.zero_shot.matrices import Matrix, find_matrix, size_of
from zsar.zero_shot.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import ZsarError
from zsar_base.maths import unit


@dataclass(frozen=True)
class Observations:
    """`scores` is [B, T, O], where T is 1 for stills. `frames` [B, D] holds each video's mean frame vector,
    and is None unless the scorer is an image-text model."""

    scores: np.ndarray
    frames: np.ndarray | None

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def vectors(self) -> np.ndarray:
        """[B, D], by which videos resemble one another."""
        return unit(np.sqrt(np.abs(self.scores).mean(axis=1))) if self.frames is None else self.frames

    def __getitem__(self, videos: np.ndarray) -> "Observations":
        return Observations(self.scores[videos], None if self.frames is None else self.frames[videos])


@dataclass(frozen=True)
class Observed:
    """`dataset` holds the examples that could be read. `scorer` is empty for a user's own matrices."""

    dataset: Dataset
    observations: Observations
    failed: list[Failure]
    scorer: dict[str, str]


_Outcome = tuple[np.ndarray, np.ndarray | None] | VideoError


def mean_frame(features: np.ndarray) -> np.ndarray:
    return unit(features.mean(axis=0))


def matrix_files(dataset: Dataset, features: Path | None) -> list[Path | None] | None:
    """Each example's matrix, or None if scores are to come from the videos."""
    if features is None:
        return [Path(example.video) for example in dataset.examples] if dataset.holds_matrices else None
    files = [find_matrix(features, example.inner) for example in dataset.examples]
    if not any(files):
        expected = features / dataset.examples[0].inner.with_suffix(".npz")
        raise ZsarError(f"{features}: holds no matrix for any video of {dataset.path}, such as {expected}")
    return files


def observe(dataset: Dataset, graph: Graph, pipeline: Pipeline, files: Sequence[Path | None] | None) -> Observed:
    """Object scores from the matrices in `files`, or from the videos. Unreadable ones are reported and left out."""
    videos = [example.video for example in dataset.examples]
    if files is None:
        scorer, outcomes = pipeline.scorer_record(), _from_videos(videos, graph, pipeline)
    else:
        scorer = Matrix.load(next(filter(None, files))).made_from.get("scorer", {})
        pipeline.check_scorer(scorer, "the features were extracted")
        if scorer.get("sampling", sampling := pipeline.preset.sampling) != sampling:
            raise ZsarError(
                f"the features were extracted with --sampling {scorer['sampling']}, not {sampling}; "
                "give that option, or extract again"
            )
        outcomes = _from_matrices(videos, files, graph, scorer)
        if scorer and not dataset.holds_matrices and pipeline.scorer_text:
            outcomes = _with_frames(videos, outcomes, pipeline)

    examples, scores, frames, failed = [], [], [], []
    for example, outcome in zip(dataset.examples, progress.track(outcomes, "Reading videos", len(videos)), strict=True):
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(outcome.video, outcome))
            continue
        examples.append(example)
        # Matrix products round each row in their own way, so equal frames give nearly equal scores.
        is_still = np.ptp(outcome[0], axis=0).max(initial=0) <= 1e-4 * np.abs(outcome[0]).max(initial=0)
        scores.append(outcome[0][:1].copy() if is_still else outcome[0])
        frames.append(outcome[1])
    if not examples:
        hint = "; its paths are relative to the table's own folder" if Path(dataset.path).is_file() else ""
        raise ZsarError(f"{dataset.path}: none of its videos could be read{hint}")
    vectors = None if frames[0] is None else np.array(frames)
    return Observed(Dataset(dataset.path, examples), Observations(_stacked(scores), vectors), failed, scorer)


def _from_videos(videos: Sequence[str], graph: Graph, pipeline: Pipeline) -> Iterator[_Outcome]:
    object_scores, has_text = pipeline.object_scores(graph), pipeline.scorer_text is not None

    def look(clip: Clip) -> _Outcome:
        features = clip.features()
        return object_scores(features), mean_frame(features) if has_text else None

    return pipeline.extractor.map(look, videos)


def _from_matrices(
    videos: Sequence[str], files: Sequence[Path | None], graph: Graph, scorer: dict[str, str]
) -> Iterator[_Outcome]:
    for video, file in zip(videos, files, strict=True):
        if file is None:
            yield VideoError(video, "has no matrix in the features folder")
            continue
        try:
            matrix = Matrix.load(file)
        except ZsarError as error:
            yield VideoError(str(file), str(error).removeprefix(f"{file}: "))
            continue
        then, now = matrix.made_from.get("video_bytes"), None if Path(video) == file else size_of(video)
        if then and now and then != now:
            yield VideoError(video, "is not the video that its matrix was extracted from; extract again")
            continue
        if matrix.made_from.get("scorer", {}) != scorer:
            raise ZsarError(f"{file}: was extracted with another scorer than the other matrices; extract all again")
        yield matrix.scores_for(graph), None


def _with_frames(videos: Sequence[str], outcomes: Iterable[_Outcome], pipeline: Pipeline) -> Iterator[_Outcome]:
    frames = pipeline.extractor.map(lambda clip: mean_frame(clip.features()), videos)
    for outcome, frame in zip(outcomes, frames, strict=True):
        if isinstance(frame, VideoError):
            yield frame
        else:
            yield outcome if isinstance(outcome, VideoError) else (outcome[0], frame)


def _stacked(matrices: list[np.ndarray]) -> np.ndarray:
    """Empties `matrices` as it goes, so that a large data set is not held twice."""
    lengths = {len(matrix) for matrix in matrices} - {1}
    segments = SEGMENTS if len(lengths) > 1 else max(lengths, default=1)
    stack = np.empty((len(matrices), segments, matrices[0].shape[1]), np.float32)
    while matrices:
        matrix = matrices.pop()
        if len(matrix) not in (1, segments):
            # A user's matrices of uneven length: average over equal stretches.
            matrix = np.repeat(matrix, segments, axis=0).reshape(segments, len(matrix), -1).mean(axis=1)
        stack[len(matrices)] = matrix
    return stack
