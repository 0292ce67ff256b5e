"""A trained skeleton model: its networks, how they are fed, and the labels."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import update_bn

from zsar.core import checkpoint
from zsar.core.training import fit, seeded, torch_device
from zsar.skeleton import graphs
from zsar.skeleton.agcn import agcn
from zsar.skeleton.compiled import FAMILY
from zsar.skeleton.feed import Feed
from zsar.skeleton.mirroring import mirror_images
from zsar.skeleton.network import SkeletonNetwork
from zsar.skeleton.pbgcn import pbgcn
from zsar_base import progress
from zsar_base.devices import Device, computing
from zsar_base.files import PathLike

_NORM_BATCHES = 40
_INFERENCE_BATCH = 32


@dataclass(eq=False)
class SkeletonModel:
    """A trained PB-GCN or 2s-AGCN. `protocol` and `fold` say which clips were left out of training."""

    feed: Feed
    labels: list[str]
    networks: nn.ModuleDict = field(repr=False)
    seed: int = 0
    protocol: str = "listed"
    fold: int = 1
    trained_on: list[str] = field(default_factory=list, repr=False)  # each clip's digest
    pose_estimator: dict[str, str] | None = None  # its name and digest, if the model learnt from videos

    @classmethod
    @computing()
    def untrained(cls, feed: Feed, labels: Sequence[str], seed: int = 0, device: Device = "auto") -> "SkeletonModel":
        networks = nn.ModuleDict()
        for name in feed.recipe.networks:
            with seeded(seed, name):
                networks[name] = _network(feed, len(labels))
        return cls(feed, list(labels), networks.to(torch_device(device)).eval(), seed)

    @property
    def device(self) -> torch.device:
        return next(self.networks.parameters()).device

    def batch(
        self, prepared: Sequence[np.ndarray], name: str, random: np.random.Generator | None = None
    ) -> torch.Tensor:
        return torch.from_numpy(self.feed.batch(prepared, name, random)).to(self.device)

    @computing()
    def fit(
        self, prepared: Sequence[np.ndarray], labels: Sequence[str], folder: Path | None = None
    ) -> dict[str, list[float]]:
        """Train each network in turn on clips from `feed.prepare`, resuming from any state in `folder`.

        Returns their losses by epoch.
        """
        targets = torch.tensor([self.labels.index(label) for label in labels], device=self.device)
        schedule = self.feed.recipe.schedule(self.feed.layout, len(prepared), self.feed.people)
        smoothing = 0.1 if self.feed.recipe.size == "default" else 0.0
        run = checkpoint.run_identity(self.feed, labels, self.seed, schedule, *prepared)

        images = mirror_images(prepared, labels, self.feed.layout) if self.feed.keeps_shape else None

        def drawn(index: int) -> np.ndarray:
            return images[index] if images and torch.rand(()) < 0.5 else prepared[index]

        def train(name: str) -> list[float]:
            network = self.networks[name]

            def batch(indices: torch.Tensor) -> torch.Tensor:
                random = np.random.default_rng(int(torch.randint(2**62, ())))  # torch's state is what resuming restores
                return self.batch(list(map(drawn, indices.tolist())), name, random)

            def loss(indices: torch.Tensor) -> torch.Tensor:
                return nn.functional.cross_entropy(network(batch(indices)), targets[indices], label_smoothing=smoothing)

            state_file = checkpoint.progress_file(folder, f"{run}-{name}") if folder else None
            description = f"Training {self.feed.recipe.model}, {name}"
            losses = fit(
                network, loss, len(prepared), schedule, seed=self.seed, state_file=state_file, description=description
            )
            if self.feed.recipe.size == "default":
                # Running averages lag behind the weights, and after a short run still remember their start.
                with seeded(self.seed):
                    draws = torch.randint(len(prepared), (_NORM_BATCHES, schedule.batch_size))
                    update_bn(map(batch, progress.track(draws, "Settling batch norms", _NORM_BATCHES)), network)
            return losses

        return {name: train(name) for name in self.networks}

    @computing()
    @torch.inference_mode()
    def logits(self, prepared: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Each network's logits [clips, labels], for clips from `feed.prepare`. The model's are their sum."""
        batches = [prepared[at : at + _INFERENCE_BATCH] for at in range(0, len(prepared), _INFERENCE_BATCH)]
        return {
            name: torch.cat([network(self.batch(batch, name)) for batch in batches]).cpu().numpy()
            for name, network in self.networks.items()
        }

    def summed_logits(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        return np.sum(list(self.logits(prepared).values()), axis=0)

    def save(self, folder: PathLike) -> None:
        header = {
            name: getattr(self, name) for name in ("labels", "seed", "protocol", "fold", "trained_on", "pose_estimator")
        }
        header["feed"] = self.feed.to_stored()
        checkpoint.save(folder, FAMILY, header, checkpoint.to_arrays("weights", self.networks.state_dict()))

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> "SkeletonModel":
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            model = cls.untrained(Feed.from_stored(header["feed"]), header["labels"], header["seed"], device)
            model.networks.load_state_dict(checkpoint.to_state("weights", arrays))
            return dataclasses.replace(
                model,
                protocol=header["protocol"],
                fold=header["fold"],
                trained_on=header["trained_on"],
                pose_estimator=header.get("pose_estimator"),
            )


class SummedNetworks(nn.Module):
    """A model as one network: [N, networks, M, T, V, channels] to its logits."""

    def __init__(self, model: SkeletonModel) -> None:
        super().__init__()
        self.networks = model.networks

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        pairs = zip(self.networks.values(), inputs.unbind(1), strict=True)
        return torch.stack([network(own) for network, own in pairs]).sum(dim=0)


def as_model(model: SkeletonModel | PathLike, device: Device = "auto") -> SkeletonModel:
    return model if isinstance(model, SkeletonModel) else SkeletonModel.load(model, device)


def _network(feed: Feed, classes: int) -> SkeletonNetwork:
    recipe, layout = feed.recipe, feed.layout
    shape, is_paper = (feed.people, len(layout.joints), feed.channels), recipe.size == "paper"
    head_dropout = 0.0 if is_paper else 0.2
    if recipe.model == "agcn":
        fixed = graphs.direction_graphs(layout)
        return agcn(
            shape,
            classes,
            fixed,
            widths=recipe.dimensions.widths,
            kernel=recipe.dimensions.kernel,
            graphs=recipe.graphs,
            head_dropout=head_dropout,
        )
    parts = list(layout.divided(recipe.parts).values())
    return pbgcn(
        shape,
        classes,
        graphs.part_graphs(layout, parts),
        widths=recipe.dimensions.widths,
        kernel=recipe.dimensions.kernel,
        crossing=graphs.crossing_graphs(layout, parts) if recipe.across_edges else None,
        shared_weights=recipe.shared_weights,
        dropout=0.5 if is_paper else 0.0,
        head_dropout=head_dropout,
    )
