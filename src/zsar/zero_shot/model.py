"""A trained TS-GCN with the graph and the settings that it was trained with."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import cross_entropy

from kg.graph import Graph
from kg.labels import Label
from zsar.core import checkpoint
from zsar.core.training import Schedule, fit, run_identity, seeded, torch_device
from zsar.presets import Preset, preset_from_json
from zsar.zero_shot.exemplars import Exemplars
from zsar.zero_shot.observations import Observations
from zsar.zero_shot.text_space import TextSpace
from zsar.zero_shot.tsgcn import TSGCN, GraphInputs
from zsar_base.devices import Device, computing
from zsar_base.files import PathLike
from zsar_base.maths import unit

FAMILY = "tsgcn"

# With a twin start, a constant entry this large beside each unit vector makes w_i · Z_o begin nearly
# proportional to the object's score. Stored models depend on its value.
_COMMON_ENTRY = 10.0
_STARTING_LOGIT_STD = 2.0


@computing()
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
    """A model bound to one graph, for inference. `seen_classes` gives the number of each seen action's node."""

    def __init__(self, model: "Model", graph: Graph, inputs: GraphInputs) -> None:
        self._network, self._inputs, self._batch_size = model.network, inputs, model.preset.batch_size
        self.exemplars = model.exemplars
        self.seen_classes = {graph.index(name): number for number, name in enumerate(model.seen)}
        with computing(), torch.inference_mode():
            self._classifiers = self._network.classifiers(inputs)

    @computing()
    @torch.inference_mode()
    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Object scores [B, T, O] to q [B, C]."""
        batches = torch.from_numpy(scores).split(self._batch_size)
        device = self._classifiers.device
        return torch.cat([self._network(b.to(device), self._inputs, self._classifiers) for b in batches]).cpu().numpy()

    @computing()
    @torch.inference_mode()
    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term M[i, o] w_i · Z_o in each action's q: [len(actions), O]."""
        video = torch.from_numpy(scores[None]).to(self._classifiers.device)
        products = self._classifiers[list(actions)] @ next(self._network.instances(video, self._inputs))[:, 0].T
        terms = self._inputs.pooling[list(actions)].toarray()
        terms[:, self._inputs.reached.cpu().numpy()] *= products.cpu().numpy()
        return terms


@dataclass(eq=False)
class Model:
    """`scorer` names what made the object scores that it learnt from, and `seen` the classes."""

    network: TSGCN = field(repr=False)
    graph: Graph = field(repr=False)
    preset: Preset
    scorer: dict[str, str]
    seen: list[str]
    losses: list[float]
    exemplars: Exemplars | None = field(default=None, repr=False)

    def on(self, graph: Graph, *, propagate: bool = True) -> Scoring:
        """`graph` is the model's own, or an extension of it."""
        return Scoring(self, graph, graph_inputs(graph, self.preset, propagate=propagate))

    def save(self, folder: PathLike) -> None:
        graph_header, graph_arrays = self.graph.to_archive()
        header = {
            "preset": dataclasses.asdict(self.preset),
            "scorer": self.scorer,
            "seen": self.seen,
            "losses": self.losses,
            "graph": graph_header,
        }
        arrays = graph_arrays | checkpoint.to_arrays("weights", self.network.state_dict())
        checkpoint.save(folder, FAMILY, header, arrays | (vars(self.exemplars) if self.exemplars else {}))

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> "Model":
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            graph = Graph.from_archive(header["graph"], arrays)
            preset = dataclasses.replace(preset_from_json(header["preset"]), device=device)
            network = _new_network(graph, preset, seed=0)
            network.load_state_dict(checkpoint.to_state("weights", arrays))
            exemplars = (
                Exemplars(arrays["centre"], arrays["whitening"], arrays["weights"]) if "centre" in arrays else None
            )
            return cls(network.eval(), graph, preset, header["scorer"], header["seen"], header["losses"], exemplars)


@computing()
def train_model(
    graph: Graph,
    videos: Observations,
    actions: np.ndarray,
    preset: Preset,
    *,
    text: TextSpace | None = None,
    seed: int = 0,
    propagate: bool = True,
    attend: bool = True,
    folder: Path | None = None,
    after_epoch: Callable[[Model], None] = lambda model: None,
) -> Model:
    """Learn from videos and their action nodes. The softmax is over these actions alone.

    TS-GCN reads only the object scores. With `text`, the model also learns its classes' look, for `fused`.
    With a `folder`, an interrupted run resumes from the state that it left there.
    """
    inputs, network = graph_inputs(graph, preset, propagate=propagate), _new_network(graph, preset, seed)
    # γ starts at 0. On stills attention could only memorise the seen classes, which the paper's form is left to do.
    network.attention.requires_grad_(attend and (videos.scores.shape[1] > 1 or preset.attention_rank is None))
    seen, targets = np.unique(actions, return_inverse=True)
    model = Model(network, graph, preset, {}, [graph.actions[action] for action in seen], [])
    scores, device = torch.from_numpy(videos.scores), inputs.vectors.device

    def logits(indices: torch.Tensor) -> torch.Tensor:
        return network(scores[indices].to(device), inputs)[:, seen.tolist()]

    if preset.twin_start:
        with torch.no_grad():
            spread = logits(torch.linspace(0, len(scores) - 1, 2 * preset.batch_size).long()).std(dim=1).mean()
            network.gain *= _STARTING_LOGIT_STD / spread if spread > 0 else 1
    run = run_identity(graph.digest, videos.scores, actions, preset, seed) if folder else ""
    model.losses = fit(
        network,
        lambda indices: cross_entropy(logits(indices), torch.from_numpy(targets)[indices].to(device)),
        len(scores),
        Schedule(
            "adam",
            preset.learning_rate,
            preset.weight_decay,
            preset.batch_size,
            preset.epochs,
            cosine=preset.cosine_decay,
            bfloat16=preset.bfloat16,
        ),
        seed=seed,
        state_file=checkpoint.progress_file(folder, run) if folder else None,
        description="Training TS-GCN",
        after_epoch=lambda: after_epoch(model),
    )
    if text and videos.frames is not None:
        names = text.label_vectors([Label(name).phrase for name in model.seen])
        model.exemplars = Exemplars.fitted(videos.frames, targets, text.name_logits(videos.frames, names))
    return model


def choose_epochs(graph: Graph, videos: Observations, actions: np.ndarray, preset: Preset, seed: int) -> int:
    """Treat a third of the seen classes as unseen, and find after which epoch their loss is lowest."""
    classes = np.random.default_rng(seed).permutation(np.unique(actions))
    if len(classes) < 4:
        return preset.epochs
    held = np.sort(classes[: max(len(classes) // 3, 2)])
    is_held, losses = np.isin(actions, held), []

    def validate(model: Model) -> None:
        logits = torch.from_numpy(model.on(graph).logits(videos.scores[is_held])[:, held])
        losses.append(float(cross_entropy(logits, torch.from_numpy(np.searchsorted(held, actions[is_held])))))

    longer = dataclasses.replace(preset, epochs=2 * preset.epochs)
    train_model(graph, videos[~is_held], actions[~is_held], longer, seed=seed, after_epoch=validate)
    return int(np.argmin(losses)) + 1


@computing()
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
