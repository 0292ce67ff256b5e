"""How a report names videos, verdicts and methods."""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.output import DOUBTFUL

if TYPE_CHECKING:
    from zsar.zero_shot.answers import Classification

_LIKELY = 0.5
NONE_OF_THEM = "probably none of these labels"

_METHODS = {
    "name": "The frames against each label's own text, with no graph.",
    "objects": "What was seen, carried along the graph's links, with no training.",
    "tsgcn": "The graph network, trained on the seen classes.",
    "fused": "The names and the graph together. This is what classify uses.",
    "own": "Your own scores.",
    "chance": "What a random guess is expected to score.",
    "tsgcn-no-graph": "tsgcn with nothing passed between the graph's nodes.",
}
_TAKEN_AWAY = {
    "no-graph": "without any links to evidence",
    "no-objects": "without the links to objects",
    "no-actions": "without the links to known actions",
    "no-movements": "without the links to movements",
    "shuffled": "on a graph that was rewired at random",
    "no-attention": "without self-attention over the segments",
    "no-conceptnet": "on a graph built from text similarity alone",
}


def short_names(videos: Iterable[str]) -> dict[str, str]:
    """Each path without the folders that all share, so that files of one name can be told apart."""
    parts = {video: Path(os.path.abspath(video)).parts for video in videos}  # noqa: PTH100 (links keep their names)
    levels = zip(*(own[:-1] for own in parts.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {video: Path(*own[shared:]).as_posix() for video, own in parts.items()}


def verdict(result: "Classification") -> str:
    best = result.predictions[0]
    if result.match is not None and result.match < DOUBTFUL:
        return NONE_OF_THEM
    return f"possibly {best.label}" if best.applies is not None and best.applies < _LIKELY else best.label


def is_control(method: str) -> bool:
    return method == "chance" or "-" in method


def explained(method: str) -> str:
    base, _, change = method.partition("-")
    return _METHODS.get(method) or f"{base} {_TAKEN_AWAY[change]}."
