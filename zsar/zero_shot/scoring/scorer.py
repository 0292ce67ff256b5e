"""What the ranker needs of any source of evidence."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from kg.vocabulary import Vocabulary, object_name
from video.encoders.base import Encoder
from zsar.zero_shot.scoring.calibration import Calibration, calibration_of
from zsar.zero_shot.scoring.text_space import TextSpace

# Features [T, D] to scores [T, objects].
ObjectScores = Callable[[np.ndarray], np.ndarray]

_LEAST_SUPPORT = 1e-6
# A thing stands out if it is among so many of the best, and has this share of the very best one's score.
_OUTSTANDING_THINGS = 5
_OUTSTANDING_SHARE = 0.1


class Scorer(Encoder, Protocol):
    """Says how strongly a video shows each thing in a vocabulary. The graph links those things to the labels.

    Subclass it, set the first four attributes, write `encode`, and give an instance to an `Engine`.

    Attributes:
        name: How messages and stored files refer to it.
        digest: Any text that changes whenever its numbers would. Features are cached under it.
        framing: The size of the frames that it takes.
        classes: What each number from `encode` is the score of, in plain words.
        sampling: Which frames it sees. By default, one in the middle of each segment.
        weight: Its say beside the engine's other scorers. By default 1.

    Example:
        >>> class Colours(zsar.Scorer):
        ...     name, digest, framing = "colours", "1", zsar.Framing(8, 8)
        ...     classes = ("fire", "grass", "water")
        ...
        ...     def encode(self, views):
        ...         means = views.mean(axis=(1, 2, 3)) + 1
        ...         return means / means.sum(axis=1, keepdims=True)
        >>> blue = np.full((8, 8, 3), (0, 0, 255), np.uint8)
        >>> zsar.classify(blue, "swimming, mowing the lawn", engine=zsar.Engine([Colours()]))[0].predictions[0].label
        'swimming'
    """

    classes: Sequence[str]
    weight: float = 1.0
    # If its features share a space with text, labels are also compared with them directly: the method `name`.
    text_space: TextSpace | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The things that a graph may link to. By default, the classes."""
        return Vocabulary.of_names(self.classes)

    @property
    def calibration(self) -> Calibration | None:
        """What turns its scores into `applies`. `zsar.calibrate` fits it."""
        return calibration_of(self, has_text=self.text_space is not None)

    def object_scores(self, objects: Sequence[str]) -> ObjectScores:
        """The function from features to the scores of these things. By default, classes of one name are added."""
        from scipy import sparse

        row_of = {name: row for row, name in enumerate(objects)}
        pairs = [(row_of[name], column) for column, name in enumerate(map(object_name, self.classes)) if name in row_of]
        places = tuple(np.array(pairs, int).reshape(-1, 2).T)
        adding = sparse.csr_array((np.ones(len(pairs), np.float32), places), shape=(len(objects), len(self.classes)))
        return lambda features: (adding @ features.T).T

    def evidence_bar(self, features: np.ndarray) -> np.ndarray:
        """For each of these features [T, D], the least score that stands out among the whole vocabulary."""
        best = np.sort(features)[:, -_OUTSTANDING_THINGS:]
        return np.maximum(best[:, 0], _OUTSTANDING_SHARE * best[:, -1])

    def link_logits(self, support: np.ndarray) -> np.ndarray:
        """From each label's support, Σ link weight × score, to its logit. The default, log, suits probabilities."""
        return np.log(np.maximum(support, 0) + _LEAST_SUPPORT)
