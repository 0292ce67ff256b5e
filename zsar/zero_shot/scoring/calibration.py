"""The constants that were fitted for one image-text model. They are stored under the digest of its weights."""

from dataclasses import dataclass
from pathlib import Path

from zsar_base.files import read_json

_FOLDER = Path(__file__).with_name("calibrations")


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # from a cosine to a logit
    link_sharpness: float  # from a label's support in the graph to a logit
    graph_share: float  # the graph's part of the method `fused`

    # A label applies if its logit beats a baseline: this offset, plus a weight times each of three logits.
    baseline_offset: float
    any_action_weight: float
    usual_object_weight: float
    best_object_weight: float
    # The log odds of that are this slope times its lead, less a cost times the log of the number of labels.
    match_slope: float
    label_count_cost: float


def calibration_of(digest: str) -> Calibration:
    """A model that has none of its own borrows the default model's."""
    own = _FOLDER / f"{digest}.json"
    return Calibration(**read_json(own if own.exists() else next(_FOLDER.glob("*.json"))))
