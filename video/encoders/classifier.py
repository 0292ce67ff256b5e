"""Image classifiers, whose classes are the objects: torchvision's GoogLeNet and any of timm's."""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from video.blankness import is_blank
from video.encoders.base import Encoder
from video.encoders.network import Backend, Network
from video.encoders.weights import ModelFiles, digest_of
from video.framing import Framing
from video.lettering import without_lettering
from video.sampling import Sampling
from zsar_base import progress
from zsar_base.errors import ZsarError, first_line

if TYPE_CHECKING:
    import torch

GOOGLENET = "googlenet"

# The tail of a 21,000-class softmax is noise, and would fill the cache.
_KEPT_CLASSES = 1000


class ClassifierEncoder(Encoder):
    """A frame's feature is its probability for each class. Where it shows nothing but words at most, that is 0."""

    marks_empty_views = True
    # A name from `timm.data.ImageNetInfo`, or the class names of a model trained on something else.
    class_list: str | list[str]
    _backend: Backend

    @abstractmethod
    def _build(self) -> "torch.nn.Module": ...

    @cached_property
    def _network(self) -> Network:
        example = np.zeros((self.framing.height, self.framing.width, 3), np.uint8)
        return Network(f"{self.digest}-classes", self._build, example, self._backend)

    @property
    def identity(self) -> str:
        return f"{self._network.identity}-unlettered"

    def encode(self, views: np.ndarray) -> np.ndarray:
        probabilities = self._network(views[:, 0])
        if probabilities.shape[1] > _KEPT_CLASSES:
            floor = np.partition(probabilities, -_KEPT_CLASSES)[:, [-_KEPT_CLASSES]]
            probabilities[probabilities < floor] = 0
        probabilities[[is_blank(without_lettering(frame)) for frame in views[:, 0]]] = 0
        return probabilities


class TimmEncoder(ClassifierEncoder):
    def __init__(self, files: ModelFiles, sampling: Sampling, backend: Backend) -> None:
        from timm.data import infer_imagenet_subset

        self.name = files.name
        self.sampling = sampling
        self._backend = backend
        self._files = files
        config = files.settings()
        self._preprocessing = config["pretrained_cfg"]
        _, height, width = self._preprocessing["input_size"]
        scaled = [int(side / self._preprocessing.get("crop_pct", 0.875)) for side in (width, height)]
        resize = (scaled[0], scaled[1]) if self._preprocessing.get("crop_mode") == "squash" else min(scaled)
        resample = Image.Resampling[self._preprocessing.get("interpolation", "bilinear").upper()]
        self.framing = Framing(width, height, resize, resample.value)
        if not (classes := _class_names(self._preprocessing | config) or infer_imagenet_subset(config)):
            raise ZsarError(f"{files.name}: its classes have no names, so they cannot serve as objects")
        self.class_list = classes

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        return self._files.digest()

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import timm_classifier

        return timm_classifier(self._files, self._preprocessing["mean"], self._preprocessing["std"])


class GoogLeNetEncoder(ClassifierEncoder):
    """With the preprocessing of torchvision's `GoogLeNet_Weights.IMAGENET1K_V1`."""

    name = GOOGLENET
    framing = Framing(224, 224, 256, Image.Resampling.BILINEAR.value)
    class_list = "imagenet-1k"

    def __init__(self, weights: Path | None, sampling: Sampling, backend: Backend) -> None:
        self.sampling = sampling
        self._backend = backend
        self._given_weights = weights

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        return digest_of([self._weights], self._backend.runtime.cache)

    @cached_property
    def _weights(self) -> Path:
        """Fetched only when frames are scored: building a graph needs the class names alone."""
        return self._given_weights or _download_googlenet()

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import googlenet

        return googlenet(self._weights, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def _class_names(config: dict[str, Any]) -> list[str]:
    """timm's `label_names` is a list, or a sparse mapping from index. They may be ids, which have descriptions."""
    names = config.get("label_names") or []
    if isinstance(names, dict):
        names = [names.get(str(index), "") for index in range(config["num_classes"])]
    descriptions = config.get("label_descriptions") or {}
    return [descriptions.get(name, name) for name in names]


def _download_googlenet() -> Path:
    import torch
    from torchvision.models import GoogLeNet_Weights

    weights = GoogLeNet_Weights.IMAGENET1K_V1
    path = Path(torch.hub.get_dir(), "checkpoints", weights.url.rsplit("/", 1)[1])
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with progress.step("Fetching GoogLeNet"):
                torch.hub.download_url_to_file(weights.url, str(path), path.stem.split("-")[-1], progress=False)
    except (OSError, RuntimeError) as error:
        raise ZsarError(
            f"cannot fetch GoogLeNet from {weights.url} ({first_line(error)}); give that file as "
            "--scorer FILE.pth, or use another classifier, such as --scorer timm/resnet50.a1_in1k "
            "(SCORER=... with make)"
        ) from error
    return path
