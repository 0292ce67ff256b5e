"""The open vocabulary with its SigLIP text vectors, which would take minutes to encode. `make vocabulary` writes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kg.vocabulary import Vocabulary
from zsar_base.archive import Format

OBJECT_PROMPT = "a photo of a {}."

_FORMAT = Format("vocabulary", 2)
_PATH = Path(__file__).with_name("objects-siglip.npz")


@dataclass(frozen=True, eq=False)
class Shipped:
    """Vectors are stored as the mean plus int8 multiples of a step per dimension.

    The `reference_names`, from ImageNet-21k, have vectors whether or not they are in the vocabulary. Scores are
    measured against a sample of them, and stored graphs link to them, so they never change.
    """

    vocabulary: Vocabulary
    reference_names: list[str]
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
    names, synonyms = header["names"], header["vocabulary"]
    vocabulary = Vocabulary(list(synonyms), list(synonyms.values()), [""] * len(synonyms), is_open=True)
    row_of = {name: row for row, name in enumerate(names)}
    return Shipped(vocabulary, names[: header["references"]], header["model"], row_of, **arrays)


def write_shipped(synonyms: Mapping[str, list[str]], new_vectors: Mapping[str, np.ndarray]) -> None:
    """Replace the vocabulary: each name with its synonyms. The vectors that are already there stay as they are."""
    header, arrays = _FORMAT.read(_PATH)
    vectors = np.reshape(list(new_vectors.values()), (-1, len(arrays["mean"])))
    codes = np.round((vectors - arrays["mean"]) / arrays["step"]).clip(-127, 127).astype(np.int8)
    header |= {"names": [*header["names"], *new_vectors], "vocabulary": synonyms}
    _FORMAT.write(_PATH, header, arrays | {"codes": np.concatenate([arrays["codes"], codes])})
