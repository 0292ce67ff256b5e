"""The graph convolution that every model calls."""

import numpy as np
import torch
from torch import Tensor, nn

from zsar.core.adjacency import SparseGraph


def aggregate(features: Tensor, graph: Tensor | SparseGraph) -> Tensor:
    """out[w, k] = Σ_v G_k[v, w] · x[v].

    Dense: `features` [..., V, C] and K stacked graphs [..., K, V, W] give [..., W, K, C]. Leading axes
    broadcast, so a graph may be fixed or learned [K, V, W], or differ by sample [B, 1, K, V, W].

    Sparse: K = 1, and nodes come first, so that a node's features for a whole batch lie together:
    [V, ..., C] gives [W, ..., 1, C].
    """
    if isinstance(graph, SparseGraph):
        return graph(features).unsqueeze(-2)
    stacked, _, receivers = graph.shape[-3:]
    # All K graphs in one product, whose rows come out in the order that the weights read them.
    rows = graph.movedim(-1, -3).flatten(-3, -2)
    rows = rows.expand(*np.broadcast_shapes(rows.shape[:-2], features.shape[:-2]), -1, -1)  # torch's own imports sympy
    return (rows @ features).unflatten(-2, (receivers, stacked))


def pointwise(features: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + b over the last axis. torch's convolutions use AVX-512 on every CPU that has it, and its matrix products
    only on some, so there a large product runs as a 1x1 convolution. Elsewhere its gradient is slower that way."""
    if (
        features.is_cuda
        or torch.backends.cpu.get_cpu_capability() != "AVX512"
        or features.numel() * len(weight) < 2**24
    ):
        return nn.functional.linear(features, weight, bias)
    image = features.reshape(1, -1, 1, features.shape[-1]).permute(0, 3, 1, 2)
    result = nn.functional.conv2d(image, weight[:, :, None, None], bias)
    return result.permute(0, 2, 3, 1).reshape(*features.shape[:-1], -1)


class GraphConvolution(nn.Module):
    """out[w] = Σ_k (W_k · Σ_v G_k[v, w] · x[v] + b_k), over K = `graphs` stacked graphs.

    `weight` is [C_out, K, C_in]. Shapes are those of `aggregate`, with [..., K, C_in] becoming [..., C_out].
    """

    def __init__(self, in_channels: int, out_channels: int, graphs: int = 1, *, bias: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(out_channels, graphs, in_channels))
        self.bias = nn.Parameter(torch.zeros(graphs, out_channels)) if bias else None
        nn.init.xavier_uniform_(self.weight.view(out_channels, -1))

    def forward(self, features: Tensor, graph: Tensor | SparseGraph) -> Tensor:
        out_channels, graphs, in_channels = self.weight.shape
        has_fewer_receivers = isinstance(graph, SparseGraph) and graph.receivers < graph.senders
        if graphs == 1 and out_channels < in_channels and self.bias is None and not has_fewer_receivers:
            # The two products commute, and narrowing first leaves less to aggregate, if no more rows to multiply.
            return aggregate(self.transform(features), graph).squeeze(-2)
        return self.transform(aggregate(features, graph).flatten(-2))

    def transform(self, aggregated: Tensor) -> Tensor:
        """The weights alone: [..., K · C_in] to [..., C_out]."""
        return pointwise(aggregated, self.weight.flatten(1), None if self.bias is None else self.bias.sum(dim=0))

    def extra_repr(self) -> str:
        out_channels, graphs, in_channels = self.weight.shape
        return f"{in_channels}, {out_channels}, graphs={graphs}"
