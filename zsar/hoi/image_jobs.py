"""Training, predicting and evaluating on images."""

import dataclasses
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from video.encoders.weights import DETR
from video.errors import VideoError
from video.paths import find_videos
from zsar.core import checkpoint
from zsar.engine import Engine
from zsar.hoi import triples
from zsar.hoi.annotations import Annotations, Interaction, read_annotations
from zsar.hoi.detector import Detection, Detector, Sighting
from zsar.hoi.drawing import draw_scene
from zsar.hoi.image_files import locate_images, read_boxes, read_predictions
from zsar.hoi.metrics import HicoScores, VcocoScores, hico_map, vcoco_role_ap
from zsar.hoi.model import FAMILY, GpnnRecipe, HoiModel, HoiTraining, as_model
from zsar.hoi.stills import Still, stills_of
from zsar.results import Answer, Failure, Results
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least
from zsar_base.files import PathLike, claim_folder, distinct_paths, one_or_many
from zsar_base.forks import unforked

AnnotationFiles = Annotations | PathLike | Iterable[PathLike]

_SCORED_TRIPLES = 100  # an image, as is usual on HICO-DET


@dataclass(frozen=True)
class ImagePrediction(Answer):
    """Either `error` says why the image could not be read, or `interactions` are its triples, best first.

    `adjacency` is the inferred graph over `detections`. For a frame of a video, `seconds` is its time.
    """

    image: str
    interactions: list[Interaction] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    adjacency: list[list[float]] = field(default_factory=list)
    error: str | None = None
    seconds: float | None = None

    def rows(self) -> list[dict[str, Any]]:
        blank = dict.fromkeys(each.name for each in dataclasses.fields(Interaction))
        rows = list(map(vars, self.interactions)) or [blank]
        return [{"image": self.image, **row, "error": self.error, "seconds": self.seconds} for row in rows]


def train_images(
    annotations: AnnotationFiles,
    images: PathLike,
    out: PathLike | None = None,
    *,
    recipe: GpnnRecipe | None = None,
    detector: str = DETR,
    boxes: PathLike | None = None,
    seed: int = 0,
    device: Device = "auto",
    engine: Engine | None = None,
) -> HoiTraining:
    """Train GPNN on annotated images.

    Args:
        annotations: HICO-DET's or V-COCO's files, or what `read_annotations` returned.
        images: A folder that holds the images, at any depth.
        out: A folder to save the model in. With one, an interrupted run resumes when repeated.
        recipe: The size and the ablations' switches.
        detector: A DETR model, by name or folder.
        boxes: A table of your own boxes, to use instead of detecting.
        seed: Equal seeds give equal models.
        device: "auto", "cpu" or "cuda".
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The `model`, its last `loss`, its size, and the files that `failed`.

    Example:
        >>> hoi.train_images("vcoco_trainval.json", "coco/images", "hoi-model")  # doctest: +SKIP
    """
    started = time.monotonic()
    recipe = recipe or GpnnRecipe()
    truth = _as_annotations(annotations)
    paths = locate_images(truth, images)
    folder = None if out is None else checkpoint.prepare_folder(out, FAMILY)
    finder = Detector(detector, device, engine)
    scenes, failed = [], []
    for image, (_, outcome) in zip(
        truth.images, _scenes(finder, paths, boxes, lambda path: [Still(path)]), strict=True
    ):
        if isinstance(outcome, Failure):
            failed.append(outcome)
        elif outcome.scene.is_person.any():
            scenes.append(triples.labelled(outcome.scene, outcome.detections, image, truth.verbs))
    if not scenes:
        raise ZsarError(f"{images}: no person was found in any annotated image")
    about = {
        "verbs": truth.verbs,
        "objects_of": truth.objects_of,
        "detector": {"name": finder.name, "digest": finder.digest},
    }
    architecture = recipe.architecture(truth.kind, scenes[0], (len(truth.verbs),) * 2)
    model = HoiModel.untrained(truth.kind, recipe, architecture, about, seed, device)
    losses = model.fit(scenes, seed, folder)
    return HoiTraining.finished(model, folder, len(scenes), losses, started, failed)


def predict_images(
    model: HoiModel | PathLike,
    images: PathLike | Iterable[PathLike],
    *,
    boxes: PathLike | None = None,
    draw: PathLike | None = None,
    top: int | None = None,
    detector: str | None = None,
    device: Device = "auto",
    engine: Engine | None = None,
) -> Results[ImagePrediction]:
    """Score (person, verb, object) triples in images, and in three frames of each video.

    Args:
        model: A model from `train_images`, or its folder.
        images: Images and videos, or folders of them.
        draw: A folder for pictures of the triples and the inferred graph.
        top: Keep only so many triples of each image. By default 100.
        detector: Where the model's detector now is, if it has moved.
        boxes, device, engine: As for `train_images`.

    Returns:
        For each image or frame, its `interactions`, best first, its `detections` and their `adjacency`, or an `error`.

    Example:
        >>> hoi.predict_images("hoi-model", "photo.jpg")[0].interactions  # doctest: +SKIP
    """
    check_at_least(1, top=top)
    model = as_model(model, device)
    if model.task == "cad120":
        raise UsageError("this model is for CAD-120, not for images")
    trained_with = model.about["detector"]
    finder = Detector(detector or trained_with["name"], device, engine)
    if finder.digest != trained_with["digest"]:
        raise ZsarError(
            f"the model was trained with the detector {trained_with['name']}, and {finder.name} has other weights"
        )
    paths = find_videos(one_or_many(images))
    folder = None if draw is None else claim_folder(draw, "pictures")
    results = Results[ImagePrediction]()
    stems = dict(zip(paths, distinct_paths([Path(Path(path).name) for path in paths], ""), strict=True))
    for still, outcome in _scenes(finder, paths, boxes, stills_of):
        if isinstance(outcome, Failure):
            results.append(ImagePrediction(still.path, error=outcome.error))
            continue
        detections, scene = outcome
        found, adjacency = [], np.zeros((len(detections), len(detections)))
        if scene.is_person.any():
            (outputs,) = model.infer([scene])
            adjacency = outputs[2][0].numpy()
            names = model.about["verbs"], model.about["objects_of"]
            found = triples.scored_triples(
                detections, outputs, *names, one_object_each=model.task == "vcoco", top=top or _SCORED_TRIPLES
            )
        results.append(ImagePrediction(still.path, found, detections, adjacency.tolist(), seconds=still.seconds))
        if folder:
            moment = "" if still.seconds is None else f" at {still.seconds:.3f} s"
            draw_scene(still, detections, adjacency, found, folder / f"{stems[still.path]}{moment}.png")
    return results


def evaluate_images(
    annotations: AnnotationFiles,
    *,
    model: HoiModel | PathLike | None = None,
    images: PathLike | None = None,
    predictions: PathLike | None = None,
    boxes: PathLike | None = None,
    detector: str | None = None,
    device: Device = "auto",
    engine: Engine | None = None,
) -> HicoScores | VcocoScores:
    """Score a model on annotated images, or a file of predictions, by the data set's own metric.

    Args:
        annotations, images, boxes, device, engine: As for `train_images`.
        model, detector: As for `predict_images`.
        predictions: The JSON that `zsar hoi predict` prints, instead of a model and images.

    Returns:
        HICO-DET's mAP or V-COCO's role AP, in percent.

    Example:
        >>> hoi.evaluate_images("vcoco_test.json", model="hoi-model", images="coco/images")  # doctest: +SKIP
    """
    truth = _as_annotations(annotations)
    guesses: Mapping[str, Sequence[Interaction]]
    if predictions is not None and model is None:
        guesses = read_predictions(predictions, truth)
    elif predictions is None and model is not None and images is not None:
        if (model := as_model(model, device)).task != truth.kind:
            raise ZsarError(f"the model was trained on {model.task}, and these annotations are {truth.kind}")
        results = predict_images(
            model, locate_images(truth, images), boxes=boxes, detector=detector, device=device, engine=engine
        )
        if failed := sum(result.error is not None for result in results):
            raise ZsarError(f"{images}: {failed} of the {len(results)} annotated images could not be read")
        guesses = {image.file: result.interactions for image, result in zip(truth.images, results, strict=True)}
    else:
        raise UsageError("give either a model and its images, or a file of predictions")
    return hico_map(truth, guesses) if truth.kind == "hico" else vcoco_role_ap(truth, guesses)


def _as_annotations(annotations: AnnotationFiles) -> Annotations:
    return annotations if isinstance(annotations, Annotations) else read_annotations(annotations)


def _scenes(
    detector: Detector, paths: Sequence[str], boxes: PathLike | None, stills: Callable[[str], list[Still]]
) -> Iterator[tuple[Still, Sighting | Failure]]:
    """An image that the table of boxes does not list goes through the detector, as does every frame of a video."""
    given = {} if boxes is None else read_boxes(boxes, paths)

    def look_at(path: str) -> list[tuple[Still, Sighting | Failure]]:
        try:
            with unforked():
                return [
                    (still, detector.scene(still, given.get(path) if still.seconds is None else None))
                    for still in stills(path)
                ]
        except VideoError as error:
            return [(Still(path), Failure.reported(path, error))]

    for outcomes in progress.track(detector.engine.map_in_order(look_at, paths), "Looking at images", len(paths)):
        yield from outcomes
