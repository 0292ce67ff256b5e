"""Building graphs, and the options that every job which needs one shares."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kg.conceptnet import sources
from kg.edits import Edit, read_edits
from kg.graph import Graph
from kg.labels import Label, as_labels
from kg.vocabulary import Vocabulary
from zsar.presets import Preset, preset_from_json
from zsar.presets import preset as named_preset
from zsar.zero_shot.dataset import Dataset, read_dataset
from zsar.zero_shot.matrices import Matrix
from zsar.zero_shot.observations import Observed, matrix_files, observe
from zsar.zero_shot.pipeline import Pipeline
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike

Labels = str | Iterable[str | Label]
Edits = PathLike | Sequence[Edit] | None


def build_graph(
    labels: Labels,
    *,
    preset: str | Preset = "modern",
    conceptnet: PathLike | None = None,
    edits: Edits = None,
    api_url: str | None = None,
    dump_url: str | None = None,
) -> Graph:
    """The graph over these actions and their objects.

    `conceptnet` is "api", "dump", "stored", "none" or a dump file; by default, the imported dumps if there
    are any, and otherwise the API. `edits` is a table of links to add and remove.
    """
    checked, changes, pipeline = as_labels(labels), as_edits(edits), Pipeline(named_preset(preset))
    return pipeline.build_graph(
        checked, sources.open_conceptnet(conceptnet, api_url=api_url, dump_url=dump_url), changes
    )


def as_graph(graph: Graph | PathLike) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.load(graph)


def as_edits(edits: Edits) -> Sequence[Edit]:
    return edits if isinstance(edits, list | tuple) else read_edits(edits) if edits else ()  # type: ignore[arg-type]


def preset_for(preset: str | Preset | None, graph: Graph | None) -> Preset:
    """The preset given; failing that, the one that the graph was built with; failing that, `modern`."""
    if preset is None and graph is not None and "preset" in graph.made_from:
        return dataclasses.replace(preset_from_json(graph.made_from["preset"]), device="auto")
    return named_preset(preset or "modern")


@dataclass(frozen=True)
class Study:
    """A data set with its graph, ready to be scored for training or evaluation."""

    dataset: Dataset
    graph: Graph
    pipeline: Pipeline
    features: Path | None

    @classmethod
    def of(
        cls,
        dataset: Dataset | PathLike,
        graph: Graph | PathLike | None,
        features: PathLike | None,
        preset: str | Preset | None,
        conceptnet: PathLike,
    ) -> "Study":
        dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
        given = None if graph is None else as_graph(graph)
        pipeline, folder = Pipeline(preset_for(preset, given)), None if features is None else Path(features)
        if given is None:
            vocabulary = _vocabulary_of(matrix_files(dataset, folder))
            given = pipeline.build_graph(
                as_labels(dataset.classes), sources.open_conceptnet(conceptnet), vocabulary=vocabulary
            )
        if missing := [name for name in dataset.classes if given.find(name) is None]:
            raise ZsarError(
                f"the graph lacks {len(missing)} of the classes in {dataset.path}, such as {missing[0]!r}; "
                "build it for this data set"
            )
        return cls(dataset, given, pipeline, folder)

    def observe(self, dataset: Dataset | None = None) -> Observed:
        """Score the data set, or the given part of it."""
        dataset = dataset or self.dataset
        return observe(dataset, self.graph, self.pipeline, matrix_files(dataset, self.features))


def _vocabulary_of(files: Sequence[Path | None] | None) -> Vocabulary | None:
    """A user's own matrices name the only objects that a graph for them can use."""
    if files is None or (matrix := Matrix.load(next(filter(None, files)))).made_from:
        return None
    return Vocabulary.of_classes((name, "") for name in matrix.objects)
