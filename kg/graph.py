"""The weighted graph over actions and objects, and its file."""

import dataclasses
import difflib
import hashlib
import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from kg.imagenet import withheld_names
from kg.kinds import EvidenceKind, name_and_kind
from zsar_base.archive import Arrays, Format, Header
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike
from zsar_base.words import label_key

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FORMAT = Format("graph", 2, oldest=1)

End = TypeVar("End")
NodeKind = Literal["action", "object"]
EdgeSource = Literal["conceptnet", "similarity", "user"]


class Edge(NamedTuple, Generic[End]):
    """Undirected, with `start` < `end`. Its ends are node numbers, or named nodes while a graph is being built.

    `assertion` is ConceptNet's own wording, such as "bow UsedFor archery", and `conceptnet_weight` its own weight.
    """

    start: End
    end: End
    relation: str
    weight: float
    source: EdgeSource
    assertion: str = ""
    conceptnet_weight: float | None = None


@dataclass(frozen=True)
class Link:
    """What `Graph.links` reports of one of a label's edges: the node at its other end, by name, and its details.

    `conceptnet_weight` is the weight that ConceptNet itself gives, where the graph has recorded it.
    """

    node: str
    kind: NodeKind
    relation: str
    weight: float
    source: EdgeSource
    assertion: str
    conceptnet_weight: float | None


@dataclass(frozen=True, eq=False)
class Graph:
    """The weighted graph over actions and objects. `build_graph` and `Graph.load` give one.

    Nodes are numbered actions first, then `objects`. Those include the known actions and the movements, whose names end
    in "(action)" and "(movement)". Two nodes may share several edges, whose weights add.
    `concepts` holds the ConceptNet terms that each action matched, and `made_from` the settings of the build.
    `word_table` holds the word vectors of a `paper` graph from before 0.4.0, which labels added later will need.

    Example:
        >>> graph = zsar.build_graph(["archery", "rowing"], conceptnet="none")
        >>> graph.save("graph")
        >>> zsar.Graph.load("graph").links("archery")[0].kind
        'object'
    """

    actions: list[str]
    objects: list[str]
    vectors: np.ndarray = field(repr=False)
    edges: list[Edge[int]] = field(repr=False)
    concepts: list[list[str]] = field(repr=False)
    made_from: dict[str, Any] = field(default_factory=dict)
    word_table: Arrays = field(default_factory=dict, repr=False)
    _object_links: dict[str, dict[str, list[Link]]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.vectors) != len(self) or len(self.concepts) != len(self.actions):
            raise ValueError(f"expected {len(self)} node vectors, got {list(self.vectors.shape)}")
        if not all(0 <= edge.start < edge.end < len(self) and 0 < edge.weight < np.inf for edge in self.edges):
            raise ValueError("every edge needs two different nodes of the graph and a positive weight")

    def __len__(self) -> int:
        return len(self.actions) + len(self.objects)

    @cached_property
    def nodes(self) -> list[str]:
        return [*self.actions, *self.objects]

    def kind_of(self, node: int) -> NodeKind:
        return "action" if node < len(self.actions) else "object"

    @cached_property
    def evidence_kinds(self) -> np.ndarray:
        """For each of the `objects`: "object", "action" or "movement"."""
        return np.array([name_and_kind(name)[1] for name in self.objects], str)

    def with_only(self, kinds: Collection[EvidenceKind]) -> "Graph":
        """With the same nodes, but no edge to evidence of any other kind."""
        is_kept = np.append(np.ones(len(self.actions), bool), np.isin(self.evidence_kinds, list(kinds))).tolist()
        edges = [edge for edge in self.edges if is_kept[edge.start] and is_kept[edge.end]]
        return self if len(edges) == len(self.edges) else dataclasses.replace(self, edges=edges)

    def find(self, label: str) -> int | None:
        return self._numbers.get(label, self._numbers.get(label_key(label)))

    def index(self, label: str) -> int:
        if (index := self.find(label)) is None:
            close = difflib.get_close_matches(label, self.actions, n=5, cutoff=0)
            among = "it has" if len(close) == len(self.actions) else f"the nearest of its {len(self.actions)} are"
            raise ZsarError(f"the graph has no action {label!r}; {among} {', '.join(close)}")
        return index

    def links(self, label: str) -> list[Link]:
        """A label's links to objects and to other labels, strongest first."""
        node = self.index(label)
        links = []
        for edge in self._edges_of_action[node]:
            other = edge.end if edge.start == node else edge.start
            if other not in self.hidden_nodes:
                links.append(Link(self.nodes[other], self.kind_of(other), *edge[2:]))
        return sorted(links, key=lambda link: -link.weight)

    def object_links(self, label: str) -> dict[str, list[Link]]:
        """The label's links to each of its objects, known actions and movements."""
        if label not in self._object_links:
            links = defaultdict(list)
            for link in self.links(label):
                if link.kind == "object":
                    links[link.node].append(link)
            self._object_links[label] = dict(links)
        return self._object_links[label]

    @cached_property
    def hidden_nodes(self) -> set[int]:
        """Objects that graphs from before 0.3.0 may have, and that are now withheld. They still count in scores."""
        if self.made_from.get("screened"):
            return set()
        added_by_user = {edge.end for edge in self.edges if edge.source == "user"}
        objects = enumerate(self.objects, len(self.actions))
        return {node for node, name in objects if name in withheld_names()} - added_by_user

    @property
    def shown_edges(self) -> list[Edge[int]]:
        return [edge for edge in self.edges if self.hidden_nodes.isdisjoint(edge[:2])]

    def unmatched(self) -> list[str]:
        """The actions that have no ConceptNet edge."""
        pairs = zip(self.actions, self._edges_of_action, strict=True)
        return [action for action, edges in pairs if all(edge.source != "conceptnet" for edge in edges)]

    def adjacency(self) -> "csr_array":
        """A [N, N]: symmetric, without self-loops."""
        from scipy.sparse import coo_array

        ends = np.array([edge[:2] for edge in self.edges], int).reshape(-1, 2)
        weights = np.array([edge.weight for edge in self.edges], np.float32)
        upper = coo_array((weights, tuple(ends.T)), shape=(len(self), len(self)))
        return (upper + upper.T).tocsr()

    @cached_property
    def digest(self) -> str:
        """Of the nodes, edges and vectors alone, so that equal graphs from different routes agree."""
        text = json.dumps([self.actions, self.objects, [edge[:6] for edge in self.edges]])  # as version 1 has them
        return hashlib.sha256(text.encode() + self.vectors.astype("<f4").tobytes()).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        """Write the graph as one file."""
        FORMAT.write(path, *self.to_archive())

    @classmethod
    def load(cls, path: PathLike) -> "Graph":
        """Read what `save` or `zsar kg build` wrote."""
        with parsing(path, "is a damaged graph"):
            return cls.from_archive(*FORMAT.read(path))

    def to_archive(self) -> tuple[Header, Arrays]:
        header = {name: getattr(self, name) for name in ("actions", "objects", "edges", "concepts", "made_from")}
        return header, {"vectors": self.vectors, **{f"words.{key}": a for key, a in self.word_table.items()}}

    @classmethod
    def from_archive(cls, header: Header, arrays: Arrays) -> "Graph":
        words = {key.removeprefix("words."): a for key, a in arrays.items() if key.startswith("words.")}
        edges = [Edge(*edge) for edge in header["edges"]]
        return cls(
            header["actions"],
            header["objects"],
            arrays["vectors"],
            edges,
            header["concepts"],
            header["made_from"],
            words,
        )

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """By key, and by exact text: a graph from before 0.3.0 may hold both `push up` and `pushup`."""
        by_text = {action: index for index, action in enumerate(self.actions)}
        return {label_key(action): index for action, index in by_text.items()} | by_text

    @cached_property
    def _edges_of_action(self) -> list[list[Edge[int]]]:
        edges: list[list[Edge[int]]] = [[] for _ in self.actions]
        for edge in self.edges:
            for node in (edge.start, edge.end):
                if node < len(self.actions):
                    edges[node].append(edge)
        return edges
