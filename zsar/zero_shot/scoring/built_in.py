"""The scorers that come with zsar: image-text models, image classifiers, and scores read from matrices."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from kg.imagenet import imagenet_classes, open_vocabulary, screened
from kg.vocabulary import Vocabulary
from video.encoders.classifier import GOOGLENET, ClassifierEncoder, GoogLeNetEncoder, TimmEncoder
from video.encoders.image_text import TEXT_TOKENS, ImageEncoder
from video.encoders.network import Backend
from video.encoders.video_text import VideoEncoder
from video.encoders.weights import ModelFiles, locate
from video.framing import Framing
from video.runtime import Runtime
from video.sampling import Sampling
from zsar.presets import SKIP_GRAM, Preset
from zsar.zero_shot.scoring.scorer import ObjectScores, Scorer
from zsar.zero_shot.scoring.shipped import shipped
from zsar.zero_shot.scoring.text_space import TextSpace, open_text_space
from zsar_base.errors import ZsarError
from zsar_base.maths import dot_products


def load_scorer(name: str, preset: Preset, runtime: Runtime) -> Scorer:
    """From a model's name, folder or weights file."""
    sampling = Sampling(preset.sampling)
    backend = Backend(preset.precision, preset.device, runtime)
    path = Path(name).expanduser()
    if name == GOOGLENET or path.is_file():
        return GoogLeNetScorer(None if name == GOOGLENET else path, sampling, backend)
    if path.suffix in (".pth", ".pt") or (name.startswith((".", "/", "~")) and not path.exists()):
        raise ZsarError(f"{name}: no such file or folder")
    files = locate(name, runtime.cache)
    config = files.settings()
    if config.get("model_type") == "xclip":
        return VideoTextScorer(files, backend)
    if config.get("model_type") in TEXT_TOKENS:
        return ImageTextScorer(files, sampling, backend, with_definitions=preset.vectors == SKIP_GRAM)
    if "pretrained_cfg" in config:
        return TimmScorer(files, sampling, backend)
    raise ZsarError(f"{name}: is not a CLIP, SigLIP or X-CLIP model in the transformers format, or a timm classifier")


class _TextScorer(Scorer):
    """One that can score any name."""

    classes = ()
    text_space: TextSpace

    def object_scores(self, objects: Sequence[str]) -> ObjectScores:
        """By how many standard deviations a frame matches the object better than it matches just any, or 0."""
        vectors = self.text_space.object_vectors(objects)
        return lambda features: self._above_usual(features, dot_products(features, vectors))

    def evidence_bar(self, features: np.ndarray) -> np.ndarray:
        return self._above_usual(features, self.text_space.outstanding_cosine(features)[:, None])[:, 0]

    def link_logits(self, support: np.ndarray) -> np.ndarray:
        return self.text_space.constants.link_sharpness * support

    def _above_usual(self, features: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        usual = dot_products(features, self.text_space.background)
        spread = np.maximum(usual.std(axis=1, keepdims=True), 1e-12)  # an empty frame has none
        return np.maximum((cosines - usual.mean(axis=1, keepdims=True)) / spread, 0)


class ImageTextScorer(ImageEncoder, _TextScorer):
    """CLIP or SigLIP."""

    def __init__(self, files: ModelFiles, sampling: Sampling, backend: Backend, *, with_definitions: bool) -> None:
        super().__init__(files, sampling, backend)
        self.text_space = open_text_space(files, backend.precision, backend.runtime)
        # Skip-gram vectors are trained on the objects' definitions, which are not shipped.
        self.vocabulary = open_vocabulary() if with_definitions else shipped().vocabulary


class VideoTextScorer(VideoEncoder, _TextScorer):
    """X-CLIP."""

    def __init__(self, files: ModelFiles, backend: Backend) -> None:
        super().__init__(files, backend)
        self.text_space = open_text_space(files, backend.precision, backend.runtime)
        self.vocabulary = shipped().vocabulary


class _ClassifierScorer(ClassifierEncoder, Scorer):
    @cached_property
    def classes(self) -> list[str]:  # type: ignore[override]
        return [names for names, _ in self._described_classes]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        everything = Vocabulary.of_classes(self._described_classes)
        return screened(everything) if isinstance(self.class_list, str) else everything

    @cached_property
    def _described_classes(self) -> list[tuple[str, str]]:
        if isinstance(self.class_list, str):
            return imagenet_classes(self.class_list)
        return [(name, "") for name in self.class_list]


class TimmScorer(TimmEncoder, _ClassifierScorer):
    pass


class GoogLeNetScorer(GoogLeNetEncoder, _ClassifierScorer):
    pass


class StoredScores(Scorer):
    """Stands for whatever made a set of matrices, when there are no videos to show it."""

    name = digest = "matrices"
    framing = Framing(1, 1)

    def __init__(self, objects: Sequence[str]) -> None:
        self.classes = objects
        self.vocabulary = Vocabulary(objects, [()] * len(objects), [""] * len(objects), is_open=False)

    def encode(self, views: np.ndarray) -> np.ndarray:
        raise ZsarError("these scores come from matrices, so there is no scorer for videos")
