"""Finding a model's files, by Hugging Face name or in a folder, and identifying them by content."""

import errno
import hashlib
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsar_base import progress
from zsar_base.cache import Cache
from zsar_base.errors import ZsarError, first_line, is_program_fault, parsing
from zsar_base.files import fingerprint, home, read_json, replacing, sha256_of

_DAY_SECONDS = 86_400
_SMALL_FILES = ["*.json", "*.model", "*.txt"]
_PREPROCESSING_FILES = ["*processor_config.json", "tokenizer*.json", "vocab.json", "merges.txt", "*.model"]
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]  # the first that a model has


class Pin(NamedTuple):
    """A commit of a model's repository, and `ModelFiles.digest` of its files."""

    revision: str
    digest: str


DETR = "facebook/detr-resnet-50"
XCLIP = "microsoft/xclip-base-patch32"
# Stored graphs and models, and the shipped vectors, are bound to these exact files.
PINS = {
    "google/siglip-base-patch16-224": Pin("7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", "6385354766e5e16d"),
    XCLIP: Pin("a2e27a78a2b5d802e894b8a1ef14f3a8ce490963", "36f275e176dac67a"),
    DETR: Pin("1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", "6cd10981825edb23"),
}


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    cache: Cache

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        return read_json(self.folder / file)

    def image_settings(self) -> dict[str, Any]:
        """transformers 5 saves them inside the processor's file, and earlier releases in their own."""
        processor = self.settings("processor_config.json") if (self.folder / "processor_config.json").exists() else {}
        return processor.get("image_processor") or self.settings("preprocessor_config.json")

    def preprocessing_digest(self) -> str:
        """Of what turns pictures and text into a network's inputs."""
        return digest_of(
            sorted(file for pattern in _PREPROCESSING_FILES for file in self.folder.glob(pattern)), self.cache
        )

    def digest(self) -> str:
        if not (weights := _weights_in(self.folder)):
            raise ZsarError(f"{self.name}: holds no {' or '.join(_WEIGHT_FILES)}")
        return digest_of([self.folder / "config.json", *weights], self.cache)


def locate(name: str, cache: Cache) -> ModelFiles:
    """Once a model has been fetched, this touches neither the network nor the Hub's client."""
    if Path(name).expanduser().is_dir():
        return ModelFiles(name, Path(name).expanduser(), cache)
    pin = PINS.get(name)
    files = ModelFiles(name, _fetched(name, pin.revision if pin else None), cache)
    if pin and files.digest() != pin.digest:
        raise ZsarError(f"{files.folder.parents[1]}: this copy of {name} is damaged; delete it to fetch it again")
    return files


def loading(name: str) -> AbstractContextManager[None]:
    return parsing(name, "cannot be loaded")


def digest_of(files: list[Path], cache: Cache) -> str:
    """A hash of the files' contents, remembered until one of them changes."""
    key = "\n".join(map(fingerprint, files))
    octets = cache.get("digest", key)
    if octets is None:
        octets = np.frombuffer(hashlib.sha256("".join(map(sha256_of, files)).encode()).digest(), np.uint8)
        cache.put("digest", {key: octets})
    return octets.astype(np.uint8).tobytes().hex()[:16]


def _weights_in(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHT_FILES if (files := sorted(folder.glob(pattern)))), [])


def _fetched(name: str, revision: str | None) -> Path:
    """The model's folder in the Hub's cache. A note of it saves importing the Hub's client next time."""
    key = hashlib.sha256(f"{name}{revision or ''}|{os.environ.get('HF_HOME')}".encode(errors="replace")).hexdigest()
    note = home() / "models" / f"{key[:16]}.path"
    if note.exists() and _weights_in(folder := Path(os.fsdecode(note.read_bytes()))):
        return folder
    folder = _download(name if "/" in name else f"timm/{name}", revision)
    with replacing(note) as draft:
        draft.write_bytes(os.fsencode(folder))
    return folder


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download

    # People set a huge timeout to mean "never", and the Hub's HTTP library overflows on one of more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_SECONDS)
    cause = "it has no weights"
    try:
        with progress.step(f"Fetching {repository}"):
            for pattern in _WEIGHT_FILES:
                folder = Path(snapshot_download(repository, revision=revision, allow_patterns=[*_SMALL_FILES, pattern]))
                if _weights_in(folder):
                    return folder
    except Exception as error:  # the Hub's client lets its HTTP library's errors through
        if is_program_fault(error):
            raise
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS, errno.EACCES, errno.EDQUOT):
            raise ZsarError(f"{constants.HF_HUB_CACHE}: cannot write {repository}: {first_line(error)}") from error
        cause = first_line(error)
    raise ZsarError(
        f"cannot fetch the model {repository} ({cause}); check the name and the connection, "
        "or give a folder that holds the model"
    )
