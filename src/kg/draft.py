"""A graph under construction, whose nodes have names but no numbers yet."""

import difflib
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kg.edits import Edit
from kg.graph import Edge, EdgeSource, Graph, NodeKind
from kg.labels import Label
from kg.vocabulary import Vocabulary, named_like
from zsar_base.errors import ZsarError
from zsar_base.words import letters_of, plain_words

_Key = tuple["Node", "Node", str, str]  # both ends, the relation and the source

log = logging.getLogger("zsar")


class Node(NamedTuple):
    kind: NodeKind
    name: str


class Tie(NamedTuple):
    one: Node
    other: Node
    relation: str
    weight: float
    source: EdgeSource
    assertion: str = ""


class Draft:
    """Starts as `base` plus the unlinked `new_labels`. The base's objects keep their order and come first."""

    def __init__(self, base: Graph, new_labels: Sequence[Label]) -> None:
        self.labels = [*map(Label, base.actions), *new_labels]
        self._base_objects = base.objects
        self.unlinked_objects: set[str] = set()  # nodes even if nothing comes to link them
        self._ties: dict[_Key, Tie] = {}
        self._keys_of: dict[Node, set[_Key]] = defaultdict(set)
        nodes = [Node("action", name) for name in base.actions] + [Node("object", name) for name in base.objects]
        self.add(Tie(nodes[edge.start], nodes[edge.end], *edge[2:]) for edge in base.edges)

    def add(self, ties: Iterable[Tie]) -> None:
        """Of several ties with the same ends, relation and source, the strongest stays. Weightless ones are dropped."""
        for tie in ties:
            one, other = sorted((tie.one, tie.other))
            held = self._ties.get(key := (one, other, tie.relation, tie.source))
            if tie.weight >= 1e-6 and (held is None or tie.weight > held.weight):
                self._ties[key] = tie._replace(one=one, other=other)
                self._keys_of[one].add(key)
                self._keys_of[other].add(key)

    def objects(self) -> list[str]:
        linked = {tie.other.name for tie in self._ties.values() if tie.other.kind == "object"}
        return [*self._base_objects, *sorted((linked | self.unlinked_objects).difference(self._base_objects))]

    def edit(self, edits: Sequence[Edit], vocabulary: Vocabulary) -> None:
        """Edits for other labels are passed over, so that one table can serve many label lists."""
        actions = {letters_of(label.text): Node("action", label.text) for label in self.labels}
        label_names = named_like(self.labels, [plain_words(edit.node) for edit in edits])
        for edit, is_label_name in zip(edits, label_names, strict=True):
            if not (action := actions.get(letters_of(edit.label.text))):
                log.warning("%s: %r is not among the labels, so its edit is not used.", edit.place, edit.label.text)
                continue
            own = {key: self._ties[key] for key in self._keys_of[action] if key in self._ties}
            wanted = letters_of(edit.node)
            replaced = [key for key in own if letters_of((key[1] if key[0] == action else key[0]).name) == wanted]
            for key in replaced:
                del self._ties[key]
            if not edit.remove:
                weight = edit.weight or max((tie.weight for tie in own.values()), default=1.0)
                target = actions.get(wanted, action)
                target = target if target != action else _object_for(edit, vocabulary, is_label_name)
                self.add([Tie(action, target, "Added", weight, "user")])
            elif not replaced:
                log.warning("%s: %r has no link to %r to remove.", edit.place, edit.label.text, edit.node)

    def edges(self) -> list[Edge]:
        nodes = [Node("action", label.text) for label in self.labels] + [Node("object", o) for o in self.objects()]
        number = {node: index for index, node in enumerate(nodes)}
        edges = []
        for tie in self._ties.values():
            start, end = sorted((number[tie.one], number[tie.other]))
            edges.append(Edge(start, end, tie.relation, round(tie.weight, 6), tie.source, tie.assertion))
        return sorted(edges)


def _object_for(edit: Edit, vocabulary: Vocabulary, is_label_name: bool) -> Node:
    name = plain_words(edit.node)
    if vocabulary.is_open and is_label_name:
        raise ZsarError(f"{edit.place}: {edit.node!r} is a label's own name, so it cannot be an object")
    for known in (name, edit.node.lower(), name.replace(" ", "-")):
        if known in vocabulary.names:
            return Node("object", known)
    if vocabulary.is_open:
        return Node("object", name)
    close = ", ".join(difflib.get_close_matches(name, vocabulary.names, cutoff=0.5)) or "none"
    raise ZsarError(f"{edit.place}: the scorer knows no object {edit.node!r}; similar names: {close}")
