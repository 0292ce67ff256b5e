"""Building the graph: labels to concepts, concepts and similar names to objects, then edges among peers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kg import linking
from kg.conceptnet.assertions import Assertion, merged
from kg.conceptnet.sources import NO_CONCEPTNET, ConceptNet
from kg.draft import Draft, Node
from kg.edits import Edit
from kg.graph import Edge, Graph
from kg.kinds import name_and_kind
from kg.labels import Label
from kg.linking import Concepts, Knowledge, Weighting
from kg.matching import as_term
from kg.motion_links import motion_edges
from kg.node_vectors import NodeVectors, VectorSource
from kg.vocabulary import Vocabulary, named_like
from zsar_base.maths import top_indices, unit

_EMPTY = Graph([], [], np.empty((0, 0), np.float32), [], [])


@dataclass(frozen=True)
class Builder:
    """Each action is linked into each of the vocabularies: one for each scorer and each kind of motion."""

    vocabularies: Sequence[Vocabulary]
    vectors: VectorSource
    conceptnet: ConceptNet
    objects_per_action: int
    weighting: Weighting

    def build(
        self,
        labels: Sequence[Label],
        edits: Sequence[Edit] = (),
        *,
        base: Graph | None = None,
        peers: bool = True,
    ) -> tuple[Graph, NodeVectors]:
        """The graph, and the vectors that it was built with. The order of `labels` does not matter.

        With `base`, the labels that it lacks are added to it.
        Without `peers` there are only action-object edges, which is all that untrained scoring reads.
        """
        base = base or _EMPTY
        new = sorted((label for label in labels if base.find(label.text) is None), key=lambda label: label.phrase)
        draft = Draft(base, new)
        concepts = {label: self._concepts_of(label) for label in new}
        knowledge = self.conceptnet.about({term for c in concepts.values() for term in c.terms})
        vectors = self.vectors.informed_by(_all_of(knowledge))

        links = [
            edge
            for vocabulary in (self._of_objects if new else ())
            for edge in self._edges_into(
                vocabulary, _not_labels(vocabulary, draft.labels), concepts, knowledge, vectors
            )
        ]
        if peers:
            knowledge |= self.conceptnet.about({as_term(edge.end.name) for edge in links})
        draft.add(links)
        if self.weighting != "fitted":
            draft.unlinked_objects |= {edge.end.name for edge in links}
        for vocabulary in self.vocabularies:
            if vocabulary.kind != "object" and vocabulary.names and new:
                draft.add(motion_edges(vocabulary, concepts, knowledge, vectors))

        action_vectors = _extended(base.vectors[: len(base.actions)], vectors.of_labels(new) if new else None)
        if peers:
            draft.add(self._action_peers(draft.labels, unit(action_vectors), concepts, knowledge))
        draft.edit(edits, self.vocabularies)

        objects = draft.objects()
        added = objects[len(base.objects) :]
        object_vectors = _extended(base.vectors[len(base.actions) :], _node_vectors(added, vectors) if added else None)
        if peers:
            is_object = np.array([name_and_kind(name)[1] == "object" for name in objects], bool)
            draft.add(
                self._object_peers(objects, unit(object_vectors) * is_object[:, None], len(base.objects), knowledge)
            )

        matched = [[term for term in c.terms if term in knowledge] for c in concepts.values()]
        table = _extended(action_vectors, object_vectors if objects else None)
        actions = [label.text for label in draft.labels]
        return Graph(actions, objects, table, draft.edges(), [*base.concepts, *matched]), vectors

    @property
    def _of_objects(self) -> list[Vocabulary]:
        return [vocabulary for vocabulary in self.vocabularies if vocabulary.kind == "object"]

    def _concepts_of(self, label: Label) -> Concepts:
        return Concepts([], []) if self.conceptnet is NO_CONCEPTNET else Concepts.of(label)

    def _edges_into(
        self,
        vocabulary: Vocabulary,
        is_candidate: np.ndarray,
        concepts: dict[Label, Concepts],
        knowledge: Knowledge,
        vectors: NodeVectors,
    ) -> Iterator[Edge[Node]]:
        names = vocabulary.names
        objects = vectors.of_objects(names)
        lengths = np.maximum(np.sqrt(np.vecdot(objects, objects)), 1e-12)
        labels = list(concepts)
        senses = zip(labels, vectors.of_labels(labels), vectors.of_labels_as_things(labels), strict=True)
        for label, as_action, as_thing in senses:
            vector = linking.without_other_sense(
                as_action, as_thing, objects, lengths, is_described=label.phrase != label.name
            )
            cosines = np.where(is_candidate, np.vecdot(objects, unit(vector)) / lengths, -1)
            known = defaultdict(list)
            for index, assertion in linking.conceptnet_objects(concepts[label], knowledge, vocabulary, cosines):
                known[index].append(assertion)
            # ConceptNet's objects take their places first; the most similar names fill the rest.
            priority = cosines.copy()
            priority[list(known)] += 2
            chosen = top_indices(priority, min(self.objects_per_action, int(is_candidate.sum())))
            if self.weighting == "fitted":
                weights = linking.fitted_weights(vector, objects[chosen], np.isin(chosen, list(known)))
            elif self.weighting == "sharpened":
                weights = linking.sharpened_weights(cosines[chosen], np.isin(chosen, list(known)))
            else:
                weights = cosines[chosen] * (np.arange(len(chosen)) < len(known) + linking.RAW_SIMILAR_LINKS)
            for index, weight in zip(chosen.tolist(), weights.tolist(), strict=True):
                ends = Node("action", label.text), Node("object", names[index])
                if weight > 0 or self.weighting != "fitted":
                    yield from linking.object_edges(*ends, weight, known.get(index, []), self.weighting)

    def _action_peers(
        self, labels: list[Label], directions: np.ndarray, new: dict[Label, Concepts], knowledge: Knowledge
    ) -> Iterator[Edge[Node]]:
        nodes = [Node("action", label.text) for label in labels]
        named_by = defaultdict(list)
        for index, label in enumerate(labels):
            for term in (new.get(label) or self._concepts_of(label)).whole:
                named_by[term].append(index)
        first_new = len(labels) - len(new)
        for index, concepts in enumerate(new.values(), first_new):
            for term, assertion in linking.neighbours(concepts.whole, knowledge):
                for other in named_by.get(term, ()):
                    cosine = float(directions[index] @ directions[other])
                    if other != index and cosine >= linking.LOOSEST_PEER:
                        yield linking.conceptnet_peer(nodes[index], nodes[other], assertion, cosine, self.weighting)
        if self.weighting == "fitted":
            yield from linking.similar_peers(nodes, directions, first_new)

    def _object_peers(
        self, names: list[str], directions: np.ndarray, first_new: int, knowledge: Knowledge
    ) -> Iterator[Edge[Node]]:
        yield from linking.conceptnet_object_edges(names, directions, first_new, knowledge, self.weighting)
        if self.weighting == "fitted":
            yield from linking.similar_peers([Node("object", name) for name in names], directions, first_new)


def _not_labels(vocabulary: Vocabulary, labels: Sequence[Label]) -> np.ndarray:
    """A scorer that can score any name would merely repeat `name` if a label were among its objects."""
    return ~np.array(named_like(labels if vocabulary.is_open else (), vocabulary.names), bool)


def _node_vectors(nodes: Sequence[str], vectors: NodeVectors) -> np.ndarray:
    """Known actions and movements are worded as labels are."""
    named = dict(zip(nodes, map(name_and_kind, nodes), strict=True))
    things = [node for node, (_, kind) in named.items() if kind == "object"]
    doings = {node: Label(name) for node, (name, kind) in named.items() if kind != "object"}
    rows = dict(zip(things, vectors.of_objects(things) if things else (), strict=True))
    rows |= zip(doings, vectors.of_labels(list(doings.values())) if doings else (), strict=True)
    return np.stack([rows[node] for node in nodes])


def _all_of(knowledge: Knowledge) -> list[Assertion]:
    return merged(assertion for assertions in knowledge.values() for assertion in assertions)


def _extended(rows: np.ndarray, more: np.ndarray | None) -> np.ndarray:
    if more is None:
        return rows
    return np.concatenate([rows, more]) if len(rows) else more
