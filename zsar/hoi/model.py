"""A GPNN with what it was trained for, and the recipes for its two sizes."""

import dataclasses
import math
import time
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from zsar.choices import Adjacency, HoiTask, Message, Size
from zsar.core import checkpoint
from zsar.core.schedule import Schedule
from zsar.core.training import fit, seeded, torch_device
from zsar.hoi import losses
from zsar.hoi.gpnn import GPNN, Architecture
from zsar.hoi.scenes import Scene, batch_of
from zsar.results import Failure, Trained
from zsar_base.devices import Device, computing
from zsar_base.errors import check_at_least, check_choice
from zsar_base.files import PathLike

FAMILY = "gpnn"

_DEFAULT_IMAGE_STEPS = 400
_INFERENCE_BATCH = 16


@dataclass(frozen=True)
class GpnnRecipe:
    """How to train GPNN. `graph`, `adjacency_loss` and `rounds` are the switches of the paper's ablations."""

    size: Size = "default"
    epochs: int | None = None
    rounds: int = 3
    message: Message = "concatenate"
    graph: Adjacency = "inferred"
    adjacency_loss: bool = True

    def __post_init__(self) -> None:
        for name, choices in {"size": Size, "message": Message, "graph": Adjacency}.items():
            check_choice(name, getattr(self, name), typing.get_args(choices))
        check_at_least(1, rounds=self.rounds, epochs=self.epochs)

    def architecture(
        self, task: HoiTask, scene: Scene, classes: tuple[int, int], *, looks_ahead: bool = False
    ) -> Architecture:
        sizes = (scene.nodes.shape[-1], scene.edges.shape[-1], *classes)
        if self.size == "paper":
            link_widths = {"cad120": (1024, 1024, 1024), "hico": (512,), "vcoco": (256, 256)}[task]
            base = Architecture(*sizes, sizes[1] // 2, link_widths, task == "cad120")
        elif task == "cad120":
            base = Architecture(*sizes, 48, (32,), True, 96, "both" if looks_ahead else "forwards", dropout=0.3)
        else:
            base = Architecture(*sizes, 128, (128,), False, 256, dropout=0.1)
        return dataclasses.replace(base, rounds=self.rounds, message=self.message, graph=self.graph)

    def schedule(self, task: HoiTask, scenes: int) -> Schedule:
        if self.size == "paper":
            rate, batch, epochs, every, factor = {
                "cad120": (5e-5, 1, 100, 5, 0.8),
                "hico": (1e-5, 32, 30, 5, 0.6),
                "vcoco": (1e-4, 32, 30, 2, 0.8),
            }[task]
            epochs = self.epochs or epochs
            return Schedule("adam", rate, 0, batch, epochs, tuple(range(every, epochs, every)), factor)
        if task == "cad120":
            return Schedule("adamw", 4e-3, 0.05, 6, self.epochs or 40, cosine=True)
        epochs = max(round(_DEFAULT_IMAGE_STEPS / math.ceil(scenes / 16)), 15)
        return Schedule("adamw", 1e-3, 0.05, 16, self.epochs or epochs, cosine=True)


@dataclass(eq=False)
class HoiModel:
    """A trained GPNN. `about` holds what its task needs beside the network: class names, the detector and so on."""

    task: HoiTask
    recipe: GpnnRecipe
    network: GPNN = field(repr=False)
    about: dict[str, Any] = field(repr=False)

    @classmethod
    def untrained(
        cls,
        task: HoiTask,
        recipe: GpnnRecipe,
        architecture: Architecture,
        about: dict[str, Any],
        seed: int = 0,
        device: Device = "auto",
    ) -> "HoiModel":
        with computing(), seeded(seed):
            return cls(task, recipe, GPNN(architecture).to(torch_device(device)).eval(), about)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def fit(self, scenes: Sequence[Scene], seed: int, folder: Path | None = None) -> list[float]:
        """Returns each epoch's loss. Training resumes from any state in `folder`."""
        positive_weight = 1.0
        if self.task != "cad120":
            counts = [sum(int((scene.labels == value).sum()) for scene in scenes) for value in (0, 1)]
            positive_weight = math.sqrt(counts[0] / max(counts[1], 1))

        def loss(indices: Tensor) -> Tensor:
            batch = batch_of([scenes[index] for index in indices.tolist()]).to(self.device)
            as_person, as_object, adjacency = self.network(batch)
            if self.task == "cad120":
                total = losses.single_label_loss(as_person, as_object, batch)
            else:
                total = losses.hinge_loss(torch.cat([as_person, as_object], dim=-1), batch.labels, positive_weight)
            supervises_links = self.recipe.adjacency_loss and self.recipe.graph == "inferred"
            return total + losses.adjacency_loss(adjacency, batch.links) if supervises_links else total

        state_file = None
        if folder:
            tensors = (part.numpy() for scene in scenes for part in vars(scene).values())
            state_file = checkpoint.progress_file(
                folder, checkpoint.run_identity(self.network.architecture, self.recipe, seed, *tensors)
            )
        schedule = self.recipe.schedule(self.task, len(scenes))
        return fit(
            self.network, loss, len(scenes), schedule, seed=seed, state_file=state_file, description="Training GPNN"
        )

    def infer(self, scenes: Sequence[Scene]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each scene, its nodes' logits as people and as objects [S, n, classes], and its adjacency [S, n, n]."""
        for start in range(0, len(scenes), _INFERENCE_BATCH):
            group = scenes[start : start + _INFERENCE_BATCH]
            with computing(), torch.inference_mode():
                as_person, as_object, adjacency = (part.cpu() for part in self.network(batch_of(group).to(self.device)))
            for row, (steps, nodes) in enumerate(scene.is_present.shape for scene in group):
                yield (
                    as_person[row, :steps, :nodes],
                    as_object[row, :steps, :nodes],
                    adjacency[row, :steps, :nodes, :nodes],
                )

    def save(self, folder: PathLike) -> None:
        header = {
            "task": self.task,
            "recipe": vars(self.recipe),
            "architecture": vars(self.network.architecture),
            "about": self.about,
        }
        checkpoint.save(folder, FAMILY, header, checkpoint.to_arrays("weights", self.network.state_dict()))

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> "HoiModel":
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            architecture = Architecture(**header["architecture"])
            model = cls.untrained(
                header["task"], GpnnRecipe(**header["recipe"]), architecture, header["about"], device=device
            )
            model.network.load_state_dict(checkpoint.to_state("weights", arrays))
            return model


@dataclass(frozen=True)
class HoiTraining(Trained[HoiModel]):
    """`loss` is the last epoch's."""

    examples: int
    parameters: int
    epochs: int
    loss: float

    @classmethod
    def finished(
        cls,
        model: HoiModel,
        folder: Path | None,
        examples: int,
        losses: list[float],
        started: float,
        failed: list[Failure],
    ) -> "HoiTraining":
        """Also saves the model, if there is a folder."""
        if folder:
            model.save(folder)
        parameters = sum(parameter.numel() for parameter in model.network.parameters())
        return cls(model, folder, time.monotonic() - started, failed, examples, parameters, len(losses), losses[-1])


def as_model(model: HoiModel | PathLike, device: Device = "auto") -> HoiModel:
    return model if isinstance(model, HoiModel) else HoiModel.load(model, device)
