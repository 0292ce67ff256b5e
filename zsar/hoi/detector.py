"""From an image to GPNN's inputs: DETR's detections or the user's boxes, then node and edge features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torchvision.ops import batched_nms, box_iou, roi_align

from video.encoders.detr import Detr, Queries
from video.encoders.weights import DETR, locate
from video.errors import Unreadable, VideoError
from zsar.engine import SHARED_ENGINE, Engine
from zsar.hoi.annotations import Box
from zsar.hoi.scenes import UNLABELLED, Scene
from zsar.hoi.stills import Still
from zsar_base.devices import Device
from zsar_base.errors import first_line
from zsar_base.words import plain_words

PERSON = "person"
MAX_BOXES = 100

_MIN_SCORE = 0.5
_MOST_PEOPLE, _MOST_OBJECTS = 10, 15
_SAME_BOX_OVERLAP = 0.7
_NODE_GRID = 2
# These few inputs are scaled up, so that the hundreds of DETR's features do not drown them.
_CLASS_GAIN = 4
_GEOMETRY_GAIN = 2


@dataclass(frozen=True)
class Detection:
    box: Box
    label: str
    score: float = 1.0


class Sighting(NamedTuple):
    """An image's detections, people first, and their unlabelled scene."""

    detections: list[Detection]
    scene: Scene


class _Readout(NamedTuple):
    """What is cached of an image with n boxes. Each field is a cache entry of its own."""

    size: torch.Tensor  # [2]: the image's width and height
    boxes: torch.Tensor  # [n, 4], in pixels
    classes: torch.Tensor  # [n]
    scores: torch.Tensor  # [n]
    box_features: torch.Tensor  # [n, d · grid²]
    pair_features: torch.Tensor  # [n, n, d], of the box around both


class Detector:
    def __init__(self, name: str = DETR, device: Device = "auto", engine: Engine | None = None) -> None:
        self.engine = engine or SHARED_ENGINE
        files = locate(name, self.engine.cache)
        self._detr = Detr(files, device, self.engine)
        self.name = str(Path(name).absolute()) if Path(name).is_dir() else name
        self.digest = files.digest()
        self._width = self._detr.width
        self._classes = list(map(plain_words, self._detr.classes))
        settings = files.image_settings()
        size = settings.get("size", 800)  # older models give a bare number, with `max_size` beside it
        self._shorter_side: int = size["shortest_edge"] if isinstance(size, dict) else size
        self._longer_side: int = size["longest_edge"] if isinstance(size, dict) else settings.get("max_size", 1333)

    def scene(self, still: Still, boxes: Sequence[Detection] | None = None) -> Sighting:
        """`boxes` take the place of detecting."""
        given = None if boxes is None else sorted(boxes, key=lambda detection: detection.label != PERSON)
        readout = self._cached_readout(still, given)
        if given is None:
            found = zip(readout.boxes.tolist(), readout.classes.tolist(), readout.scores.tolist(), strict=True)
            given = [Detection(tuple(box), self._classes[int(number)], score) for box, number, score in found]
        return Sighting(given, self._scene(given, readout))

    def _cached_readout(self, still: Still, given: Sequence[Detection] | None) -> _Readout:
        cache = self.engine.cache
        try:
            prefix = f"{self._detr.network.identity}|{cache.contents_hash(still.path)}|{still.seconds}|{given}|"
            stored = [
                found for name in _Readout._fields if (found := cache.get("detections", prefix + name)) is not None
            ]
            picture = still.picture() if len(stored) < len(_Readout._fields) else None
        except (OSError, Unreadable) as error:
            raise VideoError(still.path, first_line(error)) from error
        if picture is not None:
            readout = self._look(picture, given)
            cache.put("detections", {prefix + name: value.numpy() for name, value in readout._asdict().items()})
            return readout
        flat = _Readout(*map(torch.tensor, stored))
        count = len(flat.scores)
        return flat._replace(
            boxes=flat.boxes.view(count, 4),
            box_features=flat.box_features.view(count, self._width * _NODE_GRID**2),
            pair_features=flat.pair_features.view(count, count, self._width),
        )

    def _look(self, picture: Image.Image, given: Sequence[Detection] | None) -> _Readout:
        pixels = np.asarray(picture.resize(self._input_size(picture.size), Image.Resampling.BILINEAR))
        queries = self._detr(pixels)
        size = torch.tensor(picture.size, dtype=torch.float32)
        if given is None:
            boxes, classes, scores = self._detections(queries, size)
        else:
            boxes = torch.tensor([detection.box for detection in given], dtype=torch.float32).view(-1, 4)
            scores = torch.tensor([detection.score for detection in given], dtype=torch.float32)
            classes = torch.zeros_like(scores)

        # The encoder's output is a map with a cell for every 32 pixels, or 16 in the dilated models.
        cells = torch.from_numpy(queries.cells).T
        grids = ([math.ceil(side / stride) for side in pixels.shape[:2]] for stride in (32, 16))
        height, width = next(grid for grid in grids if math.prod(grid) == cells.shape[1])
        on_map = boxes / size.repeat(2) * torch.tensor([width, height]).repeat(2)
        top_left = torch.minimum(on_map[:, None, :2], on_map[:, :2])
        unions = torch.cat([top_left, torch.maximum(on_map[:, None, 2:], on_map[:, 2:])], dim=-1)
        features = cells.reshape(1, -1, height, width)
        box_features = roi_align(features, [on_map], _NODE_GRID, aligned=True).flatten(1)
        pair_features = roi_align(features, [unions.view(-1, 4)], 1, aligned=True).view(*unions.shape[:2], self._width)
        return _Readout(size, boxes, classes, scores, box_features, pair_features)

    def _input_size(self, size: tuple[int, int]) -> tuple[int, int]:
        scale = min(self._shorter_side / min(size), self._longer_side / max(size))
        width, height = (max(int(round(scale * side, 6)), 1) for side in size)
        return width, height

    def _detections(self, queries: Queries, size: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Their boxes, classes and scores."""
        scores, classes = torch.from_numpy(queries.chances).max(dim=-1)
        corners = torch.from_numpy(queries.corners) * (size.repeat(2) - 1)
        kept = [i for i in batched_nms(corners, scores, classes, _SAME_BOX_OVERLAP).tolist() if scores[i] >= _MIN_SCORE]
        people = [index for index in kept if self._classes[classes[index]] == PERSON]
        chosen = people[:_MOST_PEOPLE] + [index for index in kept if index not in people][:_MOST_OBJECTS]
        return corners[chosen], classes[chosen], scores[chosen]

    def _scene(self, detections: Sequence[Detection], readout: _Readout) -> Scene:
        """A node has its box's features, class and place. An edge from or to a person has the features of the box
        around both ends, and how the two lie; other edges are zero."""
        count, boxes = len(detections), readout.boxes
        is_person = torch.tensor([detection.label == PERSON for detection in detections], dtype=torch.bool)
        one_hot = torch.tensor([[d.label == name for name in self._classes] for d in detections]).view(
            count, len(self._classes)
        )
        places = boxes / readout.size.repeat(2)
        nodes = torch.cat([readout.box_features, _CLASS_GAIN * one_hot, places, readout.scores[:, None]], dim=1)

        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2] + 1
        offsets = ((centres - centres[:, None]) / sides[:, None]).asinh()
        geometry = [
            offsets,
            offsets.abs(),
            (sides / sides[:, None]).log(),
            box_iou(boxes, boxes).nan_to_num()[..., None],
        ]
        edges = torch.cat([readout.pair_features, *(_GEOMETRY_GAIN * part for part in geometry)], dim=-1)
        edges *= (is_person[:, None] | is_person)[..., None]
        unknown = torch.full((1, count, count), UNLABELLED)
        return Scene(
            nodes[None].half(),
            edges[None].half(),
            torch.ones(1, count, dtype=torch.bool),
            is_person[None],
            unknown[:, :, :0],
            unknown,
        )
