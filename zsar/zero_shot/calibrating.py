"""Fitting the calibration that turns a scorer's numbers into `applies`."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kg.conceptnet.sources import open_conceptnet
from kg.labels import Label, as_labels
from kg.matching import FUNCTION_WORDS, forms_of
from kg.negation import claim_of
from video.errors import VideoError
from video.features import CachedVideo
from video.sources import Source
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Failure, Tabular
from zsar.zero_shot.data.dataset import Dataset, as_dataset
from zsar.zero_shot.scoring.calibration import PRIOR, Calibration
from zsar.zero_shot.scoring.judge import Judge
from zsar.zero_shot.scoring.observations import Panel
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base import progress
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike, one_or_many
from zsar_base.words import first_spellings, label_key

_SEGMENTS = [7, 11]
_FEWEST_VIDEOS = 10


@dataclass(frozen=True)
class Calibrated(Tabular):
    """`auroc` is the chance that a true label outscores a false one, on the videos that were fitted."""

    scorer: str
    file: str
    videos: int
    labels: int
    auroc: float
    failed: list[Failure]


class _Pairs(NamedTuple):
    """Each video [V] against each label [L]. A pair's weight is 0 where its truth is in doubt."""

    is_true: np.ndarray
    weights: np.ndarray


def calibrate(
    datasets: Dataset | PathLike | Iterable[Dataset | PathLike],
    *,
    preset: str | Preset = "modern",
    conceptnet: PathLike = "stored",
    engine: Engine | None = None,
) -> Calibrated:
    """Fit `applies` for a scorer, and keep the result under `ZSAR_HOME` for every later use of its weights.

    Args:
        datasets: Labelled videos, as for `read_dataset`: the more varied, the better. Each counts equally. A video's
            own label is taken as true of it, and the other labels of all the data sets as false.
        preset: "modern", "paper" or a `Preset`, which names the scorer.
        conceptnet: Where links come from, as for `build_graph`. They matter to a scorer that reads no text.
        engine: An `Engine` with the one scorer to calibrate, instead of the preset's.

    Returns:
        The `file` that was written, the numbers of `videos` and `labels`, the `auroc`, and the files that `failed`.

    Example:
        >>> zsar.calibrate("my-videos", preset=zsar.preset(scorer="timm/resnet18.a1_in1k")).videos
        16
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    pipeline = Pipeline(preset, engine)
    if len(pipeline.scorers) > 1:
        raise UsageError("calibrate each scorer with an engine of its own")
    sets = [_without_denials(as_dataset(each)) for each in one_or_many(datasets, Dataset)]
    labels = as_labels(dict.fromkeys(first_spellings(name for each in sets for name in each.classes).values()))
    panel = Panel(pipeline.scorers, pipeline.build_graph(labels, open_conceptnet(conceptnet), peers=False))
    cues_by_video, failed = _cues_by_video(sets, labels, pipeline, panel)
    sets = [each.where(np.array([example.video in cues_by_video for example in each.examples])) for each in sets]
    if len(cues_by_video) < _FEWEST_VIDEOS or len({name for each in sets for name in each.classes}) < 2:
        raise ZsarError(f"calibrating needs at least {_FEWEST_VIDEOS} videos that show something, of two classes")

    is_true, weights = _pairs(sets, labels)
    by_row = [cues_by_video[example.video] for each in sets for example in each.examples]
    names = list(by_row[0])
    cues = np.stack([np.column_stack(list(row.values())) for row in by_row])[weights > 0]
    is_true, weights = is_true[weights > 0], weights[weights > 0]
    fit = LogisticRegression(C=100, solver="newton-cholesky").fit(cues, is_true, weights * len(by_row))
    fitted = dict(zip(names, fit.coef_[0].round(4).tolist(), strict=True))
    (scorer,) = pipeline.scorers
    path = Calibration(round(float(fit.intercept_[0]), 4), fitted).save(scorer)
    auroc = float(roc_auc_score(is_true, fit.decision_function(cues), sample_weight=weights))
    return Calibrated(scorer.name, str(path), len(cues_by_video), len(labels), auroc, failed)


def _without_denials(dataset: Dataset) -> Dataset:
    """A class such as "no fall" does not say what its videos show."""
    denials = [name for name in dataset.classes if claim_of(Label(name)).denied]
    if denials:
        logging.getLogger("zsar").info("%s: leaving out %s.", dataset.path, ", ".join(denials))
    return dataset.where(np.array([example.label not in denials for example in dataset.examples]))


def _cues_by_video(
    sets: Sequence[Dataset], labels: Sequence[Label], pipeline: Pipeline, panel: Panel
) -> tuple[dict[str, dict[str, np.ndarray]], list[Failure]]:
    """Each cue [labels], averaged over a few frames. Videos that show nothing are left out."""
    judge = Judge(labels, panel)

    def read(video: CachedVideo) -> dict[str, np.ndarray]:
        cues = judge.cues(pipeline.scorers[0], panel.observe(video, _SEGMENTS))
        shape = 1, len(_SEGMENTS), len(labels)
        return {name: np.broadcast_to(cue, shape).mean(axis=(0, 1)) for name, cue in cues.items()}

    sources = {example.video: Source(example.video, each.frame_rate) for each in sets for example in each.examples}
    outcomes = progress.track(pipeline.map(read, sources.values()), "Reading videos", len(sources))
    found, failed = {}, []
    for video, outcome in zip(sources, outcomes, strict=True):
        if isinstance(outcome, VideoError):
            failed.append(Failure.reported(video, outcome))
        elif np.isfinite(list(outcome.values())).all():
            found[video] = outcome
    return found, failed


def _pairs(sets: Sequence[Dataset], labels: Sequence[Label]) -> _Pairs:
    """A data set's true pairs weigh `PRIOR` in all. Its own false labels weigh as much as those of the others."""
    keys = [label_key(label.text) for label in labels]
    stems = [_stems(label) for label in labels]
    is_alike = np.array([[not one.isdisjoint(other) for other in stems] for one in stems]) | np.eye(
        len(keys), dtype=bool
    )
    true_of = defaultdict(list)
    for example in (example for each in sets for example in each.examples):
        true_of[example.video].append(keys.index(label_key(example.label)))
    truths, weights = [], []
    for dataset in (each for each in sets if each.examples):
        is_true = np.equal.outer(
            [keys.index(label_key(example.label)) for example in dataset.examples], range(len(keys))
        )
        # "walk" may well be true of a video of "walking the dog".
        is_false = ~np.stack([is_alike[true_of[example.video]].any(axis=0) for example in dataset.examples])
        is_own = is_true.any(axis=0)
        false_kinds = [kind for kind in (is_false & is_own, is_false & ~is_own) if kind.any()]
        if not false_kinds:
            raise ZsarError(f"{dataset.path}: its class names share words, so none is surely false of a video")
        truths.append(is_true)
        weights.append(
            PRIOR * is_true / is_true.sum() + (1 - PRIOR) * np.mean([k / k.sum() for k in false_kinds], axis=0)
        )
    return _Pairs(np.concatenate(truths), np.concatenate(weights))


def _stems(label: Label) -> set[str]:
    return {form for word in label.name.split() if word not in FUNCTION_WORDS for form in forms_of(word)}
