"""What a model learns of its seen classes' own look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zsar_base.maths import dot_products, log_sum_exp, logit, sigmoid, softmax, unit

# Chosen on UCF101 groups 1-10.
_SHRINKAGE = 2.0
_RIDGE = 0.5
_NAME_SOFTENING = 0.6
_STRENGTH = 10.0
_FAMILIARITY_WEIGHT = 0.15
_NEUTRAL_FAMILIARITY = 7.0
# For `applies`. A class's name may mean nothing, so it can count only so far against a video that looks like the class.
_LEAST_NAME_LOG_ODDS = -2.0
_NAME_WEIGHT, _LIKENESS_WEIGHT, _APPLIES_OFFSET = 0.82, 0.9, -3.4


@dataclass(frozen=True)
class Exemplars:
    """A linear classifier on frame vectors that are centred, whitened within classes and scaled to length 1."""

    centre: np.ndarray  # [D]
    whitening: np.ndarray  # [D, D]
    weights: np.ndarray  # [D, seen classes]

    @classmethod
    def fitted(cls, frames: np.ndarray, targets: np.ndarray, name_logits: np.ndarray) -> "Exemplars":
        """A class's weights are its mean, plus a ridge regression on what the names alone get wrong."""
        frames = frames.astype(np.float64)
        one_hot = np.eye(name_logits.shape[1])[targets]
        centre = frames.mean(axis=0)
        means = one_hot.T @ frames / one_hot.sum(axis=0)[:, None]
        within_class = frames - means[targets]
        variances, axes = np.linalg.eigh(within_class.T @ within_class / len(frames))
        whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-9)
        points = unit((frames - centre) @ whitening)
        errors = one_hot - softmax(_NAME_SOFTENING * name_logits)
        corrections = np.linalg.solve(points.T @ points + _RIDGE * np.eye(len(centre)), points.T @ errors)
        weights = _STRENGTH * (unit((means - centre) @ whitening).T + corrections)
        return cls(*(array.astype(np.float32) for array in (centre, whitening, weights)))

    def rerank(self, logits: np.ndarray, frames: np.ndarray, seen: Sequence[int | None]) -> np.ndarray:
        """`seen` gives each label's seen class, or None. The seen labels are re-ranked among themselves. Their
        joint probability moves only a little, with how familiar the video looks; that is what stops a model
        from leaning towards the classes that it was trained on."""
        columns = [column for column, number in enumerate(seen) if number is not None]
        if len(columns) < 2:
            return logits
        likeness = self.likeness(frames, seen)
        informed = logits[:, columns] + likeness
        familiarity = (softmax(informed) * likeness).sum(axis=1)
        shift = log_sum_exp(logits[:, columns]) - log_sum_exp(informed)
        shift += _FAMILIARITY_WEIGHT * (familiarity - _NEUTRAL_FAMILIARITY)
        result = logits.copy()
        result[:, columns] = informed + shift[:, None]
        return result

    def inform(self, applies: np.ndarray, frames: np.ndarray, seen: Sequence[int | None]) -> np.ndarray:
        """Revises `applies` [B, labels] for the seen labels, each by its own likeness alone."""
        columns = [column for column, number in enumerate(seen) if number is not None]
        by_name = np.maximum(logit(applies[:, columns]), _LEAST_NAME_LOG_ODDS)
        revised = sigmoid(_NAME_WEIGHT * by_name + _LIKENESS_WEIGHT * self.likeness(frames, seen) + _APPLIES_OFFSET)
        result = applies.copy()
        result[:, columns] = np.where(frames.any(axis=1, keepdims=True), revised, applies[:, columns])
        return result

    def likeness(self, frames: np.ndarray, seen: Sequence[int | None]) -> np.ndarray:
        """Logits [B, seen labels]."""
        weights = self.weights[:, [number for number in seen if number is not None]]
        return dot_products(unit(dot_products(frames - self.centre, self.whitening.T)), weights.T)
