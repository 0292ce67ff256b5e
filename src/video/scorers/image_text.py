"""CLIP and SigLIP models: frames and texts become unit vectors in one space."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from video.framing import Framing
from video.scorers.network import Network, Precision
from video.scorers.weights import ModelFiles, loading
from zsar_base import progress
from zsar_base.cache import shared_cache
from zsar_base.devices import Device
from zsar_base.errors import ZsarError

if TYPE_CHECKING:
    import torch

# The longest text of each family, where a model's own settings do not say.
TEXT_TOKENS = {"siglip": 64, "clip": 77}
# Likewise, what transformers' image processors assume. Importing it to ask would take seconds.
_FRAMING_DEFAULTS: dict[str, dict[str, Any]] = {
    "siglip": {"size": {"width": 224, "height": 224}, "resample": 3, "do_center_crop": False},
    "clip": {"size": 224, "resample": 3, "do_center_crop": True, "crop_size": 224},
}
_TEXT_BATCH = 32


class TextEncoder:
    """Always on the CPU, so that a graph does not depend on whether there is a GPU."""

    def __init__(self, files: ModelFiles, precision: Precision = "int8") -> None:
        self._files = files
        config = files.settings()
        default_tokens = TEXT_TOKENS[config["model_type"]]
        self._tokens: int = config.get("text_config", {}).get("max_position_embeddings", default_tokens)
        example = np.ones(self._tokens, np.int64)
        self.digest = files.digest()
        identity = f"{self.digest}-{files.preprocessing_digest()}-text"
        self._network = Network(identity, self._build, example, precision=precision, device="cpu")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors [len(texts), D], each computed once ever."""
        cache, prefix = shared_cache(), f"{self._network.identity}|"
        known = {text: vector for text in texts if (vector := cache.get("text", prefix + text)) is not None}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            with progress.step("Encoding names", len(missing)) as advance:
                for start in range(0, len(missing), _TEXT_BATCH):
                    batch = missing[start : start + _TEXT_BATCH]
                    fresh = dict(zip(batch, self._network(self._tokenise(batch)), strict=True))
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
        from video.scorers.modules import text_tower

        return text_tower(self._files)


class ImageTextScorer:
    """A frame's feature is its unit vector, so any name can be scored later without decoding again."""

    def __init__(self, files: ModelFiles, precision: Precision, device: Device) -> None:
        self._files = files
        self.name, self.digest = files.name, files.digest()
        self.text = TextEncoder(files, precision)
        self.framing = _framing(_FRAMING_DEFAULTS[files.settings()["model_type"]] | files.image_settings())
        example = np.zeros((self.framing.height, self.framing.width, 3), np.uint8)
        identity = f"{self.digest}-{files.preprocessing_digest()}-image"
        self.network = Network(identity, self._build, example, precision=precision, device=device)

    def encode(self, frames: np.ndarray) -> np.ndarray:
        return self.network(frames)

    def _build(self) -> "torch.nn.Module":
        from video.scorers.modules import image_tower

        return image_tower(self._files)


def _framing(settings: dict[str, Any]) -> Framing:
    def sides(size: Any) -> tuple[int, int]:
        return (size["width"], size["height"]) if isinstance(size, dict) else (size, size)

    size = settings["size"]
    resize = size.get("shortest_edge") or sides(size) if isinstance(size, dict) else size
    kept = sides(settings["crop_size"] if settings["do_center_crop"] else size if isinstance(resize, tuple) else resize)
    return Framing(*kept, resize, settings["resample"])
