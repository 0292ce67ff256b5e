"""Graphs with their knowledge taken away, to measure what it was worth."""

import dataclasses
from collections import defaultdict

import numpy as np

from kg.conceptnet.sources import NO_CONCEPTNET
from kg.graph import Graph
from kg.labels import as_labels
from kg.vocabulary import Vocabulary
from zsar.zero_shot.scoring.pipeline import Pipeline

_SWAPS_PER_EDGE = 10


def shuffled(graph: Graph, random: np.random.Generator) -> Graph:
    """Rewired by swapping the ends of pairs of edges of one kind, so that every node keeps its number of
    action neighbours and of object neighbours."""
    bundles: dict[tuple[str, str], dict[tuple[int, int], list]] = defaultdict(lambda: defaultdict(list))
    for edge in graph.edges:
        bundles[graph.kind_of(edge.start), graph.kind_of(edge.end)][edge.start, edge.end].append(edge)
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
