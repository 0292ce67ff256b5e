"""One stream of 2s-AGCN (Shi, Zhang, Cheng and Lu, CVPR 2019).

    layer   ReLU(BN(Σ_k W_k · x (A_k + B_k + C_k)) + down(x)), over three subsets k
    block   ReLU(BN(conv9x1(layer(x))) + skip(x))

A is the skeleton. B is learned freely. C is per sample: C_k[v, w] is the softmax over senders v of
Σ_{c,t} θ_k(x)[t, v, c] · φ_k(x)[t, w, c] / (C_e · T). With A times a learned mask alone, this is ST-GCN.
"""

import math
from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from zsar.core.convolution import pointwise
from zsar.skeleton.network import SkeletonNetwork, SpatialConvolution, TemporalConvolution, block_sizes, shortcut
from zsar.skeleton.recipes import GraphKind


class AdaptiveLayer(nn.Module):
    """[N, T, V, C_in] to [N, T, V, C_out]. `fixed` is A [K, V, V]."""

    fixed: Tensor

    def __init__(self, in_channels: int, out_channels: int, fixed: Tensor, graphs: Collection[GraphKind]) -> None:
        super().__init__()
        subsets, embedding_channels = len(fixed), out_channels // 4
        self.register_buffer("fixed", fixed * ("fixed" in graphs or "mask" in graphs), persistent=False)
        self.mask = nn.Parameter(torch.ones_like(fixed)) if "mask" in graphs else None
        self.learned = nn.Parameter(torch.full_like(fixed, 1e-6)) if "learned" in graphs else None
        # θ_0..θ_2 and φ_0..φ_2 as one product.
        self.embedding = nn.Linear(in_channels, 2 * subsets * embedding_channels) if "sample" in graphs else None
        self.convolution = SpatialConvolution(in_channels, out_channels, subsets)
        self.down = shortcut(in_channels, out_channels)

        nn.init.normal_(self.convolution.weight, std=math.sqrt(2 / (subsets * out_channels * in_channels)))
        nn.init.constant_(self.convolution.bn.weight, 1e-6)
        if self.embedding:
            nn.init.normal_(self.embedding.weight, std=math.sqrt(2 / embedding_channels))
            nn.init.zeros_(self.embedding.bias)

    def forward(self, features: Tensor) -> Tensor:
        graph = self.shared_graph()
        if self.embedding:
            graph = (graph + self.sample_graph(features))[:, None]
        return (self.convolution(features, graph) + self.down(features)).relu_()

    def shared_graph(self) -> Tensor:
        """A + B, [K, V, V]."""
        graph = self.fixed if self.mask is None else self.fixed * self.mask
        return graph if self.learned is None else graph + self.learned

    def sample_graph(self, features: Tensor) -> Tensor:
        """C, [N, K, V, V]."""
        assert self.embedding
        embedded = pointwise(features, self.embedding.weight, self.embedding.bias).unflatten(
            -1, (2, len(self.fixed), -1)
        )
        theta, phi = embedded.permute(3, 0, 4, 2, 1, 5).flatten(-2)  # each [N, K, V, T · C_e]
        return (theta @ phi.mT / theta.shape[-1]).softmax(dim=-2)


class AdaptiveBlock(nn.Module):
    def __init__(
        self, size: tuple[int, int, int], kernel: int, fixed: Tensor, graphs: Collection[GraphKind], *, skip: bool
    ) -> None:
        super().__init__()
        in_channels, out_channels, stride = size
        self.layer = AdaptiveLayer(in_channels, out_channels, fixed, graphs)
        self.temporal = TemporalConvolution(out_channels, out_channels, kernel, stride)
        self.skip = shortcut(*size) if skip else None

    def forward(self, features: Tensor) -> Tensor:
        result = self.temporal(self.layer(features))
        return (result if self.skip is None else result + self.skip(features)).relu_()


def agcn(
    shape: tuple[int, int, int],
    classes: int,
    fixed: Tensor,
    *,
    widths: Sequence[int],
    kernel: int = 9,
    graphs: Collection[GraphKind] = ("fixed", "learned", "sample"),
    head_dropout: float = 0.0,
) -> SkeletonNetwork:
    """`shape` is (people, joints, channels)."""
    sizes = block_sizes(shape[2], widths)
    blocks = [AdaptiveBlock(size, kernel, fixed, graphs, skip=number > 0) for number, size in enumerate(sizes)]
    network = SkeletonNetwork(shape, blocks, widths[-1], classes, head_dropout)
    nn.init.normal_(network.fc.weight, std=math.sqrt(2 / classes))
    return network
