"""Graphs with their knowledge taken away, to measure what it was worth."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from kg.conceptnet.sources import NO_CONCEPTNET
from kg.graph import Graph
from kg.kinds import name_and_kind
from kg.labels import as_labels
from kg.vocabulary import Vocabulary
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base.maths import unit

_SWAPS_PER_EDGE = 10
_NEAR_COSINE = 0.7


def shuffled(graph: Graph, random: np.random.Generator) -> Graph:
    """Rewired by swapping the ends of pairs of edges of one kind, so that every node keeps its number of
    neighbours of each kind."""
    kinds = [*["label"] * len(graph.actions), *graph.evidence_kinds.tolist()]
    bundles: dict[tuple[str, str], dict[tuple[int, int], list]] = defaultdict(lambda: defaultdict(list))
    for edge in graph.edges:
        bundles[kinds[edge.start], kinds[edge.end]][edge.start, edge.end].append(edge)
    edges = []
    for by_pair in bundles.values():
        pairs = list(by_pair)
        taken = set(map(frozenset, pairs))
        for one, other in random.integers(len(pairs), size=(_SWAPS_PER_EDGE * len(pairs), 2)).tolist():
            (a, b), (c, d) = pairs[one], pairs[other]
            swapped = {frozenset((a, d)), frozenset((c, b))}
            if a != d and c != b and taken.isdisjoint(swapped):
                taken -= {frozenset((a, b)), frozenset((c, d))}
                taken |= swapped
                pairs[one], pairs[other] = (a, d), (c, b)
        for pair, bundle in zip(pairs, by_pair.values(), strict=True):
            edges += [edge._replace(start=min(pair), end=max(pair)) for edge in bundle]
    return dataclasses.replace(graph, edges=sorted(edges))


def near_known_actions(graph: Graph, classes: Iterable[str]) -> dict[str, str]:
    """Those of the classes that the video model may have been trained on, each with its nearest known action."""
    nodes = len(graph.actions) + np.flatnonzero(graph.evidence_kinds == "action")
    near = {}
    for name in classes if len(nodes) else ():
        cosines = unit(graph.vectors[nodes]) @ unit(graph.vectors[graph.index(name)])
        if cosines.max() >= _NEAR_COSINE:
            near[name] = name_and_kind(graph.nodes[nodes[cosines.argmax()]])[0]
    return near


def without_conceptnet(graph: Graph, pipeline: Pipeline, *, scorer_is_known: bool) -> tuple[Graph, list[int]]:
    """Built again from text similarity alone, and which of `graph`'s objects it uses.

    Merely deleting ConceptNet's edges would flatter it, since similarity finds most of the same objects.
    """
    vocabularies = [Vocabulary.of_names(graph.objects)]
    if scorer_is_known and set(graph.objects) <= {name for own in pipeline.vocabularies for name in own.names}:
        vocabularies = [own.restricted_to(graph.objects) for own in pipeline.vocabularies]
    rebuilt = pipeline.build_graph(as_labels(graph.actions), NO_CONCEPTNET, vocabularies=vocabularies)
    column = {name: index for index, name in enumerate(graph.objects)}
    return rebuilt, [column[name] for name in rebuilt.objects]
