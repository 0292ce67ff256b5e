"""Training, predicting and evaluating on images."""

import dataclasses
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from video.decoder import VideoError
from zsar.core import checkpoint
from zsar.hoi import triples
from zsar.hoi.annotations import Annotations, Interaction, read_annotations
from zsar.hoi.detector import DETR, Detection, Detector
from zsar.hoi.drawing import draw_scene
from zsar.hoi.image_files import find_images, locate_images, read_boxes, read_predictions
from zsar.hoi.metrics import HicoScores, VcocoScores, hico_map, vcoco_role_ap
from zsar.hoi.model import FAMILY, HoiModel, HoiTraining, Recipe, as_model
from zsar.hoi.scenes import Scene
from zsar.results import Failure, Results, Tabular
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError, check_at_least
from zsar_base.files import PathLike, claim_folder, distinct_paths, one_or_many

AnnotationFiles = Annotations | PathLike | Iterable[PathLike]

_SCORED_TRIPLES = 100  # an image, as is usual on HICO-DET


@dataclass(frozen=True)
class ImagePrediction(Tabular):
    """Either `error` says why the image could not be read, or `interactions` are its triples, best first.

    `adjacency` is the inferred graph over `detections`.
    """

    image: str
    interactions: list[Interaction] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    adjacency: list[list[float]] = field(default_factory=list)
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        kept = ("image", "error") if self.error else ("image", "interactions", "detections", "adjacency")
        return {name: value for name, value in dataclasses.asdict(self).items() if name in kept}

    def rows(self) -> list[dict[str, Any]]:
        blank = dict.fromkeys(each.name for each in dataclasses.fields(Interaction))
        return [{"image": self.image, **row, "error": self.error} for row in map(vars, self.interactions)] or [
            {"image": self.image, **blank, "error": self.error}
        ]


def train_images(
    annotations: AnnotationFiles,
    images: PathLike,
    out: PathLike,
    *,
    recipe: Recipe | None = None,
    detector: str = DETR,
    boxes: PathLike | None = None,
    seed: int = 0,
    device: Device = "auto",
) -> HoiTraining:
    """Train on annotated images, which are anywhere under the folder `images`. `boxes` replace detecting."""
    started, recipe, truth = time.monotonic(), recipe or Recipe(), _as_annotations(annotations)
    paths, folder, eye = (
        locate_images(truth, images),
        checkpoint.prepare_folder(out, FAMILY),
        Detector(detector, device),
    )
    scenes, failed = [], []
    for image, seen in zip(truth.images, _scenes(eye, paths, boxes), strict=True):
        if isinstance(seen, Failure):
            failed.append(seen)
        elif seen[1].is_person.any():
            scenes.append(triples.labelled(seen[1], seen[0], image, truth.verbs))
    if not scenes:
        raise ZsarError(f"{images}: no person was found in any annotated image")
    about = {"verbs": truth.verbs, "objects_of": truth.objects_of, "detector": {"name": eye.name, "digest": eye.digest}}
    architecture = recipe.architecture(truth.kind, scenes[0], (len(truth.verbs),) * 2)
    model = HoiModel.untrained(truth.kind, recipe, architecture, about, seed, device)
    losses = model.fit(scenes, seed, folder)
    model.save(out)
    return HoiTraining.of(model, out, len(scenes), losses, started, failed)


def predict_images(
    model: HoiModel | PathLike,
    images: PathLike | Iterable[PathLike],
    *,
    boxes: PathLike | None = None,
    draw: PathLike | None = None,
    top: int | None = None,
    detector: str | None = None,
    device: Device = "auto",
) -> Results[ImagePrediction]:
    """Scored (person, verb, object) triples for images, or folders of them. `draw` is a folder for pictures.

    `detector` says where the model's detector now is, if it has moved.
    """
    check_at_least(1, top=top)
    model = as_model(model, device)
    if model.task == "cad120":
        raise UsageError("this model is for CAD-120, not for images")
    trained_with = model.about["detector"]
    if (eye := Detector(detector or trained_with["name"], device)).digest != trained_with["digest"]:
        raise ZsarError(
            f"the model was trained with the detector {trained_with['name']}, and {eye.name} has other weights"
        )
    paths = find_images(one_or_many(images))
    folder = None if draw is None else claim_folder(draw, "pictures")
    results = Results[ImagePrediction]()
    pictures = distinct_paths([Path(Path(path).name) for path in paths], ".png")
    for path, picture, seen in zip(paths, pictures, _scenes(eye, paths, boxes), strict=True):
        if isinstance(seen, Failure):
            results.append(ImagePrediction(path, error=seen.error))
            continue
        (detections, scene), found, adjacency = seen, [], np.zeros((len(seen[0]),) * 2)
        if scene.is_person.any():
            (outputs,) = model.infer([scene])
            verbs, objects_of, adjacency = model.about["verbs"], model.about["objects_of"], outputs[2][0].numpy()
            found = triples.scored_triples(
                detections,
                outputs,
                verbs,
                objects_of,
                one_object_each=model.task == "vcoco",
                top=top or _SCORED_TRIPLES,
            )
        results.append(ImagePrediction(path, found, detections, adjacency.tolist()))
        if folder:
            draw_scene(path, detections, adjacency, found, folder / picture)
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
) -> HicoScores | VcocoScores:
    """The data set's own metric, for a `model` on `images`, or for a file of `predictions`."""
    truth = _as_annotations(annotations)
    guesses: Mapping[str, Sequence[Interaction]]
    if predictions is not None and model is None:
        guesses = read_predictions(predictions, truth)
    elif predictions is None and model is not None and images is not None:
        if (model := as_model(model, device)).task != truth.kind:
            raise ZsarError(f"the model was trained on {model.task}, and these annotations are {truth.kind}")
        results = predict_images(model, locate_images(truth, images), boxes=boxes, detector=detector, device=device)
        if failed := sum(result.error is not None for result in results):
            raise ZsarError(f"{images}: {failed} of the {len(results)} annotated images could not be read")
        guesses = {image.file: result.interactions for image, result in zip(truth.images, results, strict=True)}
    else:
        raise UsageError("give either a model and its images, or a file of predictions")
    return hico_map(truth, guesses) if truth.kind == "hico" else vcoco_role_ap(truth, guesses)


def _as_annotations(annotations: AnnotationFiles) -> Annotations:
    return annotations if isinstance(annotations, Annotations) else read_annotations(annotations)


def _scenes(
    detector: Detector, paths: Sequence[str], boxes: PathLike | None
) -> Iterator[tuple[list[Detection], Scene] | Failure]:
    """An image that the table of boxes does not list goes through the detector."""
    given = {} if boxes is None else read_boxes(boxes, paths)
    for path in progress.track(paths, "Looking at images", len(paths)):
        try:
            yield detector.scene(path, given.get(path))
        except VideoError as error:
            yield Failure.reported(path, error)
