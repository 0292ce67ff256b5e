"""A graph under construction, whose nodes have names but no numbers yet."""

import difflib
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kg.edits import Edit
from kg.graph import Edge, Graph, NodeKind
from kg.kinds import name_and_kind
from kg.labels import Label
from kg.vocabulary import Vocabulary, named_like
from zsar_base.errors import ZsarError
from zsar_base.words import label_key, plain_words

_Key = tuple["Node", "Node", str, str]  # both ends, the relation and the source

log = logging.getLogger("zsar")


class Node(NamedTuple):
    kind: NodeKind
    name: str


class Draft:
    """Starts as `base` plus the unlinked `new_labels`. The base's objects keep their order and come first."""

    def __init__(self, base: Graph, new_labels: Sequence[Label]) -> None:
        self.labels = [*map(Label, base.actions), *new_labels]
        self._base_objects = base.objects
        self.unlinked_objects: set[str] = set()  # nodes even if nothing comes to link them
        self._edges: dict[_Key, Edge[Node]] = {}
        self._keys_of: dict[Node, set[_Key]] = defaultdict(set)
        nodes = [Node("action", name) for name in base.actions] + [Node("object", name) for name in base.objects]
        self.add(Edge(nodes[edge.start], nodes[edge.end], *edge[2:]) for edge in base.edges)

    def add(self, edges: Iterable[Edge[Node]]) -> None:
        """Of edges with the same ends, relation and source, the strongest stays. Weightless ones are dropped."""
        for edge in edges:
            one, other = sorted((edge.start, edge.end))
            held = self._edges.get(key := (one, other, edge.relation, edge.source))
            if edge.weight >= 1e-6 and (held is None or edge.weight > held.weight):
                self._edges[key] = edge._replace(start=one, end=other)
                self._keys_of[one].add(key)
                self._keys_of[other].add(key)

    def objects(self) -> list[str]:
        linked = {edge.end.name for edge in self._edges.values() if edge.end.kind == "object"}
        return [*self._base_objects, *sorted((linked | self.unlinked_objects).difference(self._base_objects))]

    def edit(self, edits: Sequence[Edit], vocabularies: Sequence[Vocabulary]) -> None:
        """Edits for other labels are passed over, so that one table can serve many label lists."""
        actions = {label_key(label.text): Node("action", label.text) for label in self.labels}
        label_names = named_like(self.labels, [plain_words(edit.node) for edit in edits])
        for edit, is_label_name in zip(edits, label_names, strict=True):
            if not (action := actions.get(label_key(edit.label.text))):
                log.warning("%s: %r is not among the labels, so its edit is not used.", edit.place, edit.label.text)
                continue
            own = {key: self._edges[key] for key in self._keys_of[action] if key in self._edges}
            wanted = label_key(edit.node)
            replaced = [key for key in own if label_key((key[1] if key[0] == action else key[0]).name) == wanted]
            for key in replaced:
                del self._edges[key]
            if not edit.remove:
                kind = name_and_kind(edit.node.lower())[1]
                alike = (edge.weight for edge in own.values() if name_and_kind(edge.end.name)[1] == kind)
                weight = edit.weight or max(alike, default=1.0)
                target = actions.get(wanted, action)
                if target == action:
                    target = _object_for(edit, vocabularies, is_label_name)
                self.add([Edge(action, target, "Added", weight, "user")])
            elif not replaced:
                log.warning("%s: %r has no link to %r to remove.", edit.place, edit.label.text, edit.node)

    def edges(self) -> list[Edge[int]]:
        nodes = [Node("action", label.text) for label in self.labels] + [Node("object", o) for o in self.objects()]
        number = {node: index for index, node in enumerate(nodes)}
        edges = []
        for edge in self._edges.values():
            start, end = sorted((number[edge.start], number[edge.end]))
            edges.append(Edge(start, end, edge.relation, round(edge.weight, 6), *edge[4:]))
        return sorted(edges)


def _object_for(edit: Edit, vocabularies: Sequence[Vocabulary], is_label_name: bool) -> Node:
    if (kind := name_and_kind(edit.node.lower())[1]) != "object":
        own = {
            label_key(name): name for vocabulary in vocabularies if vocabulary.kind == kind for name in vocabulary.names
        }
        if label_key(edit.node) not in own:
            close = ", ".join(difflib.get_close_matches(edit.node, own.values(), cutoff=0.5)) or "none"
            raise ZsarError(f"{edit.place}: there is no {kind} {edit.node!r}; similar names: {close}")
        return Node("object", own[label_key(edit.node)])
    name = plain_words(edit.node)
    names = [known for vocabulary in vocabularies for known in vocabulary.names]
    is_open = any(vocabulary.is_open for vocabulary in vocabularies)
    if is_open and is_label_name:
        raise ZsarError(f"{edit.place}: {edit.node!r} is a label's own name, so it cannot be an object")
    for known in (name, edit.node.lower(), name.replace(" ", "-")):
        if known in names:
            return Node("object", known)
    if is_open:
        return Node("object", name)
    close = ", ".join(difflib.get_close_matches(name, names, cutoff=0.5)) or "none"
    raise ZsarError(f"{edit.place}: the scorer knows no object {edit.node!r}; similar names: {close}")
