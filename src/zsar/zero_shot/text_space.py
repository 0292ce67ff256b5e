"""Labels and object names as vectors of an image-text model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from video.scorers.image_text import TextEncoder
from zsar.zero_shot.shipped import OBJECT_PROMPT, shipped
from zsar_base.maths import log_sum_exp, sigmoid, unit

LABEL_PROMPTS = ("a photo of a person {}.", "a person doing {}.", "a demonstration of {}.")

# From a cosine to a logit; close to what CLIP and SigLIP both learnt.
SHARPNESS = 100.0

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

    def name_logits(self, frames: np.ndarray, label_vectors: np.ndarray) -> np.ndarray:
        return SHARPNESS * (frames @ label_vectors.T).astype(np.float64)

    def baseline(self, frames: np.ndarray) -> np.ndarray:
        """For each frame vector [B, D], the logit that a label has to beat to apply: it rises with how well the
        frame fits any action at all, and the object that fits best."""
        any_action, usual_object = (SHARPNESS * frames @ v for v in (self._label_centre, self.background.mean(axis=0)))
        objects = self._known_objects
        best_object = log_sum_exp(SHARPNESS * (frames @ objects.T)) + np.log(len(shipped().row_of) / len(objects))
        return 1.1 * any_action - 1.3 * usual_object + 1.1 * best_object - 12

    def of_objects(self, names: Sequence[str]) -> np.ndarray:
        """Centred, for the graph."""
        return self.object_vectors(names) - self.background.mean(axis=0)

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray:
        """Centred, and rid of what the label prompts add to any name, so that they compare with objects."""
        return self.label_vectors([label.phrase for label in labels]) - self._label_centre

    def informed_by(self, assertions: Sequence[Assertion]) -> "TextSpace":
        return self

    @cached_property
    def _known_objects(self) -> np.ndarray:
        is_shipped = shipped().model_digest == self.digest
        return self.object_vectors(shipped().vocabulary.names) if is_shipped else self.background

    @cached_property
    def _label_centre(self) -> np.ndarray:
        names = _sample(_STYLE_SAMPLES)
        style = (self.label_vectors(names) - self.object_vectors(names)).mean(axis=0)
        return self.background.mean(axis=0) + style


def match_probability(leads: np.ndarray, labels: int) -> np.ndarray:
    """How likely it is that a label applies, from the best one's lead over the baseline. The best of many leads
    by more through chance alone. With the baseline's, these weights are a logistic regression's, fitted for
    SigLIP on UCF101 groups 1-10."""
    return sigmoid(0.83 * (leads - 0.87 * np.log(labels)))


def _sample(count: int) -> Sequence[str]:
    names = shipped().vocabulary.names
    return names[:: len(names) // count][:count]
