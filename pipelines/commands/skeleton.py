"""`zsar skeleton`: PB-GCN and 2s-AGCN."""

import logging
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.output import show, show_each, top_for
from video.paths import is_video
from zsar.choices import SkeletonProtocol
from zsar_base.errors import UsageError

if TYPE_CHECKING:
    from zsar.skeleton.predicting import SkeletonPrediction

app = typer.Typer(
    help="Recognise actions from poses, in videos or in files, with PB-GCN or 2s-AGCN.", no_args_is_help=True
)

ClipList = Annotated[
    str,
    Argument(
        metavar="LIST", help="A folder a class; a table of file, label and split; or an NTU, N-UCLA or HDM05 folder."
    ),
]
ModelArgument = Annotated[str, Argument(metavar="DIR", help="A model from `zsar skeleton train`.")]
_LAYOUT = Option(
    metavar="NAME_OR_FILE", help="ntu25, kinect20, hdm05, coco17, openpose18, body25, mediapipe33, or a JSON file."
)
Ignore = Annotated[str | None, Option(metavar="FILE", help="Clips to leave out, such as NTU's missing skeletons.")]
Parts = Annotated[int | None, Option(min=1, help="1, 2, 4 (the default) or 6.", rich_help_panel="PB-GCN")]


@app.command()
def extract(
    paths: options.Paths,
    out: Annotated[str, Option(metavar="FOLDER", help="Where to write a .npy file for each video.")],
    pose_model: options.PoseModel = None,
    format: options.OutputFormat = "table",
) -> None:
    """Find the people in each video, and write their poses in the coco17 layout.

    Example: zsar skeleton extract my-videos --out poses
    """
    from zsar import skeleton

    results = skeleton.extract(paths, out, engine=options.engine_with(pose_model))
    show_each(results, format)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


@app.command()
def train(
    clips: ClipList,
    out: options.ModelOut,
    layout: Annotated[str | None, _LAYOUT] = None,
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
    pose_model: options.PoseModel = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Train a model on videos, or on pose files with --layout. An interrupted run resumes when repeated.

    Example: zsar skeleton train my-videos --out pose-model
    """
    from zsar import skeleton

    recipe = skeleton.Recipe(
        model, size, epochs, _listed(streams), _listed(graphs), parts, shared_weights, across_edges, _listed(signals)
    )
    result = skeleton.train(
        clips,
        out,
        layout=layout,
        recipe=recipe,
        protocol=protocol,
        fold=fold,
        ignore=ignore,
        seed=seed,
        device=device,
        engine=options.engine_with(pose_model),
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
    pose_model: options.PoseModel = None,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Measure top-1 accuracy on the clips that training left out.

    Example: zsar skeleton evaluate pose-model clips.csv
    """
    from zsar import skeleton

    result = skeleton.evaluate(
        model,
        clips,
        protocol=protocol,
        all_folds=all_folds,
        ignore=ignore,
        device=device,
        engine=options.engine_with(pose_model),
    )
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@app.command()
def predict(
    model: ModelArgument,
    files: Annotated[
        list[str], options.paths_argument("FILE...", "Videos, pose files, or folders of videos or OpenPose's.")
    ],
    top: options.Top = None,
    pose_model: options.PoseModel = None,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Rank the model's labels for each clip.

    Example: zsar skeleton predict pose-model wave.npy --top 3
    """
    from zsar import skeleton

    results = skeleton.predict(
        model, files, top=top_for(top, format), device=device, engine=options.engine_with(pose_model)
    )
    show_each([row for result in results for row in _table_rows(result)] if format == "table" else results, format)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


@app.command()
def draw(
    out: Annotated[str, Option(metavar="FILE", help="A .png, .svg or .pdf file; for a video, a .mp4 file.")],
    model: Annotated[str | None, Argument(metavar="[VIDEO|DIR]", help="A video; or a model, to draw a layer.")] = None,
    clip: Annotated[str | None, Argument(metavar="[FILE]", help="A clip, for its pose and its own graphs.")] = None,
    layout: Annotated[str | None, _LAYOUT] = None,
    parts: Parts = None,
    layer: Annotated[int, Option(min=1, help="Counting from 1.")] = 1,
    stream: Annotated[Literal["joint", "bone"] | None, Option(help="Which of AGCN's networks.")] = None,
    pose_model: options.PoseModel = None,
) -> None:
    """Draw the people's skeletons on a video; or a model's graphs on the body; or, with --layout, the parts.

    Example: zsar skeleton draw clip.mp4 --out poses.mp4
    """
    from zsar import skeleton

    options.check_outputs({"out": out}, model, clip, layout)
    if model and is_video(model):
        options.refuse_unused("to drawing on a video", layout=layout, parts=parts, layer=layer != 1, stream=stream)
        if clip:
            raise UsageError("give one video")
        if not skeleton.draw_poses(model, out, engine=options.engine_with(pose_model)):
            logging.getLogger("zsar").warning("%s: nobody was found.", model)
    elif layout and not clip:  # the one argument, if any, is then the clip
        options.refuse_unused("to drawing parts", layer=layer != 1, stream=stream)
        skeleton.draw_parts(layout, out, parts=parts, clip=model)
    elif model and not layout:
        options.refuse_unused("to drawing a model", parts=parts)
        skeleton.draw_graphs(model, out, layer=layer, clip=clip, stream=stream)
    else:
        raise UsageError("give a video, a model or --layout")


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


def _table_rows(result: "SkeletonPrediction") -> list[dict[str, Any]]:
    rows = [{name: value for name, value in row.items() if name != "has_nobody"} for row in result.rows()]
    return [rows[0] | {"label": "(nobody found)"}] if result.has_nobody else rows


def _listed(text: str) -> tuple[Any, ...]:
    return tuple(text.replace(",", " ").lower().split())
