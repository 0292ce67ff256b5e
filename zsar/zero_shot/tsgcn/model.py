"""A trained TS-GCN with the graph and the settings that it was trained with."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy import sparse

from kg.graph import Graph
from zsar.core import checkpoint
from zsar.core.training import seeded, torch_device
from zsar.presets import Preset, preset_from_json
from zsar.zero_shot.scoring.motion.links import Trust
from zsar.zero_shot.tsgcn.exemplars import Exemplars
from zsar.zero_shot.tsgcn.network import TSGCN, GraphInputs
from zsar_base.devices import Device, computing
from zsar_base.files import PathLike
from zsar_base.maths import unit

FAMILY = "tsgcn"

# With a twin start, a constant entry this large beside each unit vector makes w_i · Z_o begin nearly
# proportional to the object's score. Stored models depend on its value.
_COMMON_ENTRY = 10.0


@computing()
def graph_inputs(
    graph: Graph, preset: Preset, *, propagate: bool = True, scored: np.ndarray | None = None
) -> GraphInputs:
    """Without `propagate`, P = I, and only the action-object links M are left of the graph."""
    vectors = unit(graph.vectors)
    if preset.twin_start:
        vectors = np.pad(vectors, ((0, 0), (0, 1)), constant_values=_COMMON_ENTRY)
    adjacency = graph.with_only(["object"]).adjacency()  # the other kinds join in the logits, by the model's `trust`
    links = adjacency[: len(graph.actions), len(graph.actions) :]
    pooling = links if preset.weighted_pooling else links.sign()
    adjacency = adjacency if propagate else sparse.csr_array(adjacency.shape)
    inputs = GraphInputs(torch.tensor(vectors, dtype=torch.float32), adjacency, pooling, len(preset.widths), scored)
    return inputs.to(torch_device(preset.device))


class BoundModel:
    """A model bound to one graph, for inference."""

    def __init__(self, model: "Model", graph: Graph, inputs: GraphInputs) -> None:
        self._model = model
        self._network = model.network
        self._inputs = inputs
        self.trust, self.class_means = model.trust, model.class_means
        self._seen_class_of = {graph.index(name): number for number, name in enumerate(model.seen)}
        with computing(), torch.inference_mode():
            self._classifiers = self._network.classifiers(inputs)

    @property
    def seen_actions(self) -> Collection[int]:
        return self._seen_class_of

    @computing()
    @torch.inference_mode()
    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Object scores [B, T, O] to q [B, C]."""
        batches = torch.from_numpy(scores).split(self._model.preset.batch_size)
        device = self._classifiers.device
        return torch.cat([self._network(b.to(device), self._inputs, self._classifiers) for b in batches]).cpu().numpy()

    @computing()
    @torch.inference_mode()
    def contributions(self, scores: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        """For one video [T, O], each object's term M[i, o] w_i · Z_o in each action's q: [len(actions), O]."""
        video = torch.from_numpy(scores[None]).to(self._classifiers.device)
        products = self._classifiers[list(actions)] @ next(self._network.instances(video, self._inputs))[:, 0].T
        terms = self._inputs.pooling[list(actions)].toarray()
        terms[:, self._inputs.linked.cpu().numpy()] *= products.cpu().numpy()
        return terms

    def rerank(self, name_logits: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        """Adds what the model knows of its training classes' look. See `Exemplars.rerank`."""
        if self._model.exemplars is None:
            return name_logits
        return self._model.exemplars.rerank(name_logits, frames, list(map(self._seen_class_of.get, actions)))

    def inform(self, applies: np.ndarray, frames: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        """Likewise for `applies`. See `Exemplars.inform`."""
        if self._model.exemplars is None:
            return applies
        return self._model.exemplars.inform(applies, frames, list(map(self._seen_class_of.get, actions)))


@dataclass(eq=False)
class Model:
    """A trained TS-GCN. `train` and `Model.load` give one, and `classify` takes it as `model`.

    `seen` are the classes that it was trained on, and `scorer` records what scored their videos. `trust` is
    how far they showed that objects, movements and known actions are to be believed.

    Example:
        >>> zsar.train("my-videos").model.save("my-model")
        >>> len(zsar.Model.load("my-model").seen)
        4
    """

    network: TSGCN = field(repr=False)
    graph: Graph = field(repr=False)
    preset: Preset
    scorer: dict[str, str]
    seen: list[str]
    losses: list[float]
    exemplars: Exemplars | None = field(default=None, repr=False)
    trust: Trust = field(default_factory=Trust)
    class_means: np.ndarray | None = field(default=None, repr=False)

    def on(self, graph: Graph, *, propagate: bool = True) -> BoundModel:
        """`graph` is the model's own, or an extension of it."""
        return BoundModel(self, graph, graph_inputs(graph, self.preset, propagate=propagate))

    def save(self, folder: PathLike) -> None:
        """Write the model, with its graph, into a folder."""
        graph_header, graph_arrays = self.graph.to_archive()
        header = {
            "preset": dataclasses.asdict(self.preset),
            "scorer": self.scorer,
            "seen": self.seen,
            "losses": self.losses,
            "trust": self.trust._asdict(),
            "graph": graph_header,
        }
        arrays = graph_arrays | checkpoint.to_arrays("weights", self.network.state_dict())
        arrays |= {} if self.class_means is None else {"class_means": self.class_means}
        checkpoint.save(folder, FAMILY, header, arrays | (vars(self.exemplars) if self.exemplars else {}))

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> "Model":
        """Read what `save` or `zsar train` wrote."""
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            graph = Graph.from_archive(header["graph"], arrays)
            preset = dataclasses.replace(preset_from_json(header["preset"]), device=device)
            network = new_network(graph, preset, seed=0)
            network.load_state_dict(checkpoint.to_state("weights", arrays))
            exemplars = (
                Exemplars(arrays["centre"], arrays["whitening"], arrays["weights"]) if "centre" in arrays else None
            )
            learnt = exemplars, Trust(**header.get("trust", {})), arrays.get("class_means")
            return cls(network.eval(), graph, preset, header["scorer"], header["seen"], header["losses"], *learnt)


@computing()
def new_network(graph: Graph, preset: Preset, seed: int) -> TSGCN:
    with seeded(seed):
        network = TSGCN(
            graph.vectors.shape[1] + preset.twin_start,
            len(graph.objects),
            preset.widths,
            preset.attention_rank,
            preset.score_power,
        )
    if preset.twin_start:
        network.instance_stream.load_state_dict(network.classifier_stream.state_dict())
    return network.to(torch_device(preset.device))
