"""Training TS-GCN on observations, and choosing for how long."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn.functional import cross_entropy

from kg.graph import Graph
from kg.labels import Label
from zsar.core import checkpoint
from zsar.core.schedule import Schedule
from zsar.core.training import fit
from zsar.presets import Preset
from zsar.zero_shot.scoring.motion.links import SENSES, MotionLinks, Trust
from zsar.zero_shot.scoring.motion.postures import scores_by_order
from zsar.zero_shot.scoring.observations import Observations
from zsar.zero_shot.scoring.scorer import Scorer
from zsar.zero_shot.tsgcn.exemplars import Exemplars
from zsar.zero_shot.tsgcn.model import Model, graph_inputs, new_network
from zsar_base.devices import computing
from zsar_base.maths import log_sum_exp, unit

_STARTING_LOGIT_STD = 2.0
_TRUST_SPREAD = 0.08
_EPOCH_FACTORS = (0.25, 0.5, 1, 2)
_FEWEST_CLASSES_TO_CHOOSE = 4


@computing()
def train_model(
    graph: Graph,
    observations: Observations,
    actions: np.ndarray,
    preset: Preset,
    *,
    motion: np.ndarray | None = None,
    text_scorers: Sequence[Scorer] = (),
    seed: int = 0,
    propagate: bool = True,
    attend: bool = True,
    folder: Path | None = None,
) -> Model:
    """Learn from videos and their action nodes. The softmax is over these actions alone.

    The network reads the object scores, and the model then learns how far to trust it beside the `motion` nodes' scores
    [B, O]. For `fused`, it also learns how its classes look to the first of `text_scorers`.
    With a `folder`, an interrupted run resumes from the state that it left there.
    """
    seen, targets = np.unique(actions, return_inverse=True)
    inputs = graph_inputs(graph, preset, propagate=propagate, scored=seen)
    network = new_network(graph, preset, seed)
    scores = torch.from_numpy(observations.scores)
    device = inputs.vectors.device
    # γ starts at 0, so frozen attention does nothing. On stills it could only memorise the seen classes, and
    # only the paper's form is trained there all the same.
    network.attention.requires_grad_(attend and (scores.shape[1] > 1 or preset.attention_rank is None))

    def logits(indices: torch.Tensor) -> torch.Tensor:
        return network(scores[indices].to(device), inputs)

    def loss(indices: torch.Tensor) -> torch.Tensor:
        return cross_entropy(logits(indices), torch.from_numpy(targets)[indices].to(device))

    if preset.twin_start:
        with torch.no_grad():
            spread = logits(torch.linspace(0, len(scores) - 1, 2 * preset.batch_size).long()).std(dim=1).mean()
            network.gain *= _STARTING_LOGIT_STD / spread if spread > 0 else 1
    rates = preset.learning_rate, preset.weight_decay
    schedule = Schedule(
        "adam", *rates, preset.batch_size, preset.epochs, cosine=preset.cosine_decay, bfloat16=preset.bfloat16
    )
    state_file = folder and checkpoint.progress_file(
        folder, checkpoint.run_identity(graph.digest, scores.numpy(), actions, preset, seed)
    )
    losses = fit(network, loss, len(scores), schedule, seed=seed, state_file=state_file, description="Training TS-GCN")
    model = Model(network, graph, preset, {}, [graph.actions[action] for action in seen], losses)
    if motion is not None and motion.any():
        links = MotionLinks(graph, seen.tolist())
        by_order = scores_by_order(graph, text_scorers, observations)
        ratios = [links.log_ratios(sense, by_order if sense == "order" else motion) for sense in SENSES]
        of_objects = model.on(graph, propagate=propagate).logits(observations.scores)[:, seen]
        model.trust = _fitted_trust([of_objects, *ratios], targets)
    if text_scorers and (space := text_scorers[0].text_space):
        frames = observations.mean_feature(text_scorers[0].name)
        names = space.label_vectors([Label(name).phrase for name in model.seen])
        model.exemplars = Exemplars.fitted(frames, targets, space.name_logits(frames, names))
        model.class_means = unit(np.stack([frames[targets == target].mean(axis=0) for target in range(len(seen))]))
    return model


def _fitted_trust(sources: Sequence[np.ndarray], targets: np.ndarray) -> Trust:
    """The factors on these logits [B, classes] with the least cross-entropy. With few videos, near the usual ones."""
    stacked, usual = np.stack(sources, axis=-1).astype(np.float64), np.array(Trust())

    def loss(factors: np.ndarray) -> float:
        logits = stacked @ factors
        surprise = (log_sum_exp(logits) - logits[np.arange(len(targets)), targets]).sum()
        return float(surprise + np.square((factors - usual) / _TRUST_SPREAD).sum() / 2)

    return Trust(*minimize(loss, usual, bounds=[(0, None)] * len(usual)).x.round(4).tolist())


def choose_epochs(graph: Graph, observations: Observations, actions: np.ndarray, preset: Preset, seed: int) -> int:
    """Treat a third of the seen classes as unseen, and find the length of training that gives them the lowest loss.

    The learning rate's schedule stretches with the length, so each length is trained from the start.
    """
    classes = np.random.default_rng(seed).permutation(np.unique(actions))
    if len(classes) < _FEWEST_CLASSES_TO_CHOOSE:
        logging.getLogger("zsar").warning(
            "There are too few seen classes to choose the epochs on, so the preset's stay."
        )
        return preset.epochs
    held = np.sort(classes[: max(len(classes) // 3, 2)])
    is_held = np.isin(actions, held)

    def held_out_loss(epochs: int) -> float:
        trial_preset = dataclasses.replace(preset, epochs=epochs)
        model = train_model(graph, observations[~is_held], actions[~is_held], trial_preset, seed=seed)
        logits = torch.from_numpy(model.on(graph).logits(observations.scores[is_held])[:, held])
        return float(cross_entropy(logits, torch.from_numpy(np.searchsorted(held, actions[is_held]))))

    return min(sorted({max(round(factor * preset.epochs), 1) for factor in _EPOCH_FACTORS}), key=held_out_loss)
