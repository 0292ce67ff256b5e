"""Where state lives, and how files are read and written."""

import hashlib
import json
import os
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import webencodings
import xxhash

from zsar_base.errors import ZsarError, first_line

PathLike = str | os.PathLike[str]

_FOLDER_MARK = ".zsar-folder"


def home() -> Path:
    """The folder of all stored state."""
    folder = Path(os.environ.get("ZSAR_HOME") or platformdirs.user_cache_dir("zsar")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """A file that cannot be read is a `ZsarError`."""
    try:
        yield Path(path)
    except OSError as error:
        raise ZsarError(f"{path}: {first_line(error)}") from error


def read_text(path: PathLike) -> str:
    """UTF-8, or whatever a byte-order mark says. Every line ends in a line feed."""
    try:
        with reading(path) as file:
            text, _ = webencodings.decode(file.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ZsarError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ZsarError(f"{path}: is not valid JSON: {first_line(error)}") from error


def one_or_many(given: Any, *single: type) -> Iterable[Any]:
    """A path, or a value of one of the `single` types, stands for a list of just itself."""
    return [given] if isinstance(given, (str, os.PathLike, *single)) else given


def sha256_of(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: PathLike) -> str:
    """Detects damage to a cached file, and is quick enough to check at every use."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def fingerprint(path: PathLike) -> str:
    """Changes whenever the file does, without reading it. Copying tools restore mtime, but not ctime."""
    real = Path(path).resolve()
    status = real.stat()
    return f"{real}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"


def is_settled(path: PathLike) -> bool:
    """Whether a further change would show in its `fingerprint`. Some file systems keep times to two seconds."""
    return abs(time.time() - Path(path).stat().st_ctime) > 2


def writable(path: PathLike) -> Path:
    """Where a file named `path` would go. Call before long work, so that a path that cannot be used fails at once."""
    if Path(path).exists() and not Path(path).is_file():
        raise ZsarError(f"{path}: is a folder or a device, but a file is to be written there")
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` only once whole."""
    target = writable(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        move_into_place(draft, target)
    except OSError as error:
        raise ZsarError(f"{path}: cannot write: {first_line(error)}") from error
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, target: Path) -> None:
    """Rename a finished file, so that even after a power cut `target` is either the old file or all of the new."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(target)
    with suppress(OSError):  # Windows, and some network file systems, cannot flush a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def why_unwritable(folder: Path) -> str | None:
    """The system's reason for refusing a write there. SQLite reports most such refusals only as an I/O error."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(1 << 17))
    except OSError as error:
        return first_line(error)
    return None


def claim_folder(path: PathLike, purpose: str) -> Path:
    """Make an output folder, or reuse an empty one or one made earlier for the same purpose."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    mark = folder / f"{_FOLDER_MARK}-{purpose}"
    if not mark.exists() and any(folder.iterdir()):
        raise ZsarError(f"{path}: is not empty and is not a zsar {purpose} folder; choose another")
    mark.touch()
    return folder


def distinct_paths(paths: Sequence[Path], suffix: str) -> list[Path]:
    """An output for each input: `a/clip.avi` becomes `a/clip.npz`, or `a/clip.avi.npz` if another has that stem."""
    stems = Counter(str(path.with_suffix("")).lower() for path in paths)
    uses = Counter[str]()
    outputs = []
    for path in paths:
        name = path.stem if stems[str(path.with_suffix("")).lower()] == 1 else path.name
        key = str(path.with_name(name)).lower()
        uses[key] += 1
        outputs.append(path.with_name(f"{name}~{uses[key]}{suffix}" if uses[key] > 1 else name + suffix))
    return outputs
