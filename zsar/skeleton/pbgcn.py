"""PB-GCN (Thakkar and Narayanan, BMVC 2018).

    unit    ReLU(BN(conv9x1(dropout(ReLU(BN(Σ_k W_k · x (G_k ⊙ mask_k)))))))
    block   ReLU(unit(x) + skip(x))

G_0 is the identity, and each further G_k covers one part. The sum merges parts at the joints that they share.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zsar.skeleton.network import SkeletonNetwork, SpatialConvolution, TemporalConvolution, block_sizes, shortcut


class PartGraphs(nn.Module):
    """The masked part graphs [K, V, V]. With `crossing`, parts also merge over the bones that connect them.

    Parts with `shared` weights are summed into one graph, since Σ_k W · x G_k = W · x Σ_k G_k.
    """

    parts: Tensor
    crossing: Tensor | None

    def __init__(self, parts: Tensor, crossing: Tensor | None, shared: bool) -> None:
        super().__init__()
        self.register_buffer("parts", parts, persistent=False)
        self.register_buffer("crossing", crossing, persistent=False)
        self.mask, self.shared = nn.Parameter(torch.ones_like(parts)), shared

    def forward(self) -> Tensor:
        graphs = self.parts * self.mask
        if self.crossing is not None:
            graphs = graphs @ self.crossing
        return torch.stack([graphs[0], graphs[1:].sum(dim=0)]) if self.shared else graphs


class PartBlock(nn.Module):
    """[N, T, V, C_in] to [N, T / stride, V, C_out]."""

    def __init__(
        self, size: tuple[int, int, int], kernel: int, graphs: PartGraphs, dropout: float, *, skip: bool
    ) -> None:
        super().__init__()
        in_channels, out_channels, stride = size
        self.graphs = graphs
        self.convolution = SpatialConvolution(in_channels, out_channels, len(graphs()))
        self.dropout = nn.Dropout(dropout)
        self.temporal = TemporalConvolution(out_channels, out_channels, kernel, stride)
        self.skip = shortcut(*size, bias=False) if skip else None
        nn.init.normal_(self.convolution.weight, std=math.sqrt(2 / out_channels))

    def forward(self, features: Tensor) -> Tensor:
        result = self.temporal(self.dropout(self.convolution(features, self.graphs()).relu_())).relu_()
        # Both terms come out of a ReLU unless the skip is a convolution, so only then can the sum be negative.
        if isinstance(self.skip, TemporalConvolution):
            return (result + self.skip(features)).relu_()
        return result if self.skip is None else result + features


def pbgcn(
    shape: tuple[int, int, int],
    classes: int,
    parts: Tensor,
    *,
    widths: Sequence[int],
    kernel: int = 9,
    crossing: Tensor | None = None,
    shared_weights: bool = False,
    dropout: float = 0.5,
    head_dropout: float = 0.0,
) -> SkeletonNetwork:
    """`shape` is (people, joints, channels)."""
    blocks = [
        PartBlock(size, kernel, PartGraphs(parts, crossing, shared_weights), dropout, skip=number > 0)
        for number, size in enumerate(block_sizes(shape[2], widths))
    ]
    return SkeletonNetwork(shape, blocks, widths[-1], classes, head_dropout)
