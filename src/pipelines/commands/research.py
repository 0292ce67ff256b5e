"""Commands for a labelled data set: extract, train, evaluate."""

import sys
from typing import Annotated, Literal

import typer
from typer import Option

import zsar
from pipelines import options
from pipelines.console import say
from pipelines.options import PresetChoice, with_preset_options
from pipelines.output import show, write_table
from zsar.presets import Preset

ProtocolOption = Annotated[
    Literal["50/50", "80/20", "all-class", "generalized", "few-shot", "transductive"] | None,
    Option(help="Default: 50/50, or all-class for official lists of videos."),
]


@with_preset_options
def extract(
    paths: options.Paths,
    *,
    choice: PresetChoice,
    graph: options.GraphFile = None,
    out: Annotated[str | None, Option(metavar="FOLDER", help="Write a 16 x O matrix for each video.")] = None,
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Score all 16 segments of each video. A second run decodes only what is new.

    Example: zsar extract UCF-101 --graph runs/graph --out runs/features
    """
    loaded, preset = _graph_and_preset(graph, choice)
    result = zsar.extract(paths, graph=loaded, out=out, preset=preset, frame_folders=frame_folders)
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@with_preset_options
def train(
    dataset: options.DatasetPath,
    *,
    choice: PresetChoice,
    out: options.ModelOut,
    graph: options.GraphFile = None,
    features: options.FeatureFolder = None,
    splits: options.SplitFile = None,
    split: Annotated[int, Option(min=1, help="Which of the splits to train on.")] = 1,
    conceptnet: options.StoredConceptNet = "stored",
    seed: options.Seed = 0,
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Train TS-GCN. The model can then rank labels that it never saw.

    Example: zsar train my-videos --out my-model
    """
    loaded, preset = _graph_and_preset(graph, choice)
    examples = zsar.read_dataset(dataset, frame_folders=frame_folders)
    result = zsar.train(
        examples,
        out,
        graph=loaded,
        features=features,
        splits=splits,
        split=split,
        preset=preset,
        conceptnet=conceptnet,
        seed=seed,
    )
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@with_preset_options
def evaluate(
    dataset: options.DatasetPath,
    *,
    choice: PresetChoice,
    graph: options.GraphFile = None,
    features: options.FeatureFolder = None,
    splits: options.SplitFile = None,
    max_splits: Annotated[int | None, Option(min=1, help="Use only the first so many splits.")] = None,
    protocol: ProtocolOption = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Also save the results, as JSON.")] = None,
    conceptnet: options.StoredConceptNet = "stored",
    seed: options.Seed = 0,
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Measure accuracy on unseen classes: mean and standard deviation over splits, in percent.

    Example: zsar evaluate UCF-101 --graph runs/graph --features runs/features --splits Split.mat
    """
    loaded, preset = _graph_and_preset(graph, choice)
    result = zsar.evaluate(
        zsar.read_dataset(dataset, frame_folders=frame_folders),
        graph=graph if loaded else None,
        features=features,
        splits=splits,
        max_splits=max_splits,
        protocol=protocol,
        preset=preset,
        conceptnet=conceptnet,
        seed=seed,
    )
    if out:
        result.save(out)
    covered = result.coverage
    say(
        f"{result.protocol} protocol, {len(result.splits)} splits; {covered.classes_evaluated} of "
        f"{covered.classes_listed} classes and {covered.videos_evaluated} of {covered.videos_listed} videos."
    )
    if format == "table":
        rows = [
            {"method": r.pop("method"), "mean ± std": f"{r.pop('mean'):.1f} ± {r.pop('std'):.1f}", **r}
            for r in result.rows()
        ]
        write_table(
            [{k: f"{v:.1f}" if isinstance(v, float) else v for k, v in row.items()} for row in rows],
            sys.stdout,
        )
    else:
        show(result, format)
    raise typer.Exit(1 if result.failed else 0)


def _graph_and_preset(graph: str | None, choice: PresetChoice) -> tuple["zsar.Graph | None", Preset]:
    from zsar.zero_shot.graphs import preset_for

    loaded = None if graph is None else zsar.Graph.load(graph)
    return loaded, choice.resolve(preset_for(None, loaded))
