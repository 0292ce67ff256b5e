"""DETR, which finds the people for poses, and the boxes and their features for interactions."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from video.encoders.network import Backend, Network
from video.encoders.weights import ModelFiles
from video.runtime import Runtime
from zsar_base.devices import Device
from zsar_base.errors import ZsarError

if TYPE_CHECKING:
    import torch


class Queries(NamedTuple):
    """What DETR makes of one picture. `cells` [n, d] is its encoder's map, row by row."""

    corners: np.ndarray  # [queries, 4], as shares of the picture
    chances: np.ndarray  # [queries, classes]
    cells: np.ndarray


class Detr:
    def __init__(self, files: ModelFiles, device: Device, runtime: Runtime) -> None:
        config = files.settings()
        if config.get("model_type") != "detr":
            raise ZsarError(f"{files.name}: is not a DETR model")
        names = config["id2label"]
        self.classes: list[str] = [names.get(str(number), "n/a") for number in range(max(map(int, names)) + 1)]
        self.width: int = config.get("d_model", 256)
        self._files = files
        self._queries: int = config.get("num_queries", 100)
        example, backend = np.zeros((288, 384, 3), np.uint8), Backend("float32", device, runtime)
        identity = f"{files.digest()}-{files.preprocessing_digest()}-detr"
        self.network = Network(identity, self._build, example, backend, any_size=True)

    def __call__(self, pixels: np.ndarray) -> Queries:
        """For uint8 pixels [H, W, 3], of any size."""
        (output,) = self.network(pixels[None])
        queries, cells = np.split(output, [self._queries * (4 + len(self.classes))])
        centres, sides, chances = np.split(queries.reshape(self._queries, -1), [2, 4], axis=1)
        corners = np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, 1)
        return Queries(corners, chances, cells.reshape(-1, self.width))

    def _build(self) -> "torch.nn.Module":
        from video.encoders.modules import FlatDetr

        return FlatDetr(self._files)
