"""From each split's predictions to the figures that are reported. All are in percent."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from zsar.zero_shot.protocols import Protocol, Trial


@dataclass(frozen=True)
class Outcome:
    """One method on one split. Each array has an entry per test video; classes are the data set's numbers."""

    truth: np.ndarray
    predicted: np.ndarray
    in_top5: np.ndarray
    is_unseen: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, trial: Trial, truth: np.ndarray) -> "Outcome":
        best = trial.candidates[np.argsort(-probabilities, axis=1, kind="stable")[:, :5]]
        return cls(truth, best[:, 0], (best == truth[:, None]).any(axis=1), np.isin(truth, trial.unseen))

    def per_class(self, videos: np.ndarray | slice = slice(None)) -> float:
        if not len(self.truth[videos]):
            return 0.0
        with warnings.catch_warnings(action="ignore"):  # it warns of predicted classes that have no test video
            return 100 * balanced_accuracy_score(self.truth[videos], self.predicted[videos])


@dataclass(frozen=True)
class MethodResult:
    """`mean`, `std` and `per_split` are of per-video top-1 accuracy or, in the generalized protocol, of the
    harmonic mean of `seen` and `unseen`, which are per-class accuracies. The rest are means over splits."""

    mean: float
    std: float
    per_split: list[float]
    per_video: float
    per_class: float
    top5: float
    seen: float | None = None
    unseen: float | None = None

    def row(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}


def summarise(outcomes: Sequence[Outcome], protocol: Protocol) -> MethodResult:
    per_video = [100 * accuracy_score(outcome.truth, outcome.predicted) for outcome in outcomes]
    headline, sides = per_video, {}
    if protocol == "generalized":
        seen = np.array([outcome.per_class(~outcome.is_unseen) for outcome in outcomes])
        unseen = np.array([outcome.per_class(outcome.is_unseen) for outcome in outcomes])
        headline = (2 * seen * unseen / np.maximum(seen + unseen, 1e-9)).tolist()
        sides = {"seen": float(seen.mean()), "unseen": float(unseen.mean())}
    return MethodResult(
        mean=float(np.mean(headline)),
        std=float(np.std(headline)),
        per_split=headline,
        per_video=float(np.mean(per_video)),
        per_class=float(np.mean([outcome.per_class() for outcome in outcomes])),
        top5=100 * float(np.mean([outcome.in_top5.mean() for outcome in outcomes])),
        **sides,
    )
