"""The files around the image pipeline: the images that annotations name, users' boxes, and saved predictions."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from kg.labels import plain_words
from video.paths import walk
from zsar.hoi.annotations import Annotations, Interaction, as_box, read_json
from zsar.hoi.detector import MAX_BOXES, Detection
from zsar_base.errors import ZsarError, first_line
from zsar_base.files import PathLike
from zsar_base.tables import read_table

Value = TypeVar("Value")

_CORNERS = ["x1", "y1", "x2", "y2"]


class ImageNames:
    """Finds which of some paths a name means: the one that agrees with it furthest back from the file name."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            self._by_stem[_stem(path)].append(path)

    def find(self, name: str) -> str | None:
        def agreement(path: str) -> tuple[int, bool]:
            folders = (_as_path(each).parent.parts[::-1] for each in (name, path))
            return len(os.path.commonprefix(list(folders))), _as_path(path).suffix == _as_path(name).suffix  # noqa: RUF071

        ranked = sorted(self._by_stem.get(_stem(name), []), key=agreement, reverse=True)
        if len(ranked) > 1 and agreement(ranked[0]) == agreement(ranked[1]):
            raise ZsarError(f"{name} could be {ranked[0]} or {ranked[1]}; name it with its folder")
        return ranked[0] if ranked else None


def locate_images(annotations: Annotations, folder: PathLike) -> list[str]:
    """Each annotated image's path. One that is not under `folder` gets a path that does not exist."""
    names = ImageNames(walk(str(folder)))
    found = [names.find(image.file) for image in annotations.images]
    if not any(found):
        raise ZsarError(f"{folder}: holds none of the annotated images")
    uses = Counter(found)
    places = ((path, Path(folder, image.file)) for path, image in zip(found, annotations.images, strict=True))
    # Two annotated images cannot be one file, so then only the exact path will do.
    return [path if path and uses[path] == 1 else str(exact) for path, exact in places]


def read_boxes(path: PathLike, images: Iterable[str]) -> dict[str, list[Detection]]:
    """A table of image, label, x1, y1, x2, y2 and optionally score. Returns those of `images`, by path."""
    boxes = defaultdict(list)
    for row in read_table(path, ["image", "label", *_CORNERS], ["score"]):
        try:
            *corners, score = (float((row[column] or "1").replace(",", ".")) for column in (*_CORNERS, "score"))
            if not 0 <= score <= 1:
                raise ValueError(f"the score {score} is not between 0 and 1")
            boxes[key := row["image"]].append(Detection(as_box(corners), plain_words(row["label"]), score))
        except ValueError as error:
            raise ZsarError(f"{row.place}: {error}") from error
        if len(boxes[key]) > MAX_BOXES:
            raise ZsarError(f"{row.place}: {row['image']} exceeds the limit of {MAX_BOXES} boxes")
    return _by_meaning(path, boxes, ImageNames(images))


def read_predictions(path: PathLike, annotations: Annotations) -> dict[str, list[Interaction]]:
    """The JSON that `zsar hoi predict` prints, by the annotations' file names."""
    try:
        predictions = {item["image"]: list(map(_interaction, item.get("interactions", []))) for item in read_json(path)}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ZsarError(
            f"{path}: is not a list of predictions as `zsar hoi predict` prints ({first_line(error)})"
        ) from error
    return _by_meaning(path, predictions, ImageNames(image.file for image in annotations.images))


def _interaction(stored: dict[str, Any]) -> Interaction:
    name, box = stored.get("object"), stored.get("object_box")
    return Interaction(
        as_box(stored["person_box"]),
        stored["verb"],
        name and plain_words(name),
        as_box(box) if box else None,
        float(stored["score"]),
    )


def _by_meaning(file: PathLike, by_name: Mapping[str, Value], images: ImageNames) -> dict[str, Value]:
    claims = defaultdict(list)
    for name in by_name:
        if image := images.find(name):
            claims[image].append(name)
    if not claims:
        raise ZsarError(f"{file}: names none of the images")
    return {image: by_name[ImageNames(names).find(image) or names[0]] for image, names in claims.items()}


def _as_path(name: str) -> Path:
    return Path(name.replace("\\", "/"))


def _stem(name: str) -> str:
    """COCO's 2014 and 2017 releases name the same image differently."""
    return re.sub(r"^coco_[a-z]+\d{4}_", "", _as_path(name).stem.lower())
