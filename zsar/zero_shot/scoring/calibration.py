"""The constants that were fitted for one scorer. They are stored under the digest of its weights."""

import dataclasses
import hashlib
import json
import logging
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from video.encoders.base import Encoder
from zsar_base.errors import ZsarError, parsing
from zsar_base.files import home, read_json, replacing

# Numbers by name that bear on whether a label applies. They broadcast together, and are NaN where a frame is empty.
Cues = Mapping[str, np.ndarray]

# A label is taken to be true of this share of videos, before one is looked at.
PRIOR = 0.15

_SHIPPED = Path(__file__).with_name("fitted")
_VERSION = 1
_DEFAULT_MODEL = "6385354766e5e16d"
_LARGEST_LOG_ODDS = 30


@dataclass(frozen=True)
class RankingConstants:
    """Of an image-text model."""

    sharpness: float  # from a cosine to a logit
    link_sharpness: float  # from a label's support in the graph to a logit
    graph_share: float  # the graph's part of the method `fused`


@dataclass(frozen=True)
class Calibration:
    """The log odds that a label applies to a frame are `offset` + Σ weight × cue."""

    offset: float
    weights: dict[str, float]

    def odds(self, cues: Cues) -> np.ndarray:
        """0 for an empty frame."""
        log_odds = sum((weight * cues[name] for name, weight in self.weights.items()), np.float64(self.offset))
        return np.nan_to_num(np.exp(np.minimum(log_odds, _LARGEST_LOG_ODDS)))

    def save(self, scorer: Encoder) -> Path:
        (path := _own_folder() / _file_name(scorer)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps({"version": _VERSION, **dataclasses.asdict(self)}, indent=2) + "\n")
        return path


def ranking_constants(digest: str) -> RankingConstants:
    """A model that has none of its own borrows the default model's."""
    own = _SHIPPED / f"{digest}.ranking.json"
    return RankingConstants(**read_json(own if own.exists() else _SHIPPED / f"{_DEFAULT_MODEL}.ranking.json"))


def calibration_of(scorer: Encoder, *, has_text: bool) -> Calibration | None:
    """What `zsar calibrate` fitted for these weights, or else what is shipped for them."""
    for folder in (_own_folder(), _SHIPPED):
        if (path := folder / _file_name(scorer)).exists():
            return _read(path, rough_calibration(has_text=has_text))
    return None


def rough_calibration(*, has_text: bool) -> Calibration:
    """Good enough to draw a timeline or to answer yes or no with any scorer, but never shown as a probability."""
    if has_text:
        return _read(_SHIPPED / f"{_DEFAULT_MODEL}.applies.json")
    return Calibration(offset=3.0, weights={"support": 1.0})


def note_uncalibrated(scorer_name: str) -> None:
    message = "%s has no calibration, so no probability that a label applies is shown; `zsar calibrate` fits one."
    logging.getLogger("zsar").warning(message, scorer_name)


def _read(path: Path, with_cues_of: Calibration | None = None) -> Calibration:
    stored = read_json(path)
    with parsing(path, "is a damaged calibration"):
        if stored["version"] != _VERSION:
            raise ZsarError(f"{path}: has calibration format {stored['version']}, and this zsar reads {_VERSION}")
        found = Calibration(float(stored["offset"]), {name: float(value) for name, value in stored["weights"].items()})
        if not all(map(math.isfinite, [found.offset, *found.weights.values()])):
            raise ValueError("its numbers are not finite")
        if with_cues_of and not (found.weights and found.weights.keys() <= with_cues_of.weights.keys()):
            raise ValueError("its cues are not this scorer's")
        return found


def _own_folder() -> Path:
    return home() / "calibrations"


def _file_name(scorer: Encoder) -> str:
    # A hash of the weights identifies them under any name. A user's own digest may be any text.
    is_hash = re.fullmatch("[0-9a-f]{16}", scorer.digest)
    key = scorer.digest if is_hash else hashlib.sha256(f"{scorer.name}|{scorer.digest}".encode()).hexdigest()[:16]
    return f"{key}.applies.json"
