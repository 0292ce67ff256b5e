"""How many benchmark names reach ConceptNet, and fifty of their links drawn at random, for judging by eye.

Usage: link_sample.py CONCEPTNET_DUMP [PRESET]
"""

import random
import sys
from pathlib import Path

import zsar

if __name__ == "__main__":
    dump, preset = [*sys.argv[1:], "modern"][:2]
    links = []
    for name in ("ucf101", "hmdb51"):
        graph = zsar.build_graph(
            zsar.read_labels(Path(__file__).with_name(f"{name}.txt")), conceptnet=dump, preset=preset
        )
        print(f"{name}: {len(graph.actions) - len(graph.unmatched())} of {len(graph.actions)}; not {graph.unmatched()}")
        edges = (edge for edge in graph.edges if edge.source == "conceptnet" and graph.kind_of(edge.start) == "action")
        links += [f"{graph.nodes[edge.start]} | {graph.nodes[edge.end]} | {edge.assertion}" for edge in edges]
    print(*random.Random(0).sample(links, 50), sep="\n")
