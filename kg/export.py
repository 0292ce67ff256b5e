"""The graph for other tools: GraphML, or a CSV table of its edges."""

import re
from pathlib import Path

from kg.graph import Graph
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, replacing
from zsar_base.spreadsheet import write_csv


def export_graph(graph: Graph, path: PathLike) -> None:
    """Write a graph for other tools.

    Args:
        graph: A `Graph`.
        path: A .graphml file, or a .csv table of the edges.

    Example:
        >>> zsar.export_graph(zsar.build_graph("archery", conceptnet="none"), "graph.csv")
    """
    write = {".graphml": _write_graphml, ".csv": _write_edge_table}.get(Path(path).suffix.lower())
    if write is None:
        raise UsageError(f"{path}: the name must end in .graphml or .csv")
    with replacing(path) as draft:
        write(graph, draft)


def _write_graphml(graph: Graph, path: Path) -> None:
    import networkx

    exported = networkx.MultiGraph()
    for node, name in enumerate(graph.nodes):
        if node in graph.hidden_nodes:
            continue
        # XML has no way to write control characters.
        exported.add_node(node, label=re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", name), kind=graph.kind_of(node))
    for number, edge in enumerate(graph.shown_edges):
        # "source" is GraphML's own word for an edge's first node.
        details = {
            "relation": edge.relation,
            "weight": edge.weight,
            "origin": edge.source,
            "assertion": edge.assertion,
        }
        exported.add_edge(edge.start, edge.end, key=number, **details)
    networkx.write_graphml(exported, path)


def _write_edge_table(graph: Graph, path: Path) -> None:
    rows = (
        {
            **edge._asdict(),
            "start": graph.nodes[edge.start],
            "end": graph.nodes[edge.end],
            "start_kind": graph.kind_of(edge.start),
            "end_kind": graph.kind_of(edge.end),
        }
        for edge in graph.shown_edges
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write_csv(rows, file)
