"""The rules that decide which nodes are linked, and how strongly."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kg.conceptnet.assertions import Assertion
from kg.draft import Node
from kg.graph import Edge
from kg.labels import Label
from kg.matching import as_term, part_terms, singular, whole_terms
from kg.vocabulary import Vocabulary
from zsar_base.maths import dot_products, top_indices, unit

# fitted: weights rebuild the label's vector from its objects', so near-duplicates share one vote.
# raw: ConceptNet's own weights and plain cosines, as in the paper.
# sharpened: a high power of the cosine, so that the nearest few objects count for most.
Weighting = Literal["fitted", "raw", "sharpened"]
Knowledge = Mapping[str, list[Assertion]]

SIMILAR = "SimilarText"
# With raw weights all of an action's objects are nodes, but only the nearest few are linked without ConceptNet:
# the paper pools over links with equal weight, and a hundred of them would drown the few that matter.
RAW_SIMILAR_LINKS = 10

_SHARPENED_LINKS, _SHARPENING_POWER, _KNOWN_FACTOR = 20, 4, 1.5
_RIDGE = 0.3
_RIDGE_KNOWN = 0.15
_WEAKEST_LINK = 0.01
# Unless raw, an edge between two actions or two objects weighs this times their cosine; a self-loop weighs 1.
_PEER_WEIGHT = 0.05
# A ConceptNet neighbour has the label's sense if it is among the objects nearest to the label: this share of them
# all, but no more than so many.
_SENSE_OF_WHOLE = 0.002, 15
_SENSE_OF_PART = 0.001, 7
_SENSE_SHARE_LAST = 0.05  # for the one best link of a label that would have none
_SENSE_FEWEST = 3
# An object has the label's other sense if it is near the label as an action, and this much nearer to it as a thing.
_OTHER_SENSE_LEAD = 0.2
_OTHER_SENSE_COSINE = 0.35
_CLEAR_LEAD = 0.4  # enough for any object, and needed if a description has chosen the sense
LOOSEST_PEER = 0.3
# At the paper's size, an object with peers costs many times what one without does, so only near kin are joined.
_LOOSEST_OBJECT_PEER = {"raw": -np.inf, "fitted": LOOSEST_PEER, "sharpened": 0.8}
_SIMILAR_PEERS = 3
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Concepts:
    """The terms that might stand for a label: for all of its name, and for each part of it."""

    whole: list[str]
    parts: list[list[str]]

    @classmethod
    def of(cls, label: Label) -> "Concepts":
        return cls(whole_terms(label.name), part_terms(label.name))

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain(self.whole, *self.parts)))


def neighbours(terms: Sequence[str], knowledge: Knowledge) -> list[tuple[str, Assertion]]:
    """The supporting edges that lead away from these terms, each with the term at its far end."""
    edges = ((edge.other_than(term), edge) for term in terms for edge in knowledge.get(term, ()))
    return [(far, edge) for far, edge in edges if edge.is_support and far not in terms]


def without_other_sense(
    as_action: np.ndarray, as_thing: np.ndarray, objects: np.ndarray, object_lengths: np.ndarray, *, is_described: bool
) -> np.ndarray:
    """A label's vector less its part along the objects of its other sense: fencing without the picket fences."""
    if np.array_equal(as_action, as_thing):
        return as_action
    leads = np.vecdot(objects, unit(as_thing) - unit(as_action)) / object_lengths
    is_near = np.vecdot(objects, unit(as_action)) / object_lengths > _OTHER_SENSE_COSINE
    others = unit(objects[leads > np.where(is_near & (not is_described), _OTHER_SENSE_LEAD, _CLEAR_LEAD)])
    if not len(others):
        return as_action
    direction = unit(others.mean(axis=0))
    return unit(as_action - (as_action @ direction) * direction) * np.linalg.norm(as_action)


def fitted_weights(label: np.ndarray, objects: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """argmin over w ≥ 0 of ‖label - wᵀ objects‖² + Σ λ_o w_o². Objects that ConceptNet knows to belong
    with the label have a smaller λ, so they take weight from lookalikes, and they always keep a link."""
    from scipy.optimize import nnls

    if not len(objects):
        return np.empty(0)
    ridge = np.where(is_known, _RIDGE_KNOWN, _RIDGE) * np.square(objects).sum(axis=1).mean()
    weights, _ = nnls(np.vstack([objects.T, np.diag(np.sqrt(ridge))]), np.append(label, np.zeros(len(objects))))
    return np.where(weights < _WEAKEST_LINK, _WEAKEST_LINK * is_known, weights)


def sharpened_weights(cosines: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """For objects in order of preference. They have length 1, so that no label gains by having many near objects."""
    is_linked = is_known | (np.arange(len(cosines)) < _SHARPENED_LINKS)
    weights = unit(is_linked * np.maximum(cosines, 0) ** _SHARPENING_POWER * np.where(is_known, _KNOWN_FACTOR, 1))
    return np.maximum(weights, _WEAKEST_LINK * is_known)


def conceptnet_objects(
    concepts: Concepts, knowledge: Knowledge, vocabulary: Vocabulary, cosines: np.ndarray
) -> list[tuple[int, Assertion]]:
    """The objects that ConceptNet links to a label.

    ConceptNet merges a word's senses, so an object counts only if it is also near the whole label by
    `cosines`. Failing the whole name, the most specific part with such objects is used: guitar, not play.
    """

    def objects_near(edges: list[tuple[str, Assertion]]) -> list[tuple[int, Assertion]]:
        named = ((vocabulary.objects_for(term), edge) for term, edge in edges)
        return [(max(objects, key=cosines.__getitem__), edge) for objects, edge in named if objects]

    whole = objects_near(neighbours(concepts.whole, knowledge))
    # The part with the fewest neighbours is the most specific.
    parts = [objects_near(edges) for edges in sorted((neighbours(part, knowledge) for part in concepts.parts), key=len)]
    if not whole and not any(parts):
        return []
    nearest = cosines[top_indices(cosines, max(round(_SENSE_SHARE_LAST * len(cosines)), _SENSE_FEWEST))]

    def within(count: int, links: list[tuple[int, Assertion]]) -> list[tuple[int, Assertion]]:
        count = min(max(count, _SENSE_FEWEST), len(nearest))
        return [link for link in links if cosines[link[0]] >= max(nearest[count - 1], 1e-3)]

    for (share, most), tier in [(_SENSE_OF_WHOLE, whole), *((_SENSE_OF_PART, part) for part in parts)]:
        if links := within(min(round(share * len(cosines)), most), tier):
            return links
    remote = within(len(nearest), whole) or within(len(nearest), list(itertools.chain(*parts)))
    return [max(remote, key=lambda link: cosines[link[0]])] if remote else []


def object_edges(
    action: Node, thing: Node, weight: float, assertions: Sequence[Assertion], weighting: Weighting
) -> Iterator[Edge[Node]]:
    """ConceptNet's edges between the two if there are any, and otherwise one of similarity."""
    if not assertions:
        yield Edge(action, thing, SIMILAR, weight, "similarity")
    strongest = {edge.relation: edge for edge in sorted(assertions, key=lambda edge: edge.weight)}.values()
    for edge in strongest:
        share = edge.weight if weighting == "raw" else weight / len(strongest)
        yield Edge(action, thing, edge.relation, share, "conceptnet", str(edge), edge.weight)


def conceptnet_peer(one: Node, other: Node, assertion: Assertion, cosine: float, weighting: Weighting) -> Edge[Node]:
    weight = assertion.weight if weighting == "raw" else _PEER_WEIGHT * cosine
    return Edge(one, other, assertion.relation, weight, "conceptnet", str(assertion), assertion.weight)


def conceptnet_object_edges(
    names: Sequence[str], directions: np.ndarray, first_new: int, knowledge: Knowledge, weighting: Weighting
) -> Iterator[Edge[Node]]:
    """Object-object edges."""
    terms = [as_term(name) for name in names]
    by_term = {term: index for index, term in enumerate(terms)}
    for index, term in enumerate(terms[first_new:], first_new):
        for assertion in knowledge.get(term, ()):
            far = assertion.other_than(term)
            other = by_term.get(far, by_term.get(singular(far)) if far.endswith("s") else None)
            if other is not None and other != index and assertion.is_support:
                cosine = float(directions[index] @ directions[other])
                if cosine >= _LOOSEST_OBJECT_PEER[weighting]:
                    yield conceptnet_peer(
                        Node("object", names[index]),
                        Node("object", names[other]),
                        assertion,
                        cosine,
                        weighting,
                    )


def similar_peers(nodes: Sequence[Node], directions: np.ndarray, first_new: int) -> Iterator[Edge[Node]]:
    """Edges from each new node to the few most like it, among nodes of one kind."""
    for start in range(first_new, len(nodes), _ROWS_AT_ONCE):
        for index, cosines in enumerate(dot_products(directions[start : start + _ROWS_AT_ONCE], directions), start):
            for other in top_indices(cosines, _SIMILAR_PEERS + 1):
                if other != index and cosines[other] >= LOOSEST_PEER:
                    yield Edge(nodes[index], nodes[other], SIMILAR, _PEER_WEIGHT * float(cosines[other]), "similarity")
