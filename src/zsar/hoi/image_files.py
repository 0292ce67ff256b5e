"""The files around the image pipeline: the images that annotations name, users' boxes, and saved predictions."""

import re
from collections import defaultdict
from pathlib import Path

from kg.labels import plain_words
from video.paths import walk
from zsar.hoi.annotations import Annotations, Interaction, as_box, read_json
from zsar.hoi.detector import MAX_BOXES, Detection
from zsar_base.errors import ZsarError, first_line
from zsar_base.files import PathLike
from zsar_base.tables import read_table

_CORNERS = ["x1", "y1", "x2", "y2"]


def image_key(file: str) -> str:
    """COCO's 2014 and 2017 releases name the same image differently."""
    return re.sub(r"^coco_[a-z]+\d{4}_", "", Path(file.replace("\\", "/")).stem.lower())


def locate_images(annotations: Annotations, folder: PathLike) -> list[str]:
    """Each annotated image's path. One that is not under `folder` gets a path that does not exist."""
    found = {image_key(path): path for path in walk(str(folder))}
    if not any(image_key(image.file) in found for image in annotations.images):
        raise ZsarError(f"{folder}: holds none of the annotated images")
    return [found.get(image_key(image.file), str(Path(folder, image.file))) for image in annotations.images]


def read_boxes(path: PathLike) -> dict[str, list[Detection]]:
    """A table of image, label, x1, y1, x2, y2 and optionally score. The result's keys are from `image_key`."""
    boxes = defaultdict(list)
    for row in read_table(path, ["image", "label", *_CORNERS], ["score"]):
        try:
            *corners, score = (float((row[column] or "1").replace(",", ".")) for column in (*_CORNERS, "score"))
            if not 0 <= score <= 1:
                raise ValueError(f"the score {score} is not between 0 and 1")
            boxes[key := image_key(row["image"])].append(Detection(as_box(corners), plain_words(row["label"]), score))
        except ValueError as error:
            raise ZsarError(f"{row.place}: {error}") from error
        if len(boxes[key]) > MAX_BOXES:
            raise ZsarError(f"{row.place}: {row['image']} exceeds the limit of {MAX_BOXES} boxes")
    return dict(boxes)


def read_predictions(path: PathLike, annotations: Annotations) -> dict[str, list[Interaction]]:
    """The JSON that `zsar hoi predict` prints, by the annotations' file names."""
    file_of = {image_key(image.file): image.file for image in annotations.images}
    predictions = {}
    try:
        for item in read_json(path):
            if file := file_of.get(image_key(item["image"])):
                predictions[file] = [
                    Interaction(
                        as_box(each["person_box"]),
                        each["verb"],
                        each.get("object") and plain_words(each["object"]),
                        as_box(each["object_box"]) if each.get("object_box") else None,
                        float(each["score"]),
                    )
                    for each in item.get("interactions", [])
                ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ZsarError(
            f"{path}: is not a list of predictions as `zsar hoi predict` prints ({first_line(error)})"
        ) from error
    if not predictions:
        raise ZsarError(f"{path}: has no prediction for any of the annotated images")
    return predictions
