"""Finding the videos and images under the paths that a user gives."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from zsar_base.errors import ZsarError
from zsar_base.files import PathLike

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif"}
    | {".h264", ".h265", ".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod"}
    | {".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts"}
    | {".vob", ".webm", ".wmv", ".y4m"}
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems and archivers leave beside a user's own."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def find_videos(paths: Iterable[PathLike], *, frame_folders: bool = False) -> list[str]:
    """Each file as given, and each folder's videos and images as the folder joined with the inner path."""
    found: list[str] = []
    for path in (os.fspath(given) for given in paths):
        inside = list(walk(path, frame_folders=frame_folders)) if Path(path).is_dir() else [path]
        if not inside:
            raise ZsarError(f"{path}: holds no videos or images")
        found += inside
    return found


def walk(folder: str, *, frame_folders: bool = False, ancestors: frozenset[Path] = frozenset()) -> Iterator[str]:
    """In name order. Symbolic links are followed, except back into a folder that contains them.

    With `frame_folders`, a folder of images stands for them all, as one video.
    """
    real = Path(folder).resolve()
    if real in ancestors:
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not is_clutter(entry.name)), key=lambda e: e.name)
    has_frames = False
    for entry in entries:
        suffix = entry.name[entry.name.rfind(".") :].lower()  # Path would be most of a large folder's time
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 (it survives a knot of links)
            try:
                yield from walk(entry.path, frame_folders=frame_folders, ancestors=ancestors | {real})
            except PermissionError:
                yield entry.path  # reading it reports the cause, and the rest of the batch goes on
        elif frame_folders and suffix in IMAGE_SUFFIXES:
            has_frames = True
        elif suffix in VIDEO_SUFFIXES or suffix in IMAGE_SUFFIXES:
            yield entry.path
    if has_frames:
        yield folder


def frame_files(folder: Path) -> list[Path]:
    """A folder's images, with frame2 before frame10."""
    files = (file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and not is_clutter(file.name))
    return sorted(files, key=lambda file: numeric_order(file.name))


def numeric_order(name: str) -> str:
    """A sort key under which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
