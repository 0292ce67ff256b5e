"""`zsar skeleton`: PB-GCN and 2s-AGCN."""

from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.output import show, show_each, top_for
from zsar.choices import SkeletonProtocol
from zsar_base.errors import UsageError

app = typer.Typer(help="Recognise actions from skeletons, with PB-GCN or 2s-AGCN.", no_args_is_help=True)

ClipList = Annotated[
    str,
    Argument(metavar="LIST", help="A table of file, label and optionally split; or an NTU, N-UCLA or HDM05 folder."),
]
ModelArgument = Annotated[str, Argument(metavar="DIR", help="A model from `zsar skeleton train`.")]
_LAYOUT = Option(
    metavar="NAME_OR_FILE", help="ntu25, kinect20, hdm05, coco17, openpose18, body25, mediapipe33, or a JSON file."
)
Ignore = Annotated[str | None, Option(metavar="FILE", help="Clips to leave out, such as NTU's missing skeletons.")]
Parts = Annotated[int | None, Option(min=1, help="1, 2, 4 (the default) or 6.", rich_help_panel="PB-GCN")]


@app.command()
def train(
    clips: ClipList,
    layout: Annotated[str, _LAYOUT],
    out: options.ModelOut,
    model: Annotated[Literal["agcn", "pbgcn"], Option(help="agcn is both streams, fused.")] = "agcn",
    size: options.Size = "default",
    epochs: options.Epochs = None,
    protocol: Annotated[
        SkeletonProtocol,
        Option(help="Which clips train: by the split column, by NTU's protocols, or HDM05's random halves."),
    ] = "listed",
    fold: Annotated[int, Option(min=1, help="Which of the ten halves.")] = 1,
    ignore: Ignore = None,
    streams: Annotated[str, Option(help="Of joint, bone.", rich_help_panel="AGCN")] = "joint,bone",
    graphs: Annotated[
        str, Option(help="Of fixed, learned, sample, mask; mask alone is ST-GCN.", rich_help_panel="AGCN")
    ] = "fixed,learned,sample",
    parts: Parts = None,
    signals: Annotated[
        str, Option(help="Of positions, displacements, relative.", rich_help_panel="PB-GCN")
    ] = "displacements,relative",
    shared_weights: Annotated[
        bool, Option("--shared-weights", help="One weight for all parts.", rich_help_panel="PB-GCN")
    ] = False,
    across_edges: Annotated[
        bool, Option("--across-edges", help="Also merge parts over the bones between them.", rich_help_panel="PB-GCN")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Train a model. An interrupted run resumes when repeated.

    Example: zsar skeleton train clips.csv --model agcn --layout coco17 --out pose-model
    """
    from zsar import skeleton

    recipe = skeleton.Recipe(
        model, size, epochs, _listed(streams), _listed(graphs), parts, shared_weights, across_edges, _listed(signals)
    )
    result = skeleton.train(
        clips, out, layout=layout, recipe=recipe, protocol=protocol, fold=fold, ignore=ignore, seed=seed, device=device
    )
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@app.command()
def evaluate(
    model: ModelArgument,
    clips: ClipList,
    protocol: Annotated[
        SkeletonProtocol | None, Option(help="Which clips are tested. Default: as in training.")
    ] = None,
    all_folds: Annotated[bool, Option("--all-folds", help="Also train and test the other nine halves.")] = False,
    ignore: Ignore = None,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Measure top-1 accuracy on the clips that training left out.

    Example: zsar skeleton evaluate pose-model clips.csv
    """
    from zsar import skeleton

    result = skeleton.evaluate(model, clips, protocol=protocol, all_folds=all_folds, ignore=ignore, device=device)
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@app.command()
def predict(
    model: ModelArgument,
    files: Annotated[list[str], options.paths_argument("FILE...", "Skeleton files, or OpenPose folders.")],
    top: options.Top = None,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Rank the model's labels for each clip.

    Example: zsar skeleton predict pose-model wave.npy --top 3
    """
    from zsar import skeleton

    results = skeleton.predict(model, files, top=top_for(top, format), device=device)
    show_each(results, format)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


@app.command()
def draw(
    out: options.PictureOut,
    model: Annotated[str | None, Argument(metavar="[DIR]", help="A model, to draw one of its layers.")] = None,
    clip: Annotated[str | None, Argument(metavar="[FILE]", help="A clip, for its pose and its own graphs.")] = None,
    layout: Annotated[str | None, _LAYOUT] = None,
    parts: Parts = None,
    layer: Annotated[int, Option(min=1, help="Counting from 1.")] = 1,
    stream: Annotated[Literal["joint", "bone"] | None, Option(help="Which of AGCN's networks.")] = None,
) -> None:
    """Draw a layer's learned and per-sample graphs on the body or, with --layout, the parts.

    Example: zsar skeleton draw pose-model wave.npy --layer 3 --out graphs.png
    """
    from zsar import skeleton

    options.check_outputs({"out": out}, model, clip, layout)
    if layout and not clip:  # the one argument, if any, is then the clip
        options.refuse_unused("to drawing parts", layer=layer != 1, stream=stream)
        skeleton.draw_parts(layout, out, parts=parts, clip=model)
    elif model and not layout:
        options.refuse_unused("to drawing a model", parts=parts)
        skeleton.draw_graphs(model, out, layer=layer, clip=clip, stream=stream)
    else:
        raise UsageError("give either a model or --layout")


@app.command("import")
def import_weights(
    out: options.ModelOut,
    joint: Annotated[str | None, Option(metavar="FILE", help="The joint stream's state dict.")] = None,
    bone: Annotated[str | None, Option(metavar="FILE", help="The bone stream's state dict.")] = None,
    layout: Annotated[str, _LAYOUT] = "ntu25",
    labels_file: options.LabelFile = None,
    format: options.OutputFormat = "table",
) -> None:
    """Make a model from 2s-AGCN weights in the authors' naming.

    Example: zsar skeleton import --joint ntu_joint.pt --bone ntu_bone.pt --out ntu-model
    """
    from zsar import skeleton

    labels = zsar.read_labels(labels_file) if labels_file else None
    model = skeleton.import_agcn(joint=joint, bone=bone, layout=layout, labels=labels)
    model.save(out)
    show({"model": out, "classes": len(model.labels), "streams": list(model.networks)}, format)


def _listed(text: str) -> tuple[Any, ...]:
    return tuple(text.replace(",", " ").lower().split())
