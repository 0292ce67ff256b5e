"""Annotated images: HICO-DET and V-COCO. Boxes are x1, y1, x2, y2 in pixels from 0, with both ends inside."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike, one_or_many, read_json
from zsar_base.words import plain_words

Box = tuple[float, float, float, float]

_COCO_INSTANCES = "instances_vcoco_all_2014.json"


@dataclass(frozen=True)
class Interaction:
    """A V-COCO verb includes its role, as in "cut instr". The object is None where there is none to point to."""

    person_box: Box
    verb: str
    object: str | None = None
    object_box: Box | None = None
    score: float = 1.0


@dataclass(frozen=True)
class AnnotatedImage:
    """`people` are those whose actions were annotated, even if they do nothing; `unannotated` are the others."""

    file: str
    interactions: list[Interaction]
    people: list[Box]
    unannotated: list[Box] = field(default_factory=list)


@dataclass(frozen=True)
class Annotations:
    """`objects_of` lists the objects that a verb may take, where the data set says; `rare` holds (verb, object)."""

    kind: Literal["hico", "vcoco"]
    images: list[AnnotatedImage]
    verbs: list[str]
    objects_of: dict[str, list[str]] = field(default_factory=dict)
    rare: frozenset[tuple[str, str]] = frozenset()


def read_annotations(files: PathLike | Iterable[PathLike]) -> Annotations:
    """Read annotated images.

    Args:
        files: HICO-DET's JSON conversion, V-COCO's original files, or lists of pairs. Several are joined.

    Returns:
        Their `kind`, `verbs` and `images`.

    Example:
        >>> hoi.read_annotations("vcoco_test.json").verbs  # doctest: +SKIP
    """
    parts = [_read(Path(file)) for file in one_or_many(files)]
    if len({(part.kind, *part.verbs) for part in parts}) != 1:
        raise ZsarError("give one or more annotation files of the same data set and format")
    images: dict[str, AnnotatedImage] = {}
    for image in (image for part in parts for image in part.images):
        images[image.file] = _joined(images[image.file], image) if image.file in images else image
    return Annotations(parts[0].kind, list(images.values()), parts[0].verbs, parts[0].objects_of, parts[0].rare)


def as_box(values: Sequence[float], shift: float = 0) -> Box:
    left, top, right, bottom = (float(value) + shift for value in values)
    if not (-1e6 < left <= right < 1e6 and -1e6 < top <= bottom < 1e6):
        raise ValueError(f"{list(values)} is not a box as x1, y1, x2, y2")
    return left, top, right, bottom


def with_role(verb: str) -> str:
    """In a list of pairs every verb has an object, so one that names no role gets the plain one."""
    return verb if " " in verb else f"{verb} obj"


def _joined(one: AnnotatedImage, other: AnnotatedImage) -> AnnotatedImage:
    """Two entries for one image. What both say counts once."""

    def both(first: list[Any], second: list[Any]) -> list[Any]:
        return first + [each for each in second if each not in first]

    people = both(one.people, other.people)
    unannotated = [box for box in both(one.unannotated, other.unannotated) if box not in people]
    return AnnotatedImage(one.file, both(one.interactions, other.interactions), people, unannotated)


def _named(numbers: Sequence[int], names: Sequence[str]) -> list[str]:
    if wrong := [number for number in numbers if not 0 <= number < len(names)]:
        raise ValueError(f"{wrong[0]} is not a number from 0 to {len(names) - 1}")
    return [names[number] for number in numbers]


def _read(path: Path) -> Annotations:
    data = read_json(path)
    with parsing(path, "is not a HICO-DET or V-COCO annotation file"):
        if isinstance(data, list):
            return _vcoco_original(data, path)
        return _hico(data) if "correspondence" in data else _vcoco_pairs(data)


def _of_pairs(
    file: str, pairs: dict[str, Any], verbs: Iterable[str], objects: Iterable[str], shift: float
) -> AnnotatedImage:
    if not isinstance(file, str):
        raise TypeError(f"the file name {file!r} is not text")
    columns = zip(pairs["boxes_h"], verbs, objects, pairs["boxes_o"], strict=True)
    interactions = [
        Interaction(as_box(person, shift), verb, name, as_box(thing, shift)) for person, verb, name, thing in columns
    ]
    return AnnotatedImage(file, interactions, list(dict.fromkeys(each.person_box for each in interactions)))


def _hico(data: dict[str, Any]) -> Annotations:
    verbs, objects = data["verbs"], list(map(plain_words, data["objects"]))
    classes = {number: (verbs[verb], objects[thing]) for number, thing, verb in data["correspondence"]}
    objects_of = defaultdict(list)
    for verb, thing in classes.values():
        objects_of[verb].append(thing)
    images = [
        # Its pixels count from 1.
        _of_pairs(file, pairs, _named(pairs["verb"], verbs), _named(pairs["object"], objects), shift=-1)
        for file, pairs in zip(data["filenames"], data["annotation"], strict=True)
    ]
    return Annotations(
        "hico", images, verbs, dict(objects_of), frozenset(classes[number] for number in data.get("rare", ()))
    )


def _vcoco_pairs(data: dict[str, Any]) -> Annotations:
    verbs, objects = list(map(with_role, data["classes"])), list(map(plain_words, data["objects"]))
    images = [
        _of_pairs(
            pairs["file_name"], pairs, _named(pairs["actions"], verbs), _named(pairs["objects"], objects), shift=0
        )
        for pairs in data["annotations"]
    ]
    return Annotations("vcoco", images, verbs)


def _vcoco_original(actions: list[dict[str, Any]], path: Path) -> Annotations:
    """Its boxes are in COCO's own file, in the same folder or the one above."""
    annotated = set(actions[0]["ann_id"])
    places = (path.with_name(_COCO_INSTANCES), path.absolute().parent.with_name(_COCO_INSTANCES))
    if not (instances := next(filter(Path.exists, places), None)):
        raise ZsarError(f"{path}: needs {_COCO_INSTANCES} in its folder or the one above")
    coco = read_json(instances)
    category = {entry["id"]: entry["name"] for entry in coco["categories"]}
    file_of = {image["id"]: image["file_name"] for image in coco["images"]}
    images = {number: AnnotatedImage(file_of[number], [], []) for number in actions[0]["image_id"]}
    things = {}
    for entry in coco["annotations"]:
        if image := images.get(entry["image_id"]):
            left, top, width, height = entry["bbox"]
            name = category[entry["category_id"]]
            box = as_box([left, top, left + max(width - 1, 0), top + max(height - 1, 0)])
            things[entry["id"]] = name, box
            if name == "person":
                (image.people if entry["id"] in annotated else image.unannotated).append(box)

    verbs = []
    for action in actions:
        count, roles = len(action["label"]), action["role_name"][1:]
        for number, role in enumerate(roles or [""], 1):
            verb = f"{action['action_name']} {role}".strip()
            verbs.append(verb)
            # The ids are flat and role-major, after the agents'; 0 is no object.
            ids = action["role_object_id"][number * count : (number + 1) * count] or [0] * count
            for image_id, person, label, thing in zip(
                action["image_id"], action["ann_id"], action["label"], ids, strict=True
            ):
                if label:
                    images[image_id].interactions.append(
                        Interaction(things[person][1], verb, *(things[thing] if thing else (None, None)))
                    )
    return Annotations("vcoco", list(images.values()), verbs)
