"""Linking labels to known actions and to movements.

A label's links into one vocabulary add up to how well that vocabulary covers it: 1 for a label that it names, and 0 for
one that is like nothing in it. They are shared out by a softmax over the likeness of the names.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kg.draft import Node
from kg.graph import Edge
from kg.kinds import name_and_kind
from kg.labels import Label
from kg.linking import Concepts, Knowledge, neighbours, object_edges
from kg.matching import FUNCTION_WORDS, base_words
from kg.negation import claim_of
from kg.node_vectors import NodeVectors
from kg.vocabulary import Vocabulary
from zsar_base.maths import softmax, unit


class _Rule(NamedTuple):
    """Cosines: the softmax's temperature, and the best likeness at which coverage starts and is complete."""

    temperature: float
    uncovered: float
    covered: float


_RULES = {"action": _Rule(0.07, 0.25, 0.6), "movement": _Rule(0.05, 0.45, 0.8)}
_WEAKEST_LINK = 0.02
# "sitting" is more the posture than "sitting down", and a bare "sit" the other way round. Each may mean either.
_LIKENESS_OF_OTHER_READING = 0.95
# ConceptNet merges a word's senses, so its edge adds only to a likeness that is already this high.
_SENSE_COSINE, _KNOWN_BONUS = 0.3, 0.2
# It never rivals the label's very words: ConceptNet has standing still as a synonym of standing up.
_KNOWN_AT_MOST = 0.85
_RELATIONS = frozenset(
    {
        "HasSubevent",
        "HasFirstSubevent",
        "HasLastSubevent",
        "HasPrerequisite",
        "MannerOf",
        "UsedFor",
        "Entails",
        "IsA",
        "Synonym",
    }
)


def motion_edges(
    vocabulary: Vocabulary, concepts: dict[Label, Concepts], knowledge: Knowledge, vectors: NodeVectors
) -> Iterator[Edge[Node]]:
    """A label that denies something is linked to what it denies."""
    names = _Names(vocabulary, vectors)
    subjects = [Label(denied) if (denied := claim_of(label).denied) else label for label in concepts]
    rule = _RULES[vocabulary.kind]
    for label, subject, vector in zip(concepts, subjects, unit(vectors.of_labels(subjects)), strict=True):
        likeness = names.likeness(subject, vector)
        known = defaultdict(list)
        for term, assertion in neighbours(concepts[label].whole, knowledge):
            is_tool = assertion.relation == "UsedFor" and term == assertion.start  # an archer's bow is not bowing
            for index in (
                names.called(term.replace("_", " ")) if assertion.relation in _RELATIONS and not is_tool else ()
            ):
                if likeness[index] >= _SENSE_COSINE:
                    known[index].append(assertion)
        likeness[list(known)] += np.clip(_KNOWN_AT_MOST - likeness[list(known)], 0, _KNOWN_BONUS)
        coverage = np.interp(likeness.max(), (rule.uncovered, rule.covered), (0, 1))
        shares = softmax(likeness / rule.temperature)
        shares[shares < _WEAKEST_LINK] = 0
        weights = coverage * shares / max(shares.sum(), _WEAKEST_LINK)
        for index in np.flatnonzero(weights >= _WEAKEST_LINK).tolist():
            ends = Node("action", label.text), Node("object", vocabulary.names[index])
            yield from object_edges(*ends, float(weights[index]), known.get(index, []), "fitted")


def phrases_of(vocabulary: Vocabulary) -> list[tuple[int, Label]]:
    """Every way to say each entry, with the entry's number."""
    entries = enumerate(zip(vocabulary.names, vocabulary.synonyms, strict=True))
    return [(index, Label(text)) for index, (node, others) in entries for text in (name_and_kind(node)[0], *others)]


class _Names:
    def __init__(self, vocabulary: Vocabulary, vectors: NodeVectors) -> None:
        owners, phrases = zip(*phrases_of(vocabulary), strict=True)
        self._count = len(vocabulary.names)
        self._owners = np.array(owners)
        self._vectors = unit(vectors.of_labels(phrases))
        self._by_content: dict[frozenset[str], list[tuple[int, frozenset[str]]]] = defaultdict(list)
        for owner, words in zip(owners, map(_words_of, phrases), strict=True):
            self._by_content[words - FUNCTION_WORDS].append((owner, words))

    def likeness(self, label: Label, vector: np.ndarray) -> np.ndarray:
        """To each entry, by the nearest of its names. The same words, however inflected, count in full."""
        likeness = np.full(self._count, -1.0)
        np.maximum.at(likeness, self._owners, np.vecdot(self._vectors, vector))
        own = _words_of(label)
        matches = [
            (owner, words != own) for owner, words in self._by_content.get(own - FUNCTION_WORDS, ()) if own <= words
        ]
        wants_particle = own == set(label.phrase.lower().split()) and any(has_particle for _, has_particle in matches)
        likeness[[owner for owner, _ in matches]] = _LIKENESS_OF_OTHER_READING
        likeness[[owner for owner, has_particle in matches if has_particle == wants_particle]] = 1
        return likeness

    def called(self, text: str) -> Sequence[int]:
        own = _words_of(Label(text))
        return sorted({owner for owner, words in self._by_content.get(own - FUNCTION_WORDS, ()) if words == own})


def _words_of(label: Label) -> frozenset[str]:
    return frozenset(base_words(label.phrase))
