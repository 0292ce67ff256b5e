"""Training, evaluating and predicting on CAD-120."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from zsar.core import checkpoint
from zsar.hoi.cad120 import AFFORDANCES, SUB_ACTIVITIES, Recording, for_anticipation, read_cad120
from zsar.hoi.model import FAMILY, GpnnRecipe, HoiModel, HoiTraining, as_model
from zsar.hoi.scenes import UNLABELLED, Scene
from zsar.results import Results, Tabular
from zsar_base import progress
from zsar_base.devices import Device
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike


@dataclass(frozen=True)
class Cad120Scores(Tabular):
    """In percent, as means over the subject folds. F1 is macro. Links are those between two different nodes:
    `link_accuracy` is the inferred adjacency's at 0.5, and `constant_link_accuracy` the better constant's."""

    sub_activity_f1: float
    affordance_f1: float
    link_accuracy: float
    constant_link_accuracy: float
    subjects: list[str]
    sub_activity_f1_per_fold: list[float]
    affordance_f1_per_fold: list[float]


@dataclass(frozen=True)
class SegmentLabel:
    video: str
    segment: int
    node: str
    label: str
    score: float


def train_cad120(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    recipe: GpnnRecipe | None = None,
    anticipate: bool = False,
    seed: int = 0,
    device: Device = "auto",
) -> HoiTraining:
    """Train GPNN on every video of CAD-120.

    Args:
        folder: CAD-120's features.
        out: A folder to save the model in. With one, an interrupted run resumes when repeated.
        recipe: The size and the ablations' switches.
        anticipate: Label each segment's successor instead.
        seed: Equal seeds give equal models.
        device: "auto", "cpu" or "cuda".

    Returns:
        The `model`, its last `loss` and its size.

    Example:
        >>> hoi.train_cad120("CAD120_data", "cad-model")  # doctest: +SKIP
    """
    started = time.monotonic()
    videos = read_cad120(folder)
    saved_in = None if out is None else checkpoint.prepare_folder(out, FAMILY)
    model, losses = _trained(videos, recipe or GpnnRecipe(), anticipate, seed, device, saved_in)
    return HoiTraining.finished(model, saved_in, len(videos), losses, started, [])


def evaluate_cad120(
    folder: PathLike,
    *,
    recipe: GpnnRecipe | None = None,
    anticipate: bool = False,
    seed: int = 0,
    device: Device = "auto",
) -> Cad120Scores:
    """Leave each subject out in turn, train on the others, and test the last epoch's model.

    Args:
        folder, recipe, anticipate, seed, device: As for `train_cad120`.

    Returns:
        Macro F1 in percent for sub-activities and affordances, over the folds and for each, and the links' accuracy.

    Example:
        >>> hoi.evaluate_cad120("CAD120_data").sub_activity_f1  # doctest: +SKIP
    """
    videos = read_cad120(folder)
    if len(subjects := sorted({video.subject for video in videos})) < 2:
        raise ZsarError(f"{folder}: leaving a subject out needs at least two subjects")
    folds = []
    for subject in progress.track(subjects, "Subject folds", len(subjects)):
        model, _ = _trained(
            [video for video in videos if video.subject != subject], recipe or GpnnRecipe(), anticipate, seed, device
        )
        folds.append(_scores(model, _scenes([video for video in videos if video.subject == subject], anticipate)))
    sub_activity, affordance, links, constant = np.array(folds).T.tolist()
    means = (float(np.mean(each)) for each in (sub_activity, affordance, links, constant))
    return Cad120Scores(*means, subjects, sub_activity, affordance)  # type: ignore[call-arg, arg-type]


def predict_cad120(model: HoiModel | PathLike, folder: PathLike, *, device: Device = "auto") -> Results[SegmentLabel]:
    """The most likely label of the human and of each object, in each segment, or the next if anticipating.

    Args:
        model: A model from `train_cad120`, or its folder.
        folder, device: As for `train_cad120`.

    Returns:
        A `video`, `segment`, `node`, `label` and `score` for each.

    Example:
        >>> hoi.predict_cad120("cad-model", "CAD120_data").to_pandas()  # doctest: +SKIP
    """
    model = as_model(model, device)
    results = Results[SegmentLabel]()
    if model.task != "cad120":
        raise UsageError(f"this model is for {model.task} images, not CAD-120")
    videos = read_cad120(folder)
    for video, (as_person, as_object, _) in zip(videos, model.infer([video.scene for video in videos]), strict=True):
        for step, node in video.scene.is_present.nonzero().tolist():
            score, best = (as_object if node else as_person)[step, node].softmax(dim=0).max(dim=0)
            name, classes = (f"object {video.object_ids[node - 1]}", AFFORDANCES) if node else ("human", SUB_ACTIVITIES)
            results.append(
                SegmentLabel(video.name, step + 1 + model.about["anticipates"], name, classes[best], float(score))
            )
    return results


def _scenes(videos: Sequence[Recording], anticipate: bool) -> list[Scene]:
    return [for_anticipation(video.scene) if anticipate else video.scene for video in videos]


def _trained(
    videos: Sequence[Recording],
    recipe: GpnnRecipe,
    anticipate: bool,
    seed: int,
    device: Device,
    folder: Path | None = None,
) -> tuple[HoiModel, list[float]]:
    scenes, classes = _scenes(videos, anticipate), (len(SUB_ACTIVITIES), len(AFFORDANCES))
    # A model that anticipates must not see the segment that it is to predict.
    architecture = recipe.architecture("cad120", scenes[0], classes, looks_ahead=not anticipate)
    model = HoiModel.untrained("cad120", recipe, architecture, {"anticipates": anticipate}, seed, device)
    return model, model.fit(scenes, seed, folder)


def _scores(model: HoiModel, scenes: Sequence[Scene]) -> list[float]:
    people, objects, links = [], [], []
    for scene, (as_person, as_object, adjacency) in zip(scenes, model.infer(scenes), strict=True):
        is_labelled = scene.labels != UNLABELLED
        people.append(torch.stack([scene.labels, as_person.argmax(dim=-1)])[:, is_labelled & scene.is_person])
        objects.append(torch.stack([scene.labels, as_object.argmax(dim=-1)])[:, is_labelled & ~scene.is_person])
        is_between = (scene.links != UNLABELLED) & ~torch.eye(adjacency.shape[-1], dtype=torch.bool)
        links.append(torch.stack([scene.links == 1, adjacency > 0.5])[:, is_between])
    from sklearn.metrics import f1_score

    true_links, inferred = torch.cat(links, dim=1).numpy()
    f1 = [f1_score(*torch.cat(pairs, dim=1).numpy(), average="macro", zero_division=0) for pairs in (people, objects)]
    return [
        100 * value for value in (*f1, (true_links == inferred).mean(), max(true_links.mean(), 1 - true_links.mean()))
    ]
