"""Some labels score well on nearly any video. A model's training classes show which, and those are held back.

    hubness[i] = log mean over the training classes c ≠ i of exp(q_i(c) - the mean of q_j(c) over training classes j)

q_i(c) is the model's logit for label i, on class c's mean frame.
"""

import numpy as np

from zsar.zero_shot.scoring.graph_model import GraphModel
from zsar.zero_shot.scoring.observations import Panel
from zsar_base.maths import log_sum_exp

_SHARE = 0.55
_FEWEST_CLASSES = 3


def handicaps(model: GraphModel, panel: Panel) -> np.ndarray:
    """What to take from the model's logit for each of the graph's labels."""
    means, seen = model.class_means, list(model.seen_actions)
    if means is None or len(seen) < _FEWEST_CLASSES or len(panel.scorers) > 1:
        return np.zeros(len(panel.graph.actions))
    logits = model.logits(panel.from_features([means]).by_segment().scores).astype(np.float64)
    logits -= logits[:, seen].mean(axis=1, keepdims=True)
    logits[np.arange(len(seen)), seen] = -np.inf
    return _SHARE * (log_sum_exp(logits.T) - np.log(np.isfinite(logits).sum(axis=0)))
