"""What is kept under `$ZSAR_HOME`, and clearing it."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from zsar.results import Results
from zsar_base.cache import FILE_NAME, clear_cache
from zsar_base.errors import check_choice
from zsar_base.files import home

# Only what zsar itself writes is matched, in case the home is a folder that holds other things too.
_HEX = "[0-9a-f]" * 16
_PARTS = {
    "features": ("frame and text vectors", [f"{FILE_NAME}*"]),
    "libraries": ("indexes of searched folders", [f"libraries/{_HEX}"]),
    "models": ("networks compiled for this CPU", [f"models/{_HEX}-*.onnx", f"models/{_HEX}.path", "models/.*.draft*"]),
    "word-vectors": ("locally trained skip-gram vectors", [f"word-vectors/{_HEX}.npz", "word-vectors/.*.draft"]),
    "conceptnet": ("imported dumps and API answers", ["conceptnet.sqlite*", "conceptnet-*.download*"]),
}


@dataclass(frozen=True)
class Stored:
    part: str
    megabytes: float
    holds: str


def stored() -> Results[Stored]:
    def megabytes(part: str) -> float:
        files = (file for path in _paths(part) for file in (path.rglob("*") if path.is_dir() else [path]))
        return sum(file.stat().st_size for file in files) / 1e6

    return Results(Stored(part, megabytes(part), holds) for part, (holds, _) in _PARTS.items())


def clear_stored(parts: Collection[str] = ()) -> None:
    """By default, all that zsar can compute again by itself: everything but ConceptNet."""
    for part in parts:
        check_choice("part", part, tuple(_PARTS))
    for part in parts or _PARTS.keys() - {"conceptnet"}:
        if part == "features":
            clear_cache()
            continue
        for path in _paths(part):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _paths(part: str) -> Iterator[Path]:
    return (path for pattern in _PARTS[part][1] for path in home().glob(pattern))
