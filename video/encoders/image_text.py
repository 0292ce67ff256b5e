"""CLIP and SigLIP models: frames and texts become unit vectors in one space."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from video.blankness import is_blank, is_plain
from video.encoders.base import Encoder
from video.encoders.network import Backend, Network, Precision
from video.encoders.weights import ModelFiles, loading
from video.framing import Framing
from video.lettering import without_lettering
from video.runtime import Runtime
from video.sampling import Sampling
from zsar_base import progress
from zsar_base.errors import ZsarError

if TYPE_CHECKING:
    import torch

# The longest text of each family, where a model's own settings do not say.
TEXT_TOKENS = {"siglip": 64, "clip": 77, "xclip": 77}
# Likewise, what transformers' image processors assume. Importing it to ask would take seconds.
_FRAMING_DEFAULTS: dict[str, dict[str, Any]] = {
    "siglip": {"size": {"width": 224, "height": 224}, "resample": 3, "do_center_crop": False},
    "clip": {"size": 224, "resample": 3, "do_center_crop": True, "crop_size": 224},
    "xclip": {"size": 224, "resample": 2, "do_center_crop": True, "crop_size": 224},
}
_TEXT_BATCH = 128

# A plain frame is a title card if its mean cosine with the first texts is this far above that with the others.
_CARD_TEXTS = ("a title card with text.", "text on a plain background.", "film credits.")
_PICTURE_TEXTS = (
    "a photo.",
    "a video frame.",
    "a photo of a person.",
    "a picture in a frame.",
    "a video with subtitles.",
    "a photo of an object.",
    "a drawing.",
)
_CARD_LEAD = 0.022


class TextEncoder:
    """Always on the CPU, so that a graph does not depend on whether there is a GPU."""

    def __init__(self, files: ModelFiles, precision: Precision, runtime: Runtime) -> None:
        self._files = files
        self._runtime = runtime
        config = files.settings()
        default_tokens = TEXT_TOKENS[config["model_type"]]
        self._tokens: int = config.get("text_config", {}).get("max_position_embeddings", default_tokens)
        self.digest = files.digest()
        identity = f"{self.digest}-{files.preprocessing_digest()}-last-token"
        example = np.ones(self._tokens, np.int64)
        self.network = Network(identity, self._build, example, Backend(precision, "cpu", runtime))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors [len(texts), D], each computed once ever."""
        cache = self._runtime.cache
        prefix = f"{self.network.identity}|"
        known = {text: vector for text in texts if (vector := cache.get("text", prefix + text)) is not None}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            with progress.step("Encoding names", len(missing)) as advance:
                for start in range(0, len(missing), _TEXT_BATCH):
                    batch = missing[start : start + _TEXT_BATCH]
                    fresh = dict(zip(batch, self.network(self._tokenise(batch)), strict=True))
                    cache.put("text", {prefix + text: vector for text, vector in fresh.items()})
                    known |= fresh
                    advance(len(batch))
        return np.stack([known[text] for text in texts])

    @cached_property
    def _tokenise(self) -> Callable[[list[str]], np.ndarray]:
        """Padded to full length: SigLIP was trained that way, and reads its last position."""
        folder = self._files.folder
        if not (folder / "tokenizer.json").exists():
            # transformers would make up an empty vocabulary, under which all names are alike.
            if not any([*folder.glob("vocab.json"), *folder.glob("*.model")]):
                raise ZsarError(f"{self._files.name}: holds no tokenizer")
            from transformers import AutoTokenizer

            with loading(self._files.name):
                slow = AutoTokenizer.from_pretrained(folder)
            return lambda texts: np.array(
                slow(texts, padding="max_length", truncation=True, max_length=self._tokens).input_ids
            )
        from tokenizers import Tokenizer

        with loading(self._files.name):
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        pad = self._files.settings("tokenizer_config.json").get("pad_token", "<|endoftext|>")
        pad_id = tokenizer.token_to_id(pad if isinstance(pad, str) else pad["content"])
        tokenizer.enable_padding(length=self._tokens, pad_id=pad_id)
        tokenizer.enable_truncation(self._tokens)
        return lambda texts: np.array([tokenizer.encode(text).ids for text in texts], np.int64)

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import text_tower

        return text_tower(self._files)


class ImageEncoder(Encoder):
    """A frame's feature is its unit vector, so any name can be scored later without decoding again.

    Captions are painted out first. A blank frame or a title card has the feature 0.
    """

    marks_empty_views = True

    def __init__(self, files: ModelFiles, sampling: Sampling, backend: Backend) -> None:
        self._files = files
        self.name = files.name
        self.digest = files.digest()
        self.sampling = sampling
        self.framing = framing_of(files)
        example = np.zeros((self.framing.height, self.framing.width, 3), np.uint8)
        self._network = Network(f"{self.digest}-{files.preprocessing_digest()}-image", self._build, example, backend)
        self._encode_text = TextEncoder(files, backend.precision, backend.runtime)

    @property
    def identity(self) -> str:
        return f"{self._network.identity}-unlettered"

    def encode(self, views: np.ndarray) -> np.ndarray:
        frames = views[:, 0]
        cleaned = np.stack([without_lettering(frame) for frame in frames])
        features = self._network(cleaned)
        for frame, clean, feature in zip(frames, cleaned, features, strict=True):
            if is_blank(clean):
                feature[:] = 0
            elif is_plain(frame):
                as_shown = feature if np.array_equal(frame, clean) else self._network(frame[None])[0]
                feature *= as_shown @ self._card_direction < _CARD_LEAD
        return features

    @cached_property
    def _card_direction(self) -> np.ndarray:
        return self._encode_text(_CARD_TEXTS).mean(axis=0) - self._encode_text(_PICTURE_TEXTS).mean(axis=0)

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import image_tower

        return image_tower(self._files)


def framing_of(files: ModelFiles) -> Framing:
    settings = _FRAMING_DEFAULTS[files.settings()["model_type"]] | files.image_settings()

    def sides(size: Any) -> tuple[int, int]:
        return (size["width"], size["height"]) if isinstance(size, dict) else (size, size)

    size = settings["size"]
    # A bare number, like `shortest_edge`, is the shorter side. A width and a height squash the picture.
    resize = (size.get("shortest_edge") or sides(size)) if isinstance(size, dict) else size
    kept = settings["crop_size"] if settings["do_center_crop"] else resize
    width, height = kept if isinstance(kept, tuple) else sides(kept)
    return Framing(width, height, resize, settings["resample"])
