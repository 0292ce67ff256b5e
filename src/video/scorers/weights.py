"""Finding a model's files, by Hugging Face name or in a folder, and identifying them by content."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zsar_base import progress
from zsar_base.cache import shared_cache
from zsar_base.errors import ZsarError, first_line
from zsar_base.files import fingerprint, home, read_json, read_text, replacing, sha256_of

_SMALL_FILES = ["*.json", "*.model", "*.txt"]
_PREPROCESSING_FILES = ["*processor_config.json", "tokenizer*.json", "vocab.json", "merges.txt", "*.model"]
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]  # the first that a model has


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        return read_json(self.folder / file)

    def image_settings(self) -> dict[str, Any]:
        """transformers 5 saves them inside the processor's file, and earlier releases in their own."""
        processor = self.settings("processor_config.json") if (self.folder / "processor_config.json").exists() else {}
        return processor.get("image_processor") or self.settings("preprocessor_config.json")

    def preprocessing_digest(self) -> str:
        """Of what turns pictures and text into a network's inputs."""
        return digest_of(sorted(file for pattern in _PREPROCESSING_FILES for file in self.folder.glob(pattern)))

    def digest(self) -> str:
        if not (weights := _weights_in(self.folder)):
            raise ZsarError(f"{self.name}: holds no {' or '.join(_WEIGHT_FILES)}")
        return digest_of([self.folder / "config.json", *weights])


def locate(name: str) -> ModelFiles:
    """Once a model has been fetched, this touches neither the network nor the Hub's client."""
    if Path(name).expanduser().is_dir():
        return ModelFiles(name, Path(name).expanduser())
    key = hashlib.sha256(f"{name}|{os.environ.get('HF_HOME')}".encode(errors="replace")).hexdigest()
    note = home() / "models" / f"{key[:16]}.path"
    if note.exists() and _weights_in(folder := Path(read_text(note))):
        return ModelFiles(name, folder)
    folder = _download(name if "/" in name else f"timm/{name}")
    with replacing(note) as draft:
        draft.write_text(str(folder), encoding="utf-8")
    return ModelFiles(name, folder)


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library, and each format, fails in its own way
        raise ZsarError(f"{name}: cannot be loaded: {first_line(error)}") from error


def digest_of(files: list[Path]) -> str:
    """A hash of the files' contents, remembered until one of them changes."""
    key = "\n".join(map(fingerprint, files))
    octets = shared_cache().get("digest", key)
    if octets is None:
        octets = np.frombuffer(hashlib.sha256("".join(map(sha256_of, files)).encode()).digest(), np.uint8)
        shared_cache().put("digest", {key: octets})
    return octets.astype(np.uint8).tobytes().hex()[:16]


def _weights_in(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHT_FILES if (files := sorted(folder.glob(pattern)))), [])


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    cause = "it has no weights"
    try:
        with progress.step(f"Fetching {repository}"):
            for pattern in _WEIGHT_FILES:
                folder = Path(snapshot_download(repository, allow_patterns=[*_SMALL_FILES, pattern]))
                if _weights_in(folder):
                    return folder
    except Exception as error:  # the Hub's client lets its HTTP library's errors through
        cause = first_line(error)
    raise ZsarError(
        f"cannot fetch the model {repository} ({cause}); check the name and the connection, "
        "or give a folder that holds the model"
    )
