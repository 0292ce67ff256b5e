"""What the builder needs from a model of text."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label


class NodeVectors(Protocol):
    """Vectors [n, k] in one space, centred so that unrelated names have a cosine near 0."""

    def of_labels_as_things(self, labels: Sequence[Label]) -> np.ndarray:
        """What the same words would mean if they named an object, and not an action."""
        ...

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray: ...

    def of_objects(self, names: Sequence[str]) -> np.ndarray: ...


class VectorSource(Protocol):
    def informed_by(self, assertions: Sequence[Assertion]) -> NodeVectors:
        """Vectors that take these edges into account. Most return themselves."""
        ...
