"""Trains skip-gram on WordNet's definitions, and writes the vectors into the package.

Usage: train_word_vectors.py WORDNET_FOLDER
"""

import re
import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from gensim.models import Word2Vec

from kg.skip_gram import content_words, nearest_mean, rarities, write_table
from kg.word_vectors import words_of
from zsar_base.maths import unit

DIMENSIONS, RANK = 500, 160
# A sense's pointers to what it is a kind of, its topic, its derivations, its whole and its parts.
POINTERS, MOST_POINTERS, INSTANCE = ("@", ";c", "+", "#p", "%p"), 6, "@i"
LONGEST_PHRASE, CENTRE_WORDS = 3, 50_000


class Sense(NamedTuple):
    names: list[str]
    definition: str
    related: list[str]
    is_capitalised: bool


def read_senses(folder):
    """Nouns, verbs and adjectives, without particular people and places."""
    entries = {}
    for part in ("noun", "verb", "adj"):
        for head, gloss in re.findall(r"^(\d.*?) \| (.*)$", (folder / f"data.{part}").read_text(), re.MULTILINE):
            number, _, _, count, *rest = head.split()
            names = [re.sub(r"\(.*", "", name) for name in rest[: 2 * int(count, 16) : 2]]
            pointers = [
                (mark, kind.replace("s", "a") + target)
                for mark, target, kind in re.findall(r"(\S+) (\d{8}) ([nvasr]) ", head[9:])
            ]
            entries[part[0] + number] = names, gloss.strip().split('"')[0], pointers
    for names, definition, pointers in entries.values():
        if all(mark != INSTANCE for mark, _ in pointers):
            related = [entries[key][0][0].lower() for mark, key in pointers if mark in POINTERS and key in entries]
            related = list(dict.fromkeys(related))[:MOST_POINTERS]
            yield Sense([name.lower() for name in names], definition, related, not names[0].islower())


def tokens_of(*names):
    """Each name's words, and a short phrase as a token of its own too."""
    for name in names:
        yield from content_words(name)
        if 1 < len(words_of(name)) <= LONGEST_PHRASE:
            yield "_".join(words_of(name))


def sentences_of(senses):
    sentences = [
        [*tokens_of(*each.names[:3]), *content_words(each.definition), *tokens_of(*each.related, each.names[0])]
        for each in senses
    ]
    Random(0).shuffle(sentences)
    return sentences


def trained(sentences):
    """The words, their counts, and the sum of each one's two vectors. One worker keeps the result repeatable."""
    model = Word2Vec(sentences, vector_size=DIMENSIONS, sg=1, window=15, min_count=2, epochs=15, sample=1e-4, workers=1)
    return model.wv.index_to_key, model.wv.expandos["count"], model.wv.vectors + model.syn1neg


def with_definitions(senses, words, counts, vectors):
    """Most words are too rare to be placed well, so each is moved half-way to the words that define it."""
    vectors = unit(vectors - vectors.mean(axis=0))
    vectors = unit(vectors - vectors[:CENTRE_WORDS].mean(axis=0))
    row_of, weights = {word: row for row, word in enumerate(words)}, rarities(counts)

    def mean_of(text):
        rows = [row_of[word] for word in content_words(text) if word in row_of]
        return unit(weights[rows] @ vectors[rows])

    senses_of = defaultdict(list)
    for sense in senses:
        for name in sense.names:
            senses_of["_".join(words_of(name))].append(sense)
    for key in dict.fromkeys([*words, *senses_of]):
        own = senses_of[key]
        # Most phrases with a capital are the Latin names of species.
        if "_" in key and (key.count("_") >= LONGEST_PHRASE or all(sense.is_capitalised for sense in own)):
            continue
        vector = unit(mean_of(key) + vectors[row_of[key]]) if key in row_of else mean_of(key)
        if own:
            meanings = np.array([mean_of(" ".join([sense.definition, *sense.names])) for sense in own])
            vector = unit(vector + nearest_mean(meanings, vector))
        if vector.any():
            yield key, counts[row_of[key]] if key in row_of else 1, vector


def write(senses, words, counts, vectors):
    keys, counts, table = map(np.array, zip(*with_definitions(senses, words, counts, vectors), strict=True))
    basis = np.linalg.eigh(table.T @ table)[1][:, -RANK:].T
    write_table(keys.tolist(), counts, table @ basis.T, basis)


if __name__ == "__main__":
    all_senses = list(read_senses(Path(sys.argv[1])))
    write(all_senses, *trained(sentences_of(all_senses)))
