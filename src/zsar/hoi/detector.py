"""From an image to GPNN's inputs: DETR's detections or the user's boxes, then node and edge features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.ops import batched_nms, box_convert, box_iou, roi_align

from video.decoder import VideoError
from video.readers.base import Unreadable
from video.readers.images import read_image
from video.scorers.modules import image_processor, pretrained
from video.scorers.weights import locate
from zsar.core.training import torch_device
from zsar.hoi.annotations import Box
from zsar.hoi.scenes import UNLABELLED, Scene
from zsar_base.cache import shared_cache
from zsar_base.devices import Device, computing
from zsar_base.errors import ZsarError, first_line
from zsar_base.files import fingerprint
from zsar_base.words import plain_words

DETR = "facebook/detr-resnet-50"
PERSON = "person"
MAX_BOXES = 100

_MIN_SCORE = 0.5
_MOST_PEOPLE, _MOST_OBJECTS = 10, 15
_SAME_BOX_OVERLAP = 0.7
_NODE_GRID = 2
_ROW_HEAD = 6  # a box, its class and its score


@dataclass(frozen=True)
class Detection:
    box: Box
    label: str
    score: float = 1.0


class Detector:
    def __init__(self, name: str = DETR, device: Device = "auto") -> None:
        self._files, self._device = locate(name), torch_device(device)
        config = self._files.settings()
        if config.get("model_type") != "detr":
            raise ZsarError(f"{name}: is not a DETR model")
        self.name = str(Path(name).absolute()) if Path(name).is_dir() else name
        self.digest = self._files.digest()
        self._width: int = config.get("d_model", 256)
        self._classes = [
            plain_words(config["id2label"].get(str(n), "n/a")) for n in range(max(map(int, config["id2label"])) + 1)
        ]

    def scene(self, image: str, boxes: Sequence[Detection] | None = None) -> tuple[list[Detection], Scene]:
        """The detections, people first, and their unlabelled scene. `boxes` take the place of detecting."""
        given = None if boxes is None else sorted(boxes, key=lambda detection: detection.label != PERSON)
        try:
            key = f"{self.digest}|{self._device.type}-float32|{fingerprint(image)}|{given}"
            packed = shared_cache().get("detections", key)
            picture = read_image(Path(image)) if packed is None else None
        except (OSError, Unreadable) as error:
            raise VideoError(image, first_line(error)) from error
        if picture is not None:
            shared_cache().put("detections", {key: (packed := self._look(picture, given))})
        assert packed is not None
        values = torch.tensor(packed)
        size, count = values[:2], int(values[2])
        rows = values[3:].view(count, _ROW_HEAD + self._width * (_NODE_GRID**2 + count))
        found = [Detection(tuple(row[:4]), self._classes[int(row[4])], row[5]) for row in rows[:, :_ROW_HEAD].tolist()]
        detections = found if given is None else given
        return detections, self._scene(detections, rows, size)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model = pretrained("AutoModelForObjectDetection", self._files)
        return image_processor(self._files), model.eval().to(self._device, memory_format=torch.channels_last)

    @computing()
    @torch.inference_mode()
    def _look(self, picture: Image.Image, given: Sequence[Detection] | None) -> np.ndarray:
        """The image's size and the number of boxes; then for each box its head, its features and its pairs'."""
        processor, model = self._loaded
        pixels = processor(images=picture, return_tensors="pt").pixel_values
        output = model(pixel_values=pixels.to(self._device, memory_format=torch.channels_last))
        size = torch.tensor(picture.size, dtype=torch.float32).repeat(2)
        if given is None:
            heads = self._detections(output.logits[0].cpu(), output.pred_boxes[0].cpu(), size)
        else:
            heads = torch.tensor([[*detection.box, 0, detection.score] for detection in given]).view(-1, _ROW_HEAD)

        # The encoder's output is a map with a cell for every 32 pixels, or 16 in the dilated models.
        cells = output.encoder_last_hidden_state[0].T.cpu()
        grids = ([math.ceil(side / stride) for side in pixels.shape[2:]] for stride in (32, 16))
        height, width = next(grid for grid in grids if math.prod(grid) == cells.shape[1])
        boxes = heads[:, :4] / size * torch.tensor([width, height]).repeat(2)
        unions = torch.cat(
            [torch.minimum(boxes[:, None, :2], boxes[:, :2]), torch.maximum(boxes[:, None, 2:], boxes[:, 2:])], dim=-1
        )
        features = cells.reshape(1, -1, height, width)
        nodes = roi_align(features, [boxes], _NODE_GRID, aligned=True).flatten(1)
        pairs = roi_align(features, [unions.view(-1, 4)], 1, aligned=True).view(len(boxes), len(boxes) * self._width)
        return torch.cat(
            [size[:2], torch.tensor([len(boxes)]), torch.cat([heads, nodes, pairs], dim=1).flatten()]
        ).numpy()

    def _detections(self, logits: torch.Tensor, boxes: torch.Tensor, size: torch.Tensor) -> torch.Tensor:
        scores, classes = logits.softmax(dim=-1)[:, :-1].max(dim=-1)  # the last class is "nothing"
        corners = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1) * (size - 1)
        kept = [i for i in batched_nms(corners, scores, classes, _SAME_BOX_OVERLAP).tolist() if scores[i] >= _MIN_SCORE]
        people = [index for index in kept if self._classes[classes[index]] == PERSON]
        chosen = people[:_MOST_PEOPLE] + [index for index in kept if index not in people][:_MOST_OBJECTS]
        return torch.cat([corners, classes[:, None], scores[:, None]], dim=1)[chosen]

    def _scene(self, detections: Sequence[Detection], rows: torch.Tensor, size: torch.Tensor) -> Scene:
        """A node is its box's look, class and place. An edge from or to a person is the look of the box around
        both ends, and how they lie; other edges are zero."""
        count, split = len(rows), _ROW_HEAD + self._width * _NODE_GRID**2
        classes = torch.tensor([[d.label == name for name in self._classes] for d in detections]).view(
            count, len(self._classes)
        )
        boxes, is_person = rows[:, :4], torch.tensor([d.label == PERSON for d in detections], dtype=torch.bool)
        nodes = torch.cat([rows[:, _ROW_HEAD:split], 4 * classes, boxes / size.repeat(2), rows[:, 5:6]], dim=1)

        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2] + 1
        offsets = ((centres - centres[:, None]) / sides[:, None]).asinh()
        geometry = [
            offsets,
            offsets.abs(),
            (sides / sides[:, None]).log(),
            box_iou(boxes, boxes).nan_to_num()[..., None],
        ]
        edges = torch.cat([rows[:, split:].view(count, count, self._width), *(2 * part for part in geometry)], dim=-1)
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
