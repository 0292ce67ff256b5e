"""Word vectors that a user chooses, through gensim: from a file, or by name."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from kg.matching import FUNCTION_WORDS, forms_of
from zsar_base import progress
from zsar_base.archive import Arrays
from zsar_base.errors import parsing
from zsar_base.maths import unit

_CENTRE_WORDS = 50_000


@dataclass(eq=False)
class WordVectors:
    """A phrase with no vector of its own is the mean of its words'; an unknown word takes another of its
    inflections. A name with no known word gets a random direction seeded by its letters."""

    index: Mapping[str, int]
    table: np.ndarray
    # For each name looked up, the words of it that have no vector.
    unknown_words: dict[str, list[str]] = field(default_factory=dict)

    def of_labels_as_things(self, labels: Sequence[Label]) -> np.ndarray:
        return self.of_labels(labels)  # a word has one vector for all its senses

    def of_labels(self, labels: Sequence[Label]) -> np.ndarray:
        return self.of_objects([label.phrase for label in labels])

    def of_objects(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self._vector(name) for name in names])

    def informed_by(self, assertions: Sequence[Assertion]) -> "WordVectors":
        return self

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "WordVectors":
        """Those that a graph from before 0.4.0 holds."""
        words = arrays["text"].tobytes().decode().split("\n")
        return cls({word: row for row, word in enumerate(words)}, arrays["table"])

    @cached_property
    def _centre(self) -> np.ndarray:
        return unit(self.table[:_CENTRE_WORDS].astype(np.float32)).mean(axis=0)

    def _vector(self, name: str) -> np.ndarray:
        words = words_of(name)
        rows = {name: self._row("_".join(words))}
        if rows[name] is None:
            rows = {word: self._inflected_row(word) for word in words or [name]}
        if unknown := [word for word, row in rows.items() if row is None and word not in FUNCTION_WORDS]:
            self.unknown_words[name] = unknown
        content = [row for word, row in rows.items() if row is not None and word not in FUNCTION_WORDS]
        if known := content or [row for row in rows.values() if row is not None]:
            return unit(unit(unit(self.table[known].astype(np.float32)) - self._centre).mean(axis=0))
        self.unknown_words[name] = list(rows)
        return random_direction(name, self.table.shape[1])

    def _row(self, word: str) -> int | None:
        # GoogleNews tells capitals apart, and the multilingual Numberbatch uses concept URIs.
        keys = (word, word.title(), word.upper(), f"/c/en/{word}")
        return next((self.index[key] for key in keys if key in self.index), None)

    def _inflected_row(self, word: str) -> int | None:
        if (row := self._row(word)) is not None:
            return row
        return next((row for form in forms_of(word) if (row := self._row(form)) is not None), None)


def load_word_vectors(name: str) -> WordVectors:
    """A word2vec file (text or binary, plain or compressed), or a gensim-data name."""
    from gensim.models import KeyedVectors

    path = Path(name).expanduser()
    with progress.step(f"Loading {path.name}"), parsing(name, "not a readable word2vec file or gensim-data name"):
        file = str(path.resolve()) if path.is_file() else _download(name)
        loaded = KeyedVectors.load_word2vec_format(file, unicode_errors="replace", **_layout(file))
        if not loaded.vectors.size or not np.isfinite(loaded.vectors.sum()):
            raise ValueError("it has no vectors, or some that are not finite")
    return WordVectors(loaded.key_to_index, loaded.vectors)


def _download(name: str) -> str:
    from gensim import downloader

    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", name):
        raise FileNotFoundError("no such file")
    if name not in downloader.info()["models"]:
        raise ValueError("gensim-data has no vectors of that name")
    with redirect_stdout(sys.stderr):  # it prints its progress
        # Asked for more than the path, gensim would run a script that it downloaded unchecked.
        return downloader.load(name, return_path=True)


def _layout(file: str) -> dict[str, bool]:
    """word2vec files do not say whether they are text, and GloVe's have no header line."""
    from gensim import utils

    with utils.open(file, "rb") as stream:
        header, start = stream.readline(1 << 16), stream.read(1024)
    is_binary = re.search(rb"[\x00-\x08\x0e-\x1f]", start) is not None
    return {"binary": is_binary, "no_header": not is_binary and len(header.split()) > 2}


def random_direction(name: str, dimensions: int) -> np.ndarray:
    seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
    return unit(np.random.default_rng(seed).standard_normal(dimensions, np.float32))


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'[^\W_]+)?", text.lower())
