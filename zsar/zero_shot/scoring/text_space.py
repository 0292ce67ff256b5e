"""Labels and object names as vectors of an image-text model."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from video.encoders.image_text import TextEncoder
from video.encoders.network import Precision
from video.encoders.weights import ModelFiles
from video.runtime import Runtime
from zsar.zero_shot.scoring.calibration import Cues, ranking_constants
from zsar.zero_shot.scoring.motion.vocabularies import motion_names
from zsar.zero_shot.scoring.shipped import OBJECT_PROMPT, shipped
from zsar_base.maths import dot_products, log_sum_exp, unit

LABEL_PROMPTS = ("a photo of a person {}.", "a person doing {}.", "a demonstration of {}.")
FRAME_CUES = ("any_action", "usual_object", "best_object")

_BACKGROUND_OBJECTS = 512
_STYLE_SAMPLES = 32
_OUTSTANDING_SHARE = 0.005  # of all the objects


class TextSpace:
    def __init__(self, encode: TextEncoder) -> None:
        self._encode = encode
        self.digest = encode.digest
        self.is_shipped = shipped().model_digest == self.digest
        self.constants = ranking_constants(self.digest)

    def label_vectors(self, phrases: Sequence[str]) -> np.ndarray:
        """Unit vectors to compare with frames."""
        known = motion_names().label_vectors if self.is_shipped else {}
        fresh = [phrase for phrase in phrases if phrase not in known]
        encoded = dict(zip(fresh, self._encoded_labels(fresh) if fresh else (), strict=True))
        return np.stack([known[phrase] if phrase in known else encoded[phrase] for phrase in phrases])

    def _encoded_labels(self, phrases: Sequence[str]) -> np.ndarray:
        vectors = self._encode([prompt.format(phrase) for phrase in phrases for prompt in LABEL_PROMPTS])
        return unit(vectors.reshape(len(phrases), len(LABEL_PROMPTS), -1).mean(axis=1))

    def object_vectors(self, names: Sequence[str]) -> np.ndarray:
        """Unit vectors to compare with frames."""
        row_of = shipped().row_of if self.is_shipped else {}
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
        return self.constants.sharpness * dot_products(frames, label_vectors).astype(np.float64)

    def frame_cues(self, frames: np.ndarray) -> np.ndarray:
        """For frames [..., D], the `FRAME_CUES`: logits that say how well any name at all could match. [..., 3]"""
        rows = frames.reshape(-1, frames.shape[-1])
        centres = np.stack([self._label_centre, self.background.mean(axis=0)])
        best_object = log_sum_exp(self.name_logits(rows, self._known_objects))
        best_object += np.log(len(shipped().vocabulary.names) / len(self._known_objects))  # as if all had been scored
        cues = np.column_stack([self.name_logits(rows, centres), best_object])
        cues[~rows.any(axis=1)] = np.nan
        return cues.reshape(*frames.shape[:-1], -1)

    def cues(self, frames: np.ndarray, frame_cues: np.ndarray, label_vectors: np.ndarray) -> Cues:
        """All that bears on whether each label applies to each of the frames [..., D]: [..., labels]."""
        logits = self.constants.sharpness * np.vecdot(frames[..., None, :], label_vectors).astype(np.float64)
        of_frames = dict(zip(FRAME_CUES, np.split(frame_cues, len(FRAME_CUES), axis=-1), strict=True))
        return {"name": logits, **of_frames}

    def by_action(self, frames: np.ndarray) -> np.ndarray:
        """Unit vectors in which the directions that tell actions apart count for more, and the scenery for less."""
        return unit(frames @ self._action_axes) if self.is_shipped else frames

    @cached_property
    def _action_axes(self) -> np.ndarray:
        names = np.stack(list(motion_names().label_vectors.values()))
        _, spreads, axes = np.linalg.svd(names - names.mean(axis=0), full_matrices=False)
        return axes.T * np.sqrt(spreads)

    def outstanding_cosine(self, frames: np.ndarray) -> np.ndarray:
        """For each frame [T, D], the least cosine at which an object stands out among all the objects."""
        count = math.ceil(_OUTSTANDING_SHARE * len(self._known_objects))
        return np.partition(dot_products(frames, self._known_objects), -count)[:, -count]

    def of_objects(self, names: Sequence[str]) -> np.ndarray:
        """Node vectors for the graph: each object's vector less the mean object's."""
        vectors = (
            self._known_objects
            if names is shipped().vocabulary.names and self.is_shipped
            else self.object_vectors(names)
        )
        return vectors - self.background.mean(axis=0)

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray:
        """Node vectors for the graph. They compare with objects' once what the prompts add is taken out."""
        return self.label_vectors([label.phrase for label in labels]) - self._label_centre

    def of_labels_as_things(self, labels: Sequence[Label]) -> np.ndarray:
        """A name of several words has settled its own sense, which saves encoding it again."""
        vectors = self.of_labels(labels)
        if bare := [index for index, label in enumerate(labels) if " " not in label.name]:
            vectors[bare] = self.of_objects([labels[index].name for index in bare])
        return vectors

    def informed_by(self, assertions: Sequence[Assertion]) -> "TextSpace":
        return self

    @cached_property
    def _known_objects(self) -> np.ndarray:
        return self.object_vectors(shipped().vocabulary.names) if self.is_shipped else self.background

    @cached_property
    def action_style(self) -> np.ndarray:
        """What the prompts for labels add to any name."""
        names = style_samples()
        return (self.label_vectors(names) - self.object_vectors(names)).mean(axis=0)

    @cached_property
    def _label_centre(self) -> np.ndarray:
        return self.background.mean(axis=0) + self.action_style


def open_text_space(files: ModelFiles, precision: Precision, runtime: Runtime) -> TextSpace:
    encoder = TextEncoder(files, precision, runtime)
    return runtime.once((TextSpace, encoder.network.identity), lambda: TextSpace(encoder))


def style_samples() -> Sequence[str]:
    return _sample(_STYLE_SAMPLES)


def _sample(count: int) -> Sequence[str]:
    names = shipped().reference_names
    return names[:: len(names) // count][:count]
