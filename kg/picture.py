"""A picture of one label's neighbourhood."""

import math
import textwrap
from collections import defaultdict

from kg.graph import Graph, Link
from zsar_base.figures import figure_file
from zsar_base.files import PathLike

_COLOURS = {"conceptnet": "#c2410c", "similarity": "#64748b", "user": "#047857"}
_NEIGHBOURS = 18


def draw_neighbourhood(graph: Graph, label: str, path: PathLike) -> None:
    """Draw a label's strongest links. Width shows the weight, and colour the source.

    Args:
        graph: A `Graph`.
        label: One of its actions.
        path: A .png, .svg or .pdf file.

    Example:
        >>> zsar.draw_neighbourhood(zsar.build_graph("archery", conceptnet="none"), "archery", "archery.png")
    """
    by_node: dict[tuple[str, str], list[Link]] = defaultdict(list)
    for link in graph.links(label):
        by_node[link.kind, link.node].append(link)
    weights = {node: sum(link.weight for link in links) for node, links in by_node.items()}
    # ConceptNet's links and the user's are the ones worth checking, however weak.
    shown = sorted(weights, key=lambda node: (by_node[node][0].source == "similarity", -weights[node]))[:_NEIGHBOURS]

    with figure_file(path, 10, 8) as figure:
        axes = figure.add_subplot(xlim=(-1.3, 1.3), ylim=(-1.15, 1.15))
        axes.set_axis_off()

        def write(x: float, y: float, text: str, fill: str, size: int, colour: str = "black") -> None:
            box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": "none"}
            axes.text(x, y, textwrap.fill(text, 16), ha="center", va="center", size=size, color=colour, bbox=box)

        for position, node in enumerate(shown):
            angle = math.tau * position / len(shown)
            x, y = math.sin(angle), math.cos(angle)
            links = by_node[node]
            colour = _COLOURS[links[0].source]
            width = 0.7 + 5 * weights[node] / max(weights.values())
            axes.plot([0, x], [0, y], color=colour, linewidth=width, label=links[0].source)
            write(x, y, node[1], "#fde68a" if node[0] == "action" else "#e0f2fe", 10)
            if relations := [link.relation for link in links if link.source == "conceptnet"]:
                write(0.62 * x, 0.62 * y, " ".join(relations[:3]), "white", 8, colour)
        write(0, 0, graph.actions[graph.index(label)], "#fbbf24", 14)
        if legend := dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True)):
            axes.legend(legend.values(), legend.keys(), loc="upper right", frameon=False)
        if "conceptnet" in legend:
            figure.text(0.01, 0.01, "Relations from ConceptNet 5 (conceptnet.io), CC BY-SA 4.0", size=8)
