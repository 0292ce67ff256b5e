"""The `paper` preset's node vectors, from skip-gram on WordNet. `make word-vectors` writes the table.

An object is the mean of its name's words and its definition's. A label is its words, moved towards its neighbours in
ConceptNet. Rare words weigh more, so that playing the violin is mostly violin.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from kg.linking import Concepts
from kg.matching import FUNCTION_WORDS, forms_of
from kg.vocabulary import Vocabulary
from kg.word_vectors import random_direction, words_of
from zsar_base.archive import Format
from zsar_base.maths import softmax, unit

_FORMAT = Format("skip-gram table", 1)
_PATH = Path(__file__).with_name("skip_gram.npz")
_LEVELS = 15  # each way, for a stored coordinate
_COMMON_SHARE = 3e-4  # of the text; such a word weighs a half
_SHARPNESS = 3.0
_NEIGHBOURS_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class _Table:
    """A word's vector is its `codes` times the `basis`. Phrases are found with or without their spaces."""

    row_of: dict[str, int]
    weights: np.ndarray
    codes: np.ndarray
    basis: np.ndarray

    def row(self, word: str) -> int | None:
        return self.row_of.get(word, self.row_of.get(word.removesuffix("s")))


@cache
def _table() -> _Table:
    arrays = _FORMAT.read(_PATH)[1]
    keys = arrays["text"].tobytes().decode().split("\n")
    row_of = {key.replace("_", ""): row for row, key in enumerate(keys)} | {key: row for row, key in enumerate(keys)}
    return _Table(row_of, rarities(arrays["counts"]), arrays["codes"], arrays["basis"])


def write_table(keys: Sequence[str], counts: np.ndarray, coordinates: np.ndarray, basis: np.ndarray) -> None:
    codes = np.round(_LEVELS * coordinates / np.abs(coordinates).max(axis=1, keepdims=True)).astype(np.int8)
    text = np.frombuffer("\n".join(keys).encode(), np.uint8)
    _FORMAT.write(_PATH, {}, {"text": text, "counts": counts, "codes": codes, "basis": basis.astype(np.float32)})


@dataclass(frozen=True, eq=False)
class SkipGram:
    """For the objects of one vocabulary. `neighbours` has each ConceptNet term's."""

    vocabulary: Vocabulary
    neighbours: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For each name looked up, the words of it that have no vector.
    unknown_words: dict[str, list[str]] = field(default_factory=dict)

    def informed_by(self, assertions: Sequence[Assertion]) -> "SkipGram":
        neighbours = defaultdict(set)
        for start, _, end, _ in (each for each in assertions if each.is_support):
            neighbours[start].add(end)
            neighbours[end].add(start)
        return dataclasses.replace(self, neighbours={term: sorted(own) for term, own in neighbours.items()})

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray:
        rows = []
        for label in labels:
            own = self._of_name(label.phrase)
            rows.append(unit(own + _NEIGHBOURS_WEIGHT * self._of_neighbours(label, own)))
        return _in_full(rows, [label.phrase for label in labels])

    def of_labels_as_things(self, labels: Sequence[Label]) -> np.ndarray:
        return self.of_labels(labels)  # a word has one vector for all its senses

    def of_objects(self, names: Sequence[str]) -> np.ndarray:
        return _in_full([unit(self._of_name(name) + _of_text(self._described.get(name, ""))) for name in names], names)

    @cached_property
    def _described(self) -> dict[str, str]:
        entries = zip(self.vocabulary.names, self.vocabulary.synonyms, self.vocabulary.definitions, strict=True)
        return {name: " ".join([definition, *synonyms]) for name, synonyms, definition in entries}

    def _of_name(self, name: str) -> np.ndarray:
        if unknown := [word for word in content_words(name) if _inflected_row(word) is None]:
            self.unknown_words[name] = unknown
        return _of_text(name)

    def _of_neighbours(self, label: Label, own: np.ndarray) -> np.ndarray:
        """Of the whole name or, failing that, of its parts; a part with few neighbours says more."""
        total = np.zeros_like(own)
        if self.neighbours:
            concepts = Concepts.of(label)
            for terms in [concepts.whole] if self.neighbours.keys() & concepts.whole else concepts.parts:
                if found := sorted({far for term in terms for far in self.neighbours.get(term, ())}):
                    total += nearest_mean(np.array(list(map(_of_text, found))), own) / np.log(5 + len(found))
        return unit(total)


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in FUNCTION_WORDS]


def rarities(counts: np.ndarray) -> np.ndarray:
    return (_COMMON_SHARE / (_COMMON_SHARE + counts / counts.sum())).astype(np.float32)


def nearest_mean(vectors: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Their mean direction, in which those that are like `near` count for more."""
    return unit(softmax(_SHARPNESS * np.vecdot(vectors, near)) @ vectors)


def _of_text(text: str) -> np.ndarray:
    """In the table's coordinates; zeros if no word is known."""
    table, words = _table(), words_of(text)
    rows = [row for word in content_words(text) if (row := _inflected_row(word)) is not None]
    vector = unit(table.weights[rows] @ unit(table.codes[rows].astype(np.float32)))
    phrase = table.row("".join(words)) if len(words) > 1 else None
    return vector if phrase is None else unit(vector + 2 * unit(table.codes[phrase].astype(np.float32)))


@cache
def _inflected_row(word: str) -> int | None:
    if (row := _table().row(word)) is not None:
        return row
    return next((row for form in forms_of(word) if (row := _table().row(form)) is not None), None)


def _in_full(rows: Sequence[np.ndarray], names: Sequence[str]) -> np.ndarray:
    vectors = np.einsum("nr,rd->nd", rows, _table().basis)  # not by BLAS, whose rounding depends on the threads
    for index in np.flatnonzero(~vectors.any(axis=1)).tolist():
        vectors[index] = random_direction(names[index], vectors.shape[1])
    return vectors
