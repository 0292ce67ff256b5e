"""The three kinds of evidence that a label links to. A node's name tells its kind: "bow", "archery (action)"."""

import re
import typing
from typing import Literal

EvidenceKind = Literal["object", "action", "movement"]
KINDS: tuple[EvidenceKind, ...] = typing.get_args(EvidenceKind)
MOTION_KINDS: tuple[EvidenceKind, ...] = ("movement", "action")

_MARKED = re.compile(r"(.+) \((action|movement)\)")


def node_name(name: str, kind: EvidenceKind) -> str:
    return name if kind == "object" else f"{name} ({kind})"


def name_and_kind(node: str) -> tuple[str, EvidenceKind]:
    match = _MARKED.fullmatch(node)
    return (match[1], typing.cast(EvidenceKind, match[2])) if match else (node, "object")
