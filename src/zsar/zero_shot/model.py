"""A trained TS-GCN with the graph and the settings that it was trained with."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

from kg.graph import Graph
from zsar.core import checkpoint
from zsar.core.training import Schedule, fit, run_identity, seeded, torch_device
from zsar.presets import Preset, preset_from_json
from zsar.zero_shot.tsgcn import TSGCN, GraphInputs
from zsar_base.files import PathLike
from zsar_base.maths import unit

FAMILY = "tsgcn"

# With a twin start, a constant entry this large beside each unit vector makes w_i · Z_o begin nearly
# proportional to the object's score.
_COMMON_ENTRY = 3.0
_STARTING_LOGIT_STD = 2.0


def graph_inputs(graph: Graph, preset: Preset, *, propagate: bool = True) -> GraphInputs:
    """Without `propagate`, P = I, and only the action-object links M are left of the graph."""
    vectors = unit(graph.vectors)
    if preset.twin_start:
        vectors = np.pad(vectors, ((0, 0), (0, 1)), constant_values=_COMMON_ENTRY)
    adjacency = graph.adjacency()
    links = adjacency[: len(graph.actions), len(graph.actions) :]
    pooling = links if preset.weighted_pooling else links.sign()
    adjacency = adjacency if propagate else sparse.csr_array(adjacency.shape)
    inputs = GraphInputs(torch.tensor(vectors, dtype=torch.float32), adjacency, pooling)
    return inputs.to(torch_device(preset.device))


class Scoring:
    """A network bound to one graph, for inference."""

    def __init__(self, network: TSGCN, inputs: GraphInputs, batch_size: int) -> None:
        self._network, self._inputs, self._batch_size = network, inputs, batch_size
        with torch.inference_mode():
            self._classifiers = network.classifiers(inputs)

    @torch.inference_mode()
    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Object scores [B, T, O] to q [B, C]."""
        batches = torch.from_numpy(scores).split(self._batch_size)
        device = self._classifiers.device
        return torch.cat([self._network(b.to(device), self._inputs, self._classifiers) for b in batches]).cpu().numpy()

    @torch.inference_mode()
    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term M[i, o] w_i · Z_o in each action's q: [len(actions), O]."""
        video = torch.from_numpy(scores[None]).to(self._classifiers.device)
        products = self._classifiers[list(actions)] @ next(self._network.instances(video, self._inputs))[:, 0].T
        return products.cpu().numpy() * self._inputs.pooling[list(actions)].toarray()


@dataclass(eq=False)
class Model:
    """`scorer` names what made the object scores that it learnt from, and `seen` the classes."""

    network: TSGCN = field(repr=False)
    graph: Graph = field(repr=False)
    preset: Preset
    scorer: dict[str, str]
    seen: list[str]
    losses: list[float]

    def on(self, graph: Graph, *, propagate: bool = True) -> Scoring:
        """`graph` is the model's own, or an extension of it."""
        return Scoring(self.network, graph_inputs(graph, self.preset, propagate=propagate), self.preset.batch_size)

    def save(self, folder: PathLike) -> None:
        graph_header, graph_arrays = self.graph.to_archive()
        header = {
            "preset": dataclasses.asdict(self.preset),
            "scorer": self.scorer,
            "seen": self.seen,
            "losses": self.losses,
            "graph": graph_header,
        }
        checkpoint.save(
            folder, FAMILY, header, graph_arrays | checkpoint.to_arrays("weights", self.network.state_dict())
        )

    @classmethod
    def load(cls, folder: PathLike) -> "Model":
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            graph = Graph.from_archive(header["graph"], arrays)
            preset = dataclasses.replace(preset_from_json(header["preset"]), device="auto")
            network = _new_network(graph, preset, seed=0)
            network.load_state_dict(checkpoint.to_state("weights", arrays))
            return cls(network.eval(), graph, preset, header["scorer"], header["seen"], header["losses"])


def train_model(
    graph: Graph,
    scores: np.ndarray,
    actions: np.ndarray,
    preset: Preset,
    *,
    seed: int,
    scorer: dict[str, str],
    propagate: bool = True,
    folder: Path | None = None,
) -> Model:
    """Learn from object scores [B, T, O] and each video's action node. The softmax is over these actions alone.

    With a `folder`, an interrupted run resumes from the state that it left there.
    """
    inputs = graph_inputs(graph, preset, propagate=propagate)
    device = inputs.vectors.device
    network = _new_network(graph, preset, seed)
    seen, positions = np.unique(actions, return_inverse=True)
    videos, targets, columns = (
        torch.from_numpy(scores),
        torch.from_numpy(positions),
        torch.from_numpy(seen).to(device),
    )

    def logits(indices: torch.Tensor) -> torch.Tensor:
        return network(videos[indices].to(device), inputs)[:, columns]

    if preset.twin_start:
        with torch.no_grad():
            spread = logits(torch.linspace(0, len(videos) - 1, 2 * preset.batch_size).long()).std(dim=1).mean()
            network.gain *= _STARTING_LOGIT_STD / spread if spread > 0 else 1
    schedule = Schedule(
        "adam", preset.learning_rate, preset.weight_decay, preset.batch_size, preset.epochs, bfloat16=preset.bfloat16
    )
    run = run_identity(graph.digest, scores, actions, preset, seed, propagate) if folder else ""
    losses = fit(
        network,
        lambda indices: torch.nn.functional.cross_entropy(logits(indices), targets[indices].to(device)),
        len(videos),
        schedule,
        seed=seed,
        state_file=checkpoint.progress_file(folder, run) if folder else None,
        description="Training TS-GCN",
    )
    return Model(network, graph, preset, scorer, [graph.actions[action] for action in seen], losses)


def _new_network(graph: Graph, preset: Preset, seed: int) -> TSGCN:
    with seeded(seed):
        network = TSGCN(
            graph.vectors.shape[1] + preset.twin_start,
            len(graph.objects),
            preset.widths,
            preset.attention_rank,
        )
    if preset.twin_start:
        network.instance_stream.load_state_dict(network.classifier_stream.state_dict())
    return network.to(torch_device(preset.device))
