"""The known actions and the movements, with their text vectors, which `make motion-names` writes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kg.kinds import EvidenceKind, node_name
from kg.vocabulary import Vocabulary
from video.people.movements import movements
from zsar_base.archive import Format

_FORMAT = Format("motion names", 1)
_PATH = Path(__file__).with_name("names.npz")


@dataclass(frozen=True, eq=False)
class MotionNames:
    """`action_vectors` are X-CLIP's, for the `actions`. `label_vectors` are the default scorer's, by phrase."""

    actions: list[str]
    action_vectors: np.ndarray
    activities: list[str]  # further names for `describe`
    label_vectors: dict[str, np.ndarray]


@cache
def motion_names() -> MotionNames:
    header, arrays = _FORMAT.read(_PATH)
    label_vectors = dict(zip(header["phrases"], arrays["label_vectors"].astype(np.float32), strict=True))
    return MotionNames(
        header["actions"], arrays["action_vectors"].astype(np.float32), header["activities"], label_vectors
    )


def write_motion_names(names: MotionNames) -> None:
    header = {"actions": names.actions, "activities": names.activities, "phrases": list(names.label_vectors)}
    arrays = {"action_vectors": names.action_vectors, "label_vectors": np.stack(list(names.label_vectors.values()))}
    _FORMAT.write(_PATH, header, {name: array.astype(np.float16) for name, array in arrays.items()})


@cache
def motion_vocabulary(kind: EvidenceKind) -> Vocabulary:
    if kind == "action":
        synonyms: dict[str, list[str]] = {name: [] for name in motion_names().actions}
    else:
        synonyms = {name: movement.other_names for name, movement in movements().items()}
    names = [node_name(name, kind) for name in synonyms]
    return Vocabulary(names, list(synonyms.values()), [""] * len(names), is_open=False, kind=kind)
