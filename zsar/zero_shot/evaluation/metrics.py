"""From each split's predictions to the figures that are reported. All are in percent."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import accuracy_score, recall_score

from zsar.choices import EvaluationProtocol
from zsar.zero_shot.evaluation.protocols import Trial
from zsar.zero_shot.scoring.ranker import METHODS

OWN = "own"  # the method that a user's table of scores stands for

_CONFUSIONS = 15
_RESAMPLES = 2000


@dataclass(frozen=True)
class Outcome:
    """One method on one split. Each array has an entry per test video; classes are the data set's numbers."""

    truth: np.ndarray
    predicted: np.ndarray
    in_top5: np.ndarray
    is_unseen: np.ndarray
    score: np.ndarray  # of the predicted class

    @classmethod
    def of(cls, probabilities: np.ndarray, trial: Trial, truth: np.ndarray) -> "Outcome":
        best = trial.candidates[np.argsort(-probabilities, axis=1, kind="stable")[:, :5]]
        in_top5 = (best == truth[:, None]).any(axis=1)
        return cls(truth, best[:, 0], in_top5, np.isin(truth, trial.unseen), probabilities.max(axis=1))

    @classmethod
    def by_chance(cls, trial: Trial, truth: np.ndarray) -> "Outcome":
        """Every guess once for each class that is tested, which gives the expectation and not a draw."""
        count = len(trial.candidates)
        truth = np.repeat(np.unique(truth), count)
        ranks = np.arange(len(truth)) % count
        guesses = trial.candidates[(np.searchsorted(trial.candidates, truth) + ranks) % count]
        return cls(truth, guesses, ranks < 5, np.isin(truth, trial.unseen), np.full(len(truth), 1 / count))

    def per_class(self, videos: np.ndarray | slice = slice(None)) -> float:
        if not len(self.truth[videos]):
            return 0.0
        truth = self.truth[videos]
        return 100 * recall_score(truth, self.predicted[videos], labels=np.unique(truth), average="macro")


@dataclass(frozen=True)
class Confusion:
    """`share` is of the tests of `truth`."""

    truth: str
    predicted: str
    share: float


@dataclass(frozen=True)
class Comparison:
    """Per-class accuracy of `method` less that of `baseline` on the same tests, with a 95% interval over classes."""

    method: str
    baseline: str
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class MethodResult:
    """`mean`, `std` and `per_split` are of per-video top-1 accuracy or, in the generalized protocol, of the
    harmonic mean of `seen` and `unseen`, which are per-class accuracies. The rest are means over splits.

    `far_from_known` is the per-class accuracy on the unseen classes that are close to no known action.
    """

    mean: float
    std: float
    per_split: list[float]
    per_video: float
    per_class: float
    top5: float
    by_class: dict[str, float]
    confusions: list[Confusion]
    seen: float | None = None
    unseen: float | None = None
    far_from_known: float | None = None

    def row(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}


def summarise(
    outcomes: Sequence[Outcome], protocol: EvaluationProtocol, classes: Sequence[str], near_known: Collection[str] = ()
) -> MethodResult:
    per_video = [100 * accuracy_score(outcome.truth, outcome.predicted) for outcome in outcomes]
    headline, sides = per_video, {}
    if protocol == "generalized":
        seen = np.array([outcome.per_class(~outcome.is_unseen) for outcome in outcomes])
        unseen = np.array([outcome.per_class(outcome.is_unseen) for outcome in outcomes])
        headline = (2 * seen * unseen / np.maximum(seen + unseen, 1e-9)).tolist()
        sides = {"seen": float(seen.mean()), "unseen": float(unseen.mean())}
    far = [number for number, name in enumerate(classes) if name not in near_known]
    parts = [(outcome, outcome.is_unseen & np.isin(outcome.truth, far)) for outcome in outcomes if near_known]
    if figures := [outcome.per_class(videos) for outcome, videos in parts if videos.any()]:
        sides["far_from_known"] = float(np.mean(figures))
    tests = Counter(truth for outcome in outcomes for truth in outcome.truth.tolist())
    pairs = Counter(pair for o in outcomes for pair in zip(o.truth.tolist(), o.predicted.tolist(), strict=True))
    confusions = [
        Confusion(classes[a], classes[b], 100 * count / tests[a]) for (a, b), count in pairs.items() if a != b
    ]
    return MethodResult(
        by_class={classes[number]: 100 * pairs[number, number] / tests[number] for number in sorted(tests)},
        confusions=sorted(confusions, key=lambda confusion: -confusion.share)[:_CONFUSIONS],
        mean=float(np.mean(headline)),
        std=float(np.std(headline)),
        per_split=headline,
        per_video=float(np.mean(per_video)),
        per_class=float(np.mean([outcome.per_class() for outcome in outcomes])),
        top5=100 * float(np.mean([outcome.in_top5.mean() for outcome in outcomes])),
        **sides,
    )


def compare(outcomes: Mapping[str, Sequence[Outcome]], seed: int) -> list[Comparison]:
    """Each method against the simpler one that it should beat, and each of its controls; a user's against all."""
    pairs = [("fused", "name"), ("tsgcn", "objects"), *((name.split("-")[0], name) for name in outcomes if "-" in name)]
    pairs += [(OWN, baseline) for baseline in (*METHODS, "chance")]
    comparisons = []
    for method, baseline in (pair for pair in pairs if set(pair) <= outcomes.keys()):
        gains = _by_class(outcomes[method]) - _by_class(outcomes[baseline])
        # Classes, not videos, are what differs between one split or data set and the next.
        means = np.random.default_rng(seed).choice(gains, (_RESAMPLES, len(gains))).mean(axis=1)
        comparisons.append(
            Comparison(method, baseline, float(gains.mean()), *np.percentile(means, (2.5, 97.5)).tolist())
        )
    return comparisons


def _by_class(outcomes: Sequence[Outcome]) -> np.ndarray:
    truth, predicted = (np.concatenate([getattr(o, part) for o in outcomes]) for part in ("truth", "predicted"))
    return 100 * recall_score(truth, predicted, labels=np.unique(truth), average=None)
