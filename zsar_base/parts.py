"""The names that people give to the training, validation and test parts of a data set."""

import re
from collections.abc import Collection
from typing import Literal

from zsar_base.words import plain_words

Part = Literal["train", "val", "test"]

_PART_OF: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "test": "test",
    "testing": "test",
}
_PART_OF |= dict.fromkeys(("val", "valid", "validate", "validation", "dev", "eval"), "val")
_FILLERS = {"video", "videos", "clips", "frames", "rawframes", "images", "data", "set", "split", "list", "px"}


def part_named(name: str) -> Part | None:
    """For `train`, `Validation`, `videos_val` or `test_set_01`, but not for `weight training`."""
    part, other_words = split_off_part(name)
    return None if other_words else part


def split_off_part(name: str) -> tuple[Part | None, tuple[str, ...]]:
    """The part that a name mentions, and its other words, such as a data set's name."""
    words = [word for word in re.findall(r"[^\W\d]+", plain_words(name)) if word not in _FILLERS]
    stems = [re.sub("(?<=.)(set|list)$", "", word) for word in words]
    parts = [_PART_OF[stem] for stem in stems if stem in _PART_OF]
    return parts[0] if parts else None, tuple(stem for stem in stems if stem not in _PART_OF)


def tested_part(parts: Collection[Part | None]) -> Part:
    return "test" if "test" in parts else "val"
