"""`zsar hoi`: human-object interactions with GPNN."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from pipelines import options
from pipelines.option_groups import with_gpnn_options
from pipelines.output import show, show_each, top_for
from zsar.choices import HoiTask
from zsar_base.errors import UsageError, ZsarError

if TYPE_CHECKING:
    from zsar.hoi.annotations import Annotations

app = typer.Typer(help="Find who does what to which object, with GPNN.", no_args_is_help=True)

Data = Annotated[HoiTask, Argument(metavar="cad120|hico|vcoco", help="The kind of data.")]
DataPaths = Annotated[list[str], options.paths_argument("PATH...", "CAD-120's folder, or annotation files.")]
Images = Annotated[str | None, Option(metavar="FOLDER", help="Where the annotated images are.")]
Boxes = Annotated[str | None, Option(metavar="FILE", help="Your own boxes: a table of image, label, x1, y1, x2, y2.")]
DetectorName = Annotated[str | None, Option("--detector", metavar="MODEL", help="A DETR model, by name or folder.")]
Anticipate = Annotated[bool, Option("--anticipate", help="CAD-120: label the next segment instead of this one.")]


@app.command()
@with_gpnn_options
def train(
    data: Data,
    paths: DataPaths,
    *,
    choice: dict[str, Any],
    out: options.ModelOut,
    images: Images = None,
    boxes: Boxes = None,
    detector: DetectorName = None,
    anticipate: Anticipate = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Train GPNN. An interrupted run resumes when repeated.

    Example: zsar hoi train vcoco vcoco_trainval.json --images coco/images --out hoi-model
    """
    from video.encoders.weights import DETR
    from zsar import hoi

    recipe = hoi.GpnnRecipe(**choice)
    if data == "cad120":
        options.refuse_unused("to CAD-120", images=images, boxes=boxes, detector=detector)
        result = hoi.train_cad120(
            _one_folder(paths), out, recipe=recipe, anticipate=anticipate, seed=seed, device=device
        )
    elif images is None or anticipate:
        raise UsageError("training on images needs --images, and cannot anticipate")
    else:
        truth = _annotations(data, paths)
        result = hoi.train_images(
            truth, images, out, recipe=recipe, detector=detector or DETR, boxes=boxes, seed=seed, device=device
        )
    show(result, format)
    raise typer.Exit(1 if result.failed else 0)


@app.command()
@with_gpnn_options
def evaluate(
    data: Data,
    paths: DataPaths,
    *,
    choice: dict[str, Any],
    model: Annotated[str | None, Option(metavar="DIR", help="Images: a model from `zsar hoi train`.")] = None,
    images: Images = None,
    boxes: Boxes = None,
    detector: DetectorName = None,
    predictions: Annotated[
        str | None, Option(metavar="FILE", help="Images: score this JSON instead of a model.")
    ] = None,
    anticipate: Anticipate = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Train and test each of CAD-120's subject folds, or score a model on HICO-DET or V-COCO.

    Example: zsar hoi evaluate cad120 CAD120_data
    """
    from zsar import hoi

    recipe = hoi.GpnnRecipe(**choice)
    scores: object
    if data == "cad120":
        unused = {"model": model, "predictions": predictions, "images": images, "boxes": boxes, "detector": detector}
        options.refuse_unused("to CAD-120, which trains a model for each fold", **unused)
        scores = hoi.evaluate_cad120(_one_folder(paths), recipe=recipe, anticipate=anticipate, seed=seed, device=device)
    elif recipe != hoi.GpnnRecipe() or anticipate:
        raise UsageError("training options apply to `zsar hoi train`, or to evaluating cad120")
    else:
        scores = hoi.evaluate_images(
            _annotations(data, paths),
            model=model,
            images=images,
            predictions=predictions,
            boxes=boxes,
            detector=detector,
            device=device,
        )
    show(scores, format)


@app.command()
def predict(
    model: Annotated[str, Argument(metavar="DIR", help="A model from `zsar hoi train`.")],
    paths: Annotated[list[str], options.paths_argument("PATH...", "Images, videos or folders; or CAD-120's folder.")],
    boxes: Boxes = None,
    draw: Annotated[str | None, Option(metavar="FOLDER", help="Draw each image's graph and triples there.")] = None,
    detector: DetectorName = None,
    top: options.Top = None,
    device: options.Device = "auto",
    format: options.OutputFormat = "table",
) -> None:
    """Score (person, verb, object) triples in images, and in three frames of each video.

    Example: zsar hoi predict hoi-model photo.jpg --draw pictures
    """
    from zsar import hoi

    loaded = hoi.HoiModel.load(model, device)
    if loaded.task == "cad120":
        options.refuse_unused("to CAD-120", boxes=boxes, draw=draw, detector=detector, top=top)
        return show_each(hoi.predict_cad120(loaded, _one_folder(paths)), format)
    top = top_for(top, format)
    results = hoi.predict_images(loaded, paths, boxes=boxes, draw=draw, top=top, detector=detector, device=device)
    show_each(results, format)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


def _one_folder(paths: Sequence[str]) -> str:
    if len(paths) > 1:
        raise UsageError("CAD-120 is one folder")
    return paths[0]


def _annotations(data: str, paths: Sequence[str]) -> "Annotations":
    from zsar.hoi import read_annotations

    if (annotations := read_annotations(paths)).kind != data:
        raise ZsarError(f"{paths[0]}: holds {annotations.kind} annotations, not {data}")
    return annotations
