"""Labels and object names as vectors of an image-text model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from video.scorers.image_text import TextEncoder
from zsar.zero_shot.shipped import OBJECT_PROMPT, shipped
from zsar_base.maths import unit

LABEL_PROMPTS = ("a photo of a person {}.", "a person doing {}.", "a demonstration of {}.")

_BACKGROUND_OBJECTS = 512
_STYLE_SAMPLES = 32


class TextSpace:
    def __init__(self, encode: TextEncoder) -> None:
        self._encode = encode
        self.digest = encode.digest

    def label_vectors(self, phrases: Sequence[str]) -> np.ndarray:
        """Unit vectors to compare with frames."""
        vectors = self._encode([prompt.format(phrase) for phrase in phrases for prompt in LABEL_PROMPTS])
        return unit(vectors.reshape(len(phrases), len(LABEL_PROMPTS), -1).mean(axis=1))

    def object_vectors(self, names: Sequence[str]) -> np.ndarray:
        """Unit vectors to compare with frames."""
        row_of = shipped().row_of if shipped().model_digest == self.digest else {}
        fresh = [index for index, name in enumerate(names) if name not in row_of]
        encoded = self._encode([OBJECT_PROMPT.format(names[index]) for index in fresh]) if fresh else None
        if encoded is not None and not row_of:
            return encoded
        vectors = shipped().vectors([row_of.get(name, 0) for name in names])
        if encoded is not None:
            vectors[fresh] = encoded
        return vectors

    @cached_property
    def background(self) -> np.ndarray:
        """A fixed sample of objects, which says how well a frame matches just any name."""
        return self.object_vectors(_sample(_BACKGROUND_OBJECTS))

    def of_objects(self, names: Sequence[str]) -> np.ndarray:
        """Centred, for the graph."""
        return self.object_vectors(names) - self.background.mean(axis=0)

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray:
        """Centred, and rid of what the label prompts add to any name, so that they compare with objects."""
        return self.label_vectors([label.phrase for label in labels]) - self._label_centre

    def informed_by(self, assertions: Sequence[Assertion]) -> "TextSpace":
        return self

    @cached_property
    def _label_centre(self) -> np.ndarray:
        names = _sample(_STYLE_SAMPLES)
        style = (self.label_vectors(names) - self.object_vectors(names)).mean(axis=0)
        return self.background.mean(axis=0) + style


def _sample(count: int) -> Sequence[str]:
    names = shipped().vocabulary.names
    return names[:: len(names) // count][:count]
