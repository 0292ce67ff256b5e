"""Labels from folders: CLASS/file, or PART/CLASS/file."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from video.paths import is_clutter
from zsar_base.errors import ZsarError
from zsar_base.parts import Part, split_off_part


class Filed(NamedTuple):
    """`inner` is the file's path within the root."""

    file: str
    inner: Path
    label: str
    part: Part | None


def by_class(root: str, files: Iterable[str]) -> list[Filed]:
    """Those of the files under `root` that are in a class's folder."""
    inner_of = {file: Path(file).relative_to(root) for file in files}
    inner_of = {
        file: inner
        for file, inner in inner_of.items()
        if inner.parent.name and not any(map(is_clutter, inner.parent.parts))
    }
    part_of = _part_folders(root, list(inner_of.values()))
    filed = [
        Filed(file, inner, inner.parts[bool(part_of)], part_of.get(inner.parts[0]))
        for file, inner in inner_of.items()
        if not part_of or len(inner.parts) > 2
    ]
    if part_of and not filed:
        raise ZsarError(f"{root}: its sub-folders are parts, not classes, and they hold no folders of classes")
    if left_out := len(inner_of) - len(filed):
        logging.getLogger("zsar").warning("%s: %d videos are in no class's folder, and are left out.", root, left_out)
    return filed


def _part_folders(root: str, inner_paths: list[Path]) -> dict[str, Part]:
    """The top folders by the part that each is; empty if they are classes."""
    tops = {inner.parts[0]: split_off_part(inner.parts[0]) for inner in inner_paths}
    has_classes = {inner.parts[0] for inner in inner_paths if len(inner.parts) > 2}
    # `k400_train` is a part beside `k400_val`, but `weight training` is a class.
    siblings = Counter(words for part, words in set(tops.values()) if part)
    parts = {
        name: part
        for name, (part, words) in tops.items()
        if part and (siblings[words] > 1 or (not words and name in has_classes))
    }
    if parts and (others := sorted(tops.keys() - parts.keys())):
        raise ZsarError(
            f"{root}: its sub-folders are parts, not classes, but {others[0]!r} is no part; "
            f"move it out, or give one part, such as {Path(root, min(parts))}"
        )
    return parts
