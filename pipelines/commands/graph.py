"""`zsar kg`: ConceptNet and the graph."""

from typing import Annotated

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.console import say
from pipelines.option_groups import ALL_PARTS, PresetChoice, with_preset_options
from pipelines.output import show, show_each
from zsar_base.errors import UsageError

app = typer.Typer(help="Import ConceptNet, and build, read and export graphs.", no_args_is_help=True)

GraphArgument = Annotated[str, Argument(metavar="GRAPH", help="A graph from `zsar kg build`.")]
LabelArgument = Annotated[str, Argument(metavar="LABEL", help="One of the graph's actions.")]


@app.command("import")
def import_dump(
    file: Annotated[str, Argument(metavar="FILE", help="A ConceptNet dump, plain or gzipped.")],
    format: options.OutputFormat = "table",
) -> None:
    """Add a dump's English edges to the store. `classify` and `kg build` use them from then on.

    Example: zsar kg import conceptnet-assertions-5.7.0.csv.gz
    """
    show({"edges": zsar.import_dump(file).edges}, format)


@app.command()
@with_preset_options(ALL_PARTS)
def build(
    *,
    choice: PresetChoice,
    out: Annotated[str, Option(metavar="GRAPH", callback=options.check_output, help="The file to write.")],
    labels: options.LabelText = None,
    labels_file: options.LabelFile = None,
    labels_from: Annotated[str | None, Option(metavar="DATASET", help="Use a data set's class names.")] = None,
    classes: options.ClassFile = None,
    conceptnet: Annotated[
        str | None,
        Option(metavar="api|dump|stored|none|FILE", help="Default: an imported dump, or the API, or else the dump."),
    ] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="Another ConceptNet server.")] = None,
    dump_url: Annotated[
        str | None, Option(metavar="URL", help="Another copy of the dump; with --api-url, for when that is down.")
    ] = None,
    edits: options.EditFile = None,
    format: options.OutputFormat = "table",
) -> None:
    """Build the weighted graph over actions and their objects.

    Example: zsar kg build --labels "archery, rowing" --conceptnet dump --out graph
    """
    if labels_from and (labels or labels_file):
        raise UsageError("give only one of --labels, --labels-file and --labels-from")
    options.check_outputs({"out": out}, labels_file, labels_from, classes, edits, conceptnet)
    if labels_from:
        names = zsar.read_dataset(labels_from, class_file=classes).classes
    else:
        options.refuse_unused("without --labels-from", classes=classes)
        names = options.labels_from(labels, labels_file)
    graph = zsar.build_graph(
        names, preset=choice.resolve(), conceptnet=conceptnet, edits=edits, api_url=api_url, dump_url=dump_url
    )
    graph.save(out)
    summary = {
        "actions": len(graph.actions),
        "objects": len(graph.objects),
        "edges": len(graph.edges),
        "conceptnet_edges": sum(edge.source == "conceptnet" for edge in graph.edges),
        "unmatched": graph.unmatched(),
        "hash": graph.digest,
    }
    show(summary | ({"unknown_words": graph.made_from["unknown_words"]} if format == "json" else {}), format)


@app.command("show")
def show_links(graph: GraphArgument, label: LabelArgument, format: options.OutputFormat = "table") -> None:
    """List a label's links, strongest first, and the ConceptNet terms that it matched.

    Example: zsar kg show graph archery
    """
    loaded = zsar.Graph.load(graph)
    say(f"Concepts matched: {', '.join(loaded.concepts[loaded.index(label)]) or 'none'}")
    show_each(loaded.links(label), format)


@app.command()
def draw(
    graph: GraphArgument,
    label: LabelArgument,
    out: options.PictureOut,
) -> None:
    """Draw a label's neighbourhood.

    Example: zsar kg draw graph archery --out archery.png
    """
    options.check_outputs({"out": out}, graph)
    zsar.draw_neighbourhood(zsar.Graph.load(graph), label, out)


@app.command()
def export(graph: GraphArgument, out: Annotated[str, Option(metavar="FILE", help="A .graphml or .csv file.")]) -> None:
    """Write the graph for other tools.

    Example: zsar kg export graph --out graph.graphml
    """
    options.check_outputs({"out": out}, graph)
    zsar.export_graph(zsar.Graph.load(graph), out)
