"""The ImageNet-21k object names with their SigLIP text vectors, which would take minutes to encode.

`make vocabulary` regenerates the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kg.imagenet import open_vocabulary
from kg.vocabulary import Vocabulary
from zsar_base.archive import Format

OBJECT_PROMPT = "a photo of a {}."

_FORMAT = Format("vocabulary", 1)
_PATH = Path(__file__).with_name("imagenet21k-siglip.npz")


@dataclass(frozen=True, eq=False)
class Shipped:
    """Vectors are stored as the mean plus int8 multiples of a step per dimension."""

    vocabulary: Vocabulary
    model_digest: str
    row_of: dict[str, int]
    mean: np.ndarray
    step: np.ndarray
    codes: np.ndarray

    def vectors(self, rows: list[int]) -> np.ndarray:
        vectors = self.codes[rows] * self.step
        vectors += self.mean
        return vectors


@cache
def shipped() -> Shipped:
    header, arrays = _FORMAT.read(_PATH)
    names = header["names"]
    vocabulary = Vocabulary(names, header["synonyms"], [""] * len(names), is_open=True)
    return Shipped(vocabulary, header["model"], {name: row for row, name in enumerate(names)}, **arrays)


def regenerate() -> None:
    from video.encoders.image_text import TextEncoder
    from video.encoders.weights import locate
    from zsar.engine import SHARED_ENGINE
    from zsar.presets import SIGLIP

    vocabulary = open_vocabulary()
    encode = TextEncoder(locate(SIGLIP, SHARED_ENGINE.cache), "int8", SHARED_ENGINE)
    vectors = encode([OBJECT_PROMPT.format(name) for name in vocabulary.names])
    mean = vectors.mean(axis=0)
    step = np.abs(vectors - mean).max(axis=0) / 127
    codes = np.round((vectors - mean) / step).astype(np.int8)
    header = {"model": encode.digest, "names": vocabulary.names, "synonyms": vocabulary.synonyms}
    _FORMAT.write(_PATH, header, {"mean": mean, "step": step, "codes": codes})


if __name__ == "__main__":
    regenerate()
