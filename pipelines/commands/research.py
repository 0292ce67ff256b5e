"""Commands for a labelled data set: extract, train, evaluate."""

import sys
from contextlib import nullcontext
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.console import say
from pipelines.option_groups import ALL_PARTS, FRAME_PARTS, RANKING_PARTS, PresetChoice, with_preset_options
from pipelines.output import show, write_table
from zsar.choices import Effort, EvaluationProtocol
from zsar.presets import Preset
from zsar_base.errors import UsageError

ResultsOut = Annotated[
    str | None, Option("--out", metavar="FILE", callback=options.check_output, help="Also save the results, as JSON.")
]
PlotOut = Annotated[
    str | None,
    Option("--plot", metavar="FILE", callback=options.check_picture, help="Also plot them, as .png, .svg or .pdf."),
]
RayAddress = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Use this Ray cluster; local starts one.")]
ResultsKind = Literal["table", "json", "csv", "markdown", "latex"]
ResultsFormat = Annotated[ResultsKind, Option("--format", help="How to print the results.")]
ProtocolOption = Annotated[
    EvaluationProtocol | None,
    Option(help="Default: 50/50, or all-class for official lists of videos."),
]


@with_preset_options([*FRAME_PARTS, "evidence"])
def extract(
    paths: options.Paths,
    *,
    choice: PresetChoice,
    graph: options.GraphFile = None,
    out: Annotated[str | None, Option(metavar="FOLDER", help="Write a 16 x O matrix for each video.")] = None,
    ray: RayAddress = None,
    classes: options.ClassFile = None,
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Score all 16 segments of each video. A second run decodes only what is new.

    Example: zsar extract UCF-101 --graph runs/graph --out runs/features
    """
    from pipelines.cluster import ray_cluster

    loaded, preset = _graph_and_preset(graph, choice)
    with ray_cluster(ray) if ray else nullcontext() as spread:
        result = zsar.extract(
            paths, graph=loaded, out=out, preset=preset, frame_folders=frame_folders, class_file=classes, spread=spread
        )
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@with_preset_options(FRAME_PARTS)
def embed(
    paths: options.Paths,
    *,
    choice: PresetChoice,
    out: Annotated[str, Option(metavar="FILE.npz", callback=options.check_output, help="The file to write.")],
    frame_folders: options.FrameFolders = False,
    frame_rate: options.FrameRate = None,
    format: options.OutputFormat = "table",
) -> None:
    """Write one vector for each video, for your own method. The file holds `videos` and `vectors`.

    Example: zsar embed my-videos --out vectors.npz
    """
    if not out.lower().endswith(".npz"):
        raise UsageError(f"{out}: the name must end in .npz")
    result = zsar.embed(paths, preset=choice.resolve(), frame_folders=frame_folders, frame_rate=frame_rate)
    if result.videos:
        result.save(out)
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@with_preset_options(ALL_PARTS)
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
    classes: options.ClassFile = None,
    frame_folders: options.FrameFolders = False,
    frame_rate: options.FrameRate = None,
    format: options.OutputFormat = "table",
) -> None:
    """Train TS-GCN. The model can then rank labels that it never saw.

    Example: zsar train my-videos --out my-model
    """
    loaded, preset = _graph_and_preset(graph, choice)
    examples = zsar.read_dataset(dataset, frame_folders=frame_folders, frame_rate=frame_rate, class_file=classes)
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


@with_preset_options(ALL_PARTS)
def evaluate(
    dataset: options.DatasetPath,
    *,
    choice: PresetChoice,
    graph: options.GraphFile = None,
    features: options.FeatureFolder = None,
    splits: options.SplitFile = None,
    max_splits: Annotated[int | None, Option(min=1, help="Use only the first so many splits.")] = None,
    protocol: ProtocolOption = None,
    controls: Annotated[bool, Option("--controls", help="Also test with the graph's knowledge taken away.")] = False,
    select_epochs: Annotated[
        bool, Option("--select-epochs", help="Choose how long to train in each split, on held-out seen classes.")
    ] = False,
    effort: Annotated[Effort, Option(help="Score the test videos as `classify` does with this effort.")] = "full",
    scores: Annotated[
        str | None, Option(metavar="FILE.csv", help="Also test your own method: a file column, and one for each class.")
    ] = None,
    predictions: Annotated[
        str | None,
        Option(metavar="FILE.csv", callback=options.check_output, help="Also write each answer for each video."),
    ] = None,
    ray: RayAddress = None,
    out: ResultsOut = None,
    plot: PlotOut = None,
    report: options.Report = None,
    conceptnet: options.StoredConceptNet = "stored",
    seed: options.Seed = 0,
    classes: options.ClassFile = None,
    frame_folders: options.FrameFolders = False,
    frame_rate: options.FrameRate = None,
    format: ResultsFormat = "table",
) -> None:
    """Measure accuracy on unseen classes: mean and standard deviation over splits, in percent.

    Example: zsar evaluate UCF-101 --graph runs/graph --features runs/features --splits Split.mat
    """
    from pipelines.cluster import ray_cluster

    outputs = {"out": out, "plot": plot, "report": report, "predictions": predictions}
    options.check_outputs(outputs, dataset, graph, splits, conceptnet, classes, scores)
    _, preset = _graph_and_preset(graph, choice)
    examples = zsar.read_dataset(dataset, frame_folders=frame_folders, frame_rate=frame_rate, class_file=classes)
    with ray_cluster(ray) if ray else nullcontext() as spread:
        result = zsar.evaluate(
            examples,
            graph=graph,  # the path, which the results record
            features=features,
            splits=splits,
            max_splits=max_splits,
            protocol=protocol,
            controls=controls,
            select_epochs=select_epochs,
            effort=effort,
            preset=preset,
            conceptnet=conceptnet,
            seed=seed,
            scores=scores,
            predictions=predictions,
            spread=spread,
        )
    _present(result, format, out, plot, report)


def rerun(
    results: Annotated[str, Argument(metavar="FILE", help="What `zsar evaluate --out` saved.")],
    dataset: Annotated[str | None, Option("--dataset", metavar="DATASET", help="Where the data set is now.")] = None,
    graph: options.GraphFile = None,
    features: options.FeatureFolder = None,
    out: ResultsOut = None,
    plot: PlotOut = None,
    report: options.Report = None,
    format: ResultsFormat = "table",
) -> None:
    """Repeat a saved evaluation with its splits, seed and settings, and say what differs.

    Example: zsar rerun runs/results.json
    """
    options.check_outputs({"out": out, "plot": plot, "report": report}, dataset, graph)
    options.check_outputs({"plot": plot, "report": report}, results)  # --out may renew it
    _present(zsar.rerun(results, dataset=dataset, graph=graph, features=features), format, out, plot, report)


@with_preset_options(RANKING_PARTS)
def calibrate(
    datasets: Annotated[
        list[str], options.paths_argument("DATASET...", "Labelled videos: the more varied, the better.")
    ],
    *,
    choice: PresetChoice,
    conceptnet: options.StoredConceptNet = "stored",
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Fit a scorer's probability that a label applies. Every later use of that scorer shows it.

    Example: zsar calibrate UCF-101 my-videos --scorer timm/resnet50.a1_in1k
    """
    listed = [zsar.read_dataset(path, frame_folders=frame_folders) for path in datasets]
    result = zsar.calibrate(listed, preset=choice.resolve(), conceptnet=conceptnet)
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


def _present(
    result: "zsar.Evaluation", format: ResultsKind, out: str | None, plot: str | None, report: str | None
) -> None:
    # Files first: a closed pipe must not lose a long run.
    if out:
        result.save(out)
    if plot:
        zsar.plot_evaluation(result, plot)
    if report:
        from pipelines.reports import evaluation_report

        evaluation_report(result, report)
    covered = result.coverage
    say(
        f"{result.protocol} protocol, {len(result.splits)} split{'s' * (len(result.splits) > 1)}; "
        f"{covered.classes_evaluated} of {covered.classes_listed} classes tested; "
        f"{covered.videos_evaluated} of {covered.videos_listed} videos read, and {covered.videos_tested} tested."
    )
    if near := result.near_known_actions:
        pairs = ", ".join(f"{name} ({known})" for name, known in near.items())
        say(f"Close to actions that the video model was trained on, and left out of far_from_known: {pairs}.")
    if format == "table":
        from zsar.zero_shot.evaluation.tables import tables_of

        for number, table in enumerate(tables_of(result.results, result.comparisons)):
            print(end="\n" if number else "")
            write_table(table, sys.stdout)
    elif format == "markdown" or format == "latex":
        print(result.to_markdown() if format == "markdown" else result.to_latex(), end="")
    else:
        show(result, format)
    raise typer.Exit(1 if result.failed else 0)


def _graph_and_preset(graph: str | None, choice: PresetChoice) -> tuple["zsar.Graph | None", Preset]:
    from zsar.zero_shot.graphs import preset_for

    loaded = None if graph is None else zsar.Graph.load(graph)
    return loaded, choice.resolve(preset_for(None, loaded))
