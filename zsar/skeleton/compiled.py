"""A saved model, compiled for the CPU. Importing torch takes many times as long as predicting a clip."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from video.encoders.network import Backend, Network
from video.runtime import Runtime
from zsar.core import checkpoint
from zsar.skeleton.feed import Feed
from zsar_base.files import PathLike

if TYPE_CHECKING:
    import torch

FAMILY = "skeleton"


class CompiledModel:
    """It has what predicting needs of a `SkeletonModel`."""

    def __init__(self, folder: PathLike, runtime: Runtime) -> None:
        self._folder = folder
        with checkpoint.opened(folder, FAMILY) as (header, arrays):
            self.feed = feed = Feed.from_stored(header["feed"])
            self.labels: list[str] = header["labels"]
            self.pose_estimator: dict[str, str] | None = header.get("pose_estimator")
            shape = feed.people, feed.recipe.frames_for(feed.layout), len(feed.layout.joints), feed.channels
        example = np.zeros((len(feed.recipe.networks), *shape), np.float32)
        identity = f"{checkpoint.run_identity(header, *arrays.values())}-skeleton"
        self.network = Network(identity, self._build, example, Backend("float32", "cpu", runtime))

    def summed_logits(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        return self.network(np.stack([self.feed.batch(prepared, name) for name in self.feed.recipe.networks], axis=1))

    def _build(self) -> "torch.nn.Module":
        from zsar.skeleton.model import SkeletonModel, SummedNetworks

        return SummedNetworks(SkeletonModel.load(self._folder, "cpu"))
