"""What is kept under `$ZSAR_HOME`, and clearing it."""

import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from zsar.results import Results
from zsar_base.cache import FILE_NAME, Cache
from zsar_base.errors import check_choice
from zsar_base.files import home
from zsar_base.locks import locked

# Only what zsar itself writes is matched, in case the home is a folder that holds other things too.
_HEX = "[0-9a-f]" * 16
_PARTS = {
    "features": ("frame and text vectors, and poses", [f"{FILE_NAME}*"]),
    "libraries": ("indexes of searched folders", [f"libraries/{_HEX}"]),
    "models": (
        "networks compiled for this CPU, and the pose model",
        [
            f"models/{_HEX}-*.onnx",
            f"models/{_HEX}.path",
            f"models/{_HEX}-*.checksum",
            f"models/{_HEX}-pose.tflite",
            f"models/{_HEX}-pose.download*",
            "models/.*.draft*",
        ],
    ),
    "word-vectors": (
        "skip-gram vectors that were trained before 0.4.0",
        [f"word-vectors/{_HEX}.npz", "word-vectors/.*.draft"],
    ),
    "evaluations": ("finished splits of interrupted evaluations", [f"evaluations/{_HEX}.npz", "evaluations/.*.draft"]),
    "conceptnet": ("imported dumps and API answers", ["conceptnet.sqlite*", "conceptnet-*.download*"]),
}
_ABANDONED_DRAFT_SECONDS = 600


@dataclass(frozen=True)
class Stored:
    part: str
    megabytes: float
    holds: str


def stored() -> Results[Stored]:
    """List what is kept under `ZSAR_HOME`.

    Returns:
        Each `part`, with its size in `megabytes` and what it `holds`.

    Example:
        >>> [each.part for each in zsar.stored()]
        ['features', 'libraries', 'models', 'word-vectors', 'evaluations', 'conceptnet']
    """

    def megabytes(part: str) -> float:
        total = 0
        for path in _paths(part):
            with suppress(FileNotFoundError):  # another command has just replaced it
                total += sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))
        return total / 1e6

    return Results(Stored(part, megabytes(part), holds) for part, (holds, _) in _PARTS.items())


def clear_stored(parts: Collection[str] = ()) -> None:
    """Delete what is kept under `ZSAR_HOME`.

    Args:
        parts: As `stored` names them. By default all that zsar can compute again: everything but ConceptNet.

    Example:
        >>> zsar.clear_stored(["libraries"])
    """
    for part in parts:
        check_choice("part", part, tuple(_PARTS))
    for part in parts or _PARTS.keys() - {"conceptnet"}:
        if part == "features":
            with closing(Cache(home() / FILE_NAME)) as cache:
                cache.clear()
            continue
        for path in _paths(part):
            with suppress(FileNotFoundError):
                _delete(path)


def _delete(path: Path) -> None:
    """Without pulling it from under a running command."""
    if path.is_dir():
        with locked(path, "indexing a folder"):
            shutil.rmtree(path)
    elif path.suffix in (".onnx", ".checksum"):
        with locked(path.with_name(path.name.removesuffix(".checksum")), "compiling a network"):
            path.unlink()
    elif ".draft" not in path.name or time.time() - path.stat().st_mtime > _ABANDONED_DRAFT_SECONDS:
        path.unlink()


def _paths(part: str) -> Iterator[Path]:
    return (path for pattern in _PARTS[part][1] for path in home().glob(pattern))
