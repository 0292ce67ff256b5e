"""The one checkpoint format: a folder whose `model.npz` holds a family's header, weights and extra arrays."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from zsar_base.archive import Arrays, Format, Header
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import PathLike, claim_folder

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = Format("model", 2, oldest=1)

_MODEL_FILE = "model.npz"
_PROGRESS_PATTERN = "unfinished-*.npz"


def prepare_folder(folder: PathLike, family: str) -> Path:
    """Call before training, so that a folder that cannot be used is refused at once."""
    folder = claim_folder(folder, "model")
    held = family
    with suppress(ZsarError):  # there is no model, or a damaged one
        held = FORMAT.read(folder / _MODEL_FILE)[0].get("family", family)
    if held != family:
        raise ZsarError(f"{folder}: holds a {held} model, which a {family} model would replace; choose another folder")
    return folder


def run_identity(*parts: object) -> str:
    """A name for a training run or its model, from everything that decides the result."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()[:16]


def progress_file(folder: Path, run: str) -> Path:
    """Where the training run with this identity keeps its state between epochs."""
    return folder / _PROGRESS_PATTERN.replace("*", run)


def save(folder: PathLike, family: str, header: Header, arrays: Arrays) -> None:
    folder = prepare_folder(folder, family)
    FORMAT.write(folder / _MODEL_FILE, {"family": family, **header}, arrays)
    for unfinished in folder.glob(_PROGRESS_PATTERN):
        unfinished.unlink(missing_ok=True)


@contextmanager
def opened(folder: PathLike, family: str) -> Iterator[tuple[Header, Arrays]]:
    """Yields the header and arrays. Any that prove missing or misshapen are reported as damage."""
    path = Path(folder, _MODEL_FILE)
    if not path.is_file():
        unfinished = any(Path(folder).glob(_PROGRESS_PATTERN))
        cause = "its training is unfinished; run the same command to resume" if unfinished else "holds no model"
        raise ZsarError(f"{folder}: {cause}")
    header, arrays = FORMAT.read(path)
    if header.get("family") != family:
        raise ZsarError(f"{folder}: holds a {header.get('family')} model, not a {family} model")
    with parsing(folder, "holds a damaged model"):
        yield header, arrays


def to_arrays(prefix: str, state: Mapping[str, "Tensor"]) -> Arrays:
    return {f"{prefix}.{name}": tensor.detach().cpu().contiguous().numpy() for name, tensor in state.items()}


def to_state(prefix: str, arrays: Arrays) -> dict[str, "Tensor"]:
    import torch

    start = f"{prefix}."
    return {name.removeprefix(start): torch.tensor(a) for name, a in arrays.items() if name.startswith(start)}
