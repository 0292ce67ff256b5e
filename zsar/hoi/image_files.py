"""The files around the image pipeline: the images that annotations name, users' boxes, and saved predictions."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from video.paths import walk
from zsar.hoi.annotations import Annotations, Interaction, as_box, with_role
from zsar.hoi.detector import MAX_BOXES, Detection
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike, read_json
from zsar_base.tables import read_table
from zsar_base.words import plain_words

Value = TypeVar("Value")

_CORNERS = ["x1", "y1", "x2", "y2"]

log = logging.getLogger("zsar")


class ImageNames:
    """Finds which of some paths a name means: the one that agrees with it furthest back from the file name.

    `train/1.jpg` is never `test/1.jpg`, but either may be a bare `1.jpg`.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._bare: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            key = _key(path)
            for length in range(1, len(key) + 1):
                self._by_ending[key[:length]].append(path)
            if len(key) == 1:
                self._bare[key].append(path)

    def find(self, name: str) -> str | None:
        key = _key(name)
        agreeing = (self._by_ending.get(key[:length]) for length in range(len(key), 1, -1))
        # COCO's numbers are unique, and its releases move images between folders.
        by_stem = self._by_ending if len(key) == 1 or re.fullmatch(r"\d{12}", key[0]) else self._bare
        paths = next(filter(None, agreeing), by_stem.get(key[:1], []))
        paths = [path for path in paths if _as_path(path).suffix == _as_path(name).suffix] or paths
        if len(paths) > 1:
            raise ZsarError(f"{name} could be {paths[0]} or {paths[1]}; name it with its folder")
        return paths[0] if paths else None


def locate_images(annotations: Annotations, folder: PathLike) -> list[str]:
    """Each annotated image's path. One that is not under `folder` gets a path that does not exist."""
    inside = {os.path.relpath(path, folder): path for path in walk(str(folder))}
    names = ImageNames(inside)
    found = [inside.get(names.find(image.file) or "") for image in annotations.images]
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
            *corners, score = (row.number(column) if row[column] else 1.0 for column in (*_CORNERS, "score"))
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
    with parsing(path, "is not a list of predictions as `zsar hoi predict` prints"):
        predictions = {
            os.fspath(item["image"]): [_interaction(each, annotations.verbs) for each in item.get("interactions", [])]
            for item in read_json(path)
        }
    if unknown := sorted({each.verb for own in predictions.values() for each in own}.difference(annotations.verbs)):
        log.warning("%s: the annotations lack these verbs, so they count for nothing: %s", path, ", ".join(unknown))
    return _by_meaning(path, predictions, ImageNames(image.file for image in annotations.images))


def _interaction(stored: dict[str, Any], verbs: Sequence[str]) -> Interaction:
    verb, name, box = stored["verb"].strip(), stored.get("object"), stored.get("object_box")
    return Interaction(
        as_box(stored["person_box"]),
        with_role(verb) if verb not in verbs and with_role(verb) in verbs else verb,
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


def _key(name: str) -> tuple[str, ...]:
    """The stem, then the folders from the innermost. COCO's 2014 and 2017 releases name the same image differently."""
    path = _as_path(name.lower())
    folders = (part for part in path.parent.parts[::-1] if part not in ("..", path.anchor))
    return re.sub(r"^coco_[a-z]+\d{4}_", "", path.stem), *folders
