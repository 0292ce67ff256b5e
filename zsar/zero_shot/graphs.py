"""Building a graph, and the forms in which every job takes labels, edits, graphs and presets."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence

from kg.conceptnet import sources
from kg.edits import Edit, read_edits
from kg.graph import Graph
from kg.labels import Label, as_labels
from zsar.engine import Engine
from zsar.presets import Preset, preset_from_json
from zsar.presets import preset as named_preset
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar_base.files import PathLike

Labels = str | Iterable[str | Label]
Edits = PathLike | Sequence[Edit] | None

log = logging.getLogger("zsar")


def build_graph(
    labels: Labels,
    *,
    preset: str | Preset = "modern",
    conceptnet: PathLike | None = None,
    edits: Edits = None,
    api_url: str | None = None,
    dump_url: str | None = None,
    engine: Engine | None = None,
) -> Graph:
    """Build the weighted graph over these actions and their objects.

    Args:
        labels: Action names, as a list or as one text with commas.
        preset: "modern", "paper" or a `Preset`.
        conceptnet: "api", "dump", "stored", "none" or a dump file. By default the imported dumps, or else the API
            and, if that is down, the official dump.
        edits: A table of links to add and remove, or a list of `Edit`.
        api_url: Another ConceptNet server.
        dump_url: Another copy of the dump. With `api_url`, it is used if that server is down.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The `Graph`.

    Example:
        >>> zsar.build_graph("archery, rowing", conceptnet="none").actions
        ['archery', 'rowing']
    """
    checked = as_labels(labels)
    changes = as_edits(edits)
    knowledge = sources.open_conceptnet(conceptnet, api_url=api_url, dump_url=dump_url)
    pipeline = Pipeline(preset, engine)
    try:
        return pipeline.build_graph(checked, knowledge, changes)
    except sources.ApiDown as failure:
        if not knowledge.instead:
            raise
        log.warning("%s. Going on with its dump instead.", failure.args[0])
    # From the start, so that the graph has one source.
    return pipeline.build_graph(checked, knowledge.instead(), changes)


def as_graph(graph: Graph | PathLike) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.load(graph)


def as_edits(edits: Edits) -> Sequence[Edit]:
    return edits if isinstance(edits, list | tuple) else read_edits(edits) if edits else ()  # type: ignore[arg-type]


def preset_for(preset: str | Preset | None, graph: Graph | None) -> Preset:
    """The preset given; failing that, the one that the graph was built with; failing that, `modern`."""
    if preset is None and graph is not None and "preset" in graph.made_from:
        return dataclasses.replace(preset_from_json(graph.made_from["preset"]), device="auto")
    return named_preset(preset or "modern")
