"""Finding the videos and images under the paths that a user gives."""

import logging
import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from video.errors import Unreadable
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif"}
    | {".h264", ".h265", ".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod"}
    | {".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts"}
    | {".360", ".insv", ".vob", ".webm", ".wmv", ".y4m"}
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES

# Recycle bins, snapshots and thumbnails. A NAS marks its own folders with a sign, but so may a user: `#dance`.
_SYSTEM_FOLDER = re.compile(
    r"[#@$~_].*(recycle|snapsh|trash|thumb|eadir|sharebin|macosx|gmt-\d|windows\.~).*|[#@~]tmp"
    r"|recycle[rd]|recycle bin|trashbox|network trash folder|temporary items|system volume information"
    r"|lost\+found|found\.\d{3}",
    re.IGNORECASE,
)
_FLOW = re.compile(r"(?<![a-z])(optical)?flow[xyuv]?(?![a-z])|^[xyuv][_-]?#")
_FILES_SNIFFED_PER_SUFFIX = 3

log = logging.getLogger("zsar")


def is_clutter(name: str, *, is_folder: bool = True) -> bool:
    """Hidden files, and the folders that operating systems, archivers and file servers keep beside a user's own."""
    return name.startswith(".") or (is_folder and _SYSTEM_FOLDER.fullmatch(name) is not None)


def is_video(source: object) -> bool:
    """Whether it is the name of a video file."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def find_videos(paths: Iterable[PathLike], *, frame_folders: bool = False) -> list[str]:
    """Each file as given, and each folder's videos and images as the folder joined with the inner path."""
    found: list[str] = []
    for path in (os.fspath(given) for given in paths):
        inside = walk(path, frame_folders=frame_folders) if Path(path).is_dir() else [path]
        if not inside:
            raise ZsarError(f"{path}: holds no videos or images")
        found += inside
    return found


def walk(folder: str, *, frame_folders: bool = False) -> list[str]:
    """A folder's videos and images, in name order. Media with a suffix that we do not know are mentioned.

    With `frame_folders`, a folder of images stands for them all, as one video.
    """
    others: dict[str, list[str]] = defaultdict(list)
    found = list(_walk(folder, frame_folders, frozenset(), others))
    passed_over = {suffix: files for suffix, files in others.items() if _may_be_media(files)}
    if passed_over:
        log.warning(
            "Passed over %d media files for their suffix (%s), such as %s. Name such a file to have it read.",
            sum(map(len, passed_over.values())),
            ", ".join(suffix or "none" for suffix in passed_over),
            next(iter(passed_over.values()))[0],
        )
    return found


def _walk(folder: str, frame_folders: bool, ancestors: frozenset[Path], others: dict[str, list[str]]) -> Iterator[str]:
    """Follows symbolic links, except back into a folder that contains them. Other files go into `others`, by suffix."""
    real = Path(folder).resolve()
    if real in ancestors:
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    has_frames = False
    for entry in entries:
        suffix = os.path.splitext(entry.name)[1].lower()  # noqa: PTH122 (Path would be most of a large folder's time)
        is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112 (links may loop)
        if is_clutter(entry.name, is_folder=is_folder):
            continue
        if is_folder:
            try:
                yield from _walk(entry.path, frame_folders, ancestors | {real}, others)
            except PermissionError:
                yield entry.path  # reading it reports the cause, and the rest of the batch goes on
        elif frame_folders and suffix in IMAGE_SUFFIXES:
            has_frames = True
        elif suffix in MEDIA_SUFFIXES:
            yield entry.path
        else:
            others[suffix].append(entry.path)
    if has_frames:
        yield folder


def _may_be_media(files: list[str]) -> bool:
    """For files of one suffix: by what the suffix is known to mean, or else by how a few of them begin."""
    import puremagic

    kinds = [mimetypes.guess_type(files[0])[0]]
    for file in filter(os.path.isfile, files[:_FILES_SNIFFED_PER_SUFFIX]):
        with suppress(OSError, ValueError, puremagic.PureError):
            kinds.append(puremagic.from_file(file, mime=True))
    return next(filter(None, kinds), "").startswith(("video/", "image/"))


def frame_files(folder: Path) -> list[Path]:
    """A folder's frames, with frame2 before frame10. Optical flow beside them, or a stray cover, is left out."""
    series = defaultdict(list)
    for file in folder.iterdir():
        if file.suffix.lower() in IMAGE_SUFFIXES and not is_clutter(file.name, is_folder=False):
            series[re.sub(r"\d+", "#", file.name.lower())].append(file)
    pictures = {pattern: files for pattern, files in series.items() if not _FLOW.search(pattern)} or series
    frames = [file for files in pictures.values() for file in files]
    # Names that are hashes or free text form no large series, and then every picture is a frame.
    large = sorted(files for files in pictures.values() if len(files) > max(len(frames) / 5, 1))
    if len(large) > 1:
        examples = " and ".join(min(files).name for files in large[:2])
        raise Unreadable(f"holds {len(large)} series of pictures, such as {examples}; give each video its own folder")
    if large and len(large[0]) > len(frames) / 2:
        frames = large[0]
    return sorted(frames, key=lambda file: numeric_order(file.name))


def numeric_order(name: str) -> str:
    """A sort key under which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def without_media_suffix(name: str) -> str:
    """`a.mp4`, its still `a.jpg` or `a.mp4.jpg`, and its matrix `a.npz` all become `a`."""
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 (Path would tidy the name)
    return without_media_suffix(stem) if suffix.lower() in MEDIA_SUFFIXES or suffix == ".npz" else name
