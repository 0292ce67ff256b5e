"""What PB-GCN and AGCN have in common. Features are [clips · people, frames, joints, channels] throughout."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from zsar.core.convolution import GraphConvolution

_CPU_PIECE_FRAMES = 600


def convolve(features: Tensor, weight: Tensor, bias: Tensor | None, norm: nn.BatchNorm2d, stride: int = 1) -> Tensor:
    """BN(conv(x)) along time, for a weight [C_out, C_in, kernel, 1].

    Outside training BN is a fixed scale and shift, which fold into the weights and save a pass over x.
    """
    if not norm.training:
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        weight = weight * scale.view(-1, 1, 1, 1)
        bias = norm.bias + scale * (-norm.running_mean if bias is None else bias - norm.running_mean)
    # Viewed as (N, C, T, V), features are in the channels-last layout that CPUs and tensor cores are fastest on.
    result = nn.functional.conv2d(features.permute(0, 3, 1, 2), weight, bias, (stride, 1), (weight.shape[2] // 2, 0))
    return (norm(result) if norm.training else result).permute(0, 2, 3, 1)


class TemporalConvolution(nn.Module):
    """BN(conv(x)), with a kernel x 1 convolution over frames."""

    def __init__(self, in_channels: int, out_channels: int, kernel: int, stride: int = 1, *, bias: bool = True) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, (kernel, 1), (stride, 1), bias=bias)
        self.bn = nn.BatchNorm2d(out_channels)
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out")
        if self.conv.bias is not None:
            nn.init.zeros_(self.conv.bias)

    def forward(self, features: Tensor) -> Tensor:
        return convolve(features, self.conv.weight, self.conv.bias, self.bn, self.conv.stride[0])


class SpatialConvolution(GraphConvolution):
    """BN(Σ_k W_k · x G_k)."""

    def __init__(self, in_channels: int, out_channels: int, graphs: int) -> None:
        super().__init__(in_channels, out_channels, graphs, bias=True)
        self.bn = nn.BatchNorm2d(out_channels)

    def transform(self, aggregated: Tensor) -> Tensor:
        assert self.bias is not None
        return convolve(aggregated, self.weight.flatten(1)[:, :, None, None], self.bias.sum(dim=0), self.bn)


def shortcut(in_channels: int, out_channels: int, stride: int = 1, *, bias: bool = True) -> nn.Module:
    """The identity, or a 1x1 convolution where the width changes."""
    if in_channels == out_channels:
        return nn.Identity()
    return TemporalConvolution(in_channels, out_channels, 1, stride, bias=bias)


class SkeletonNetwork(nn.Module):
    """Clips [N, M, T, V, C] to logits: BN over the M · V · C inputs, the blocks, a global mean, a linear layer."""

    def __init__(
        self, shape: tuple[int, int, int], blocks: Iterable[nn.Module], width: int, classes: int, dropout: float
    ) -> None:
        """`shape` is (M, V, C), and `width` the last block's."""
        super().__init__()
        self.data_bn = nn.BatchNorm1d(shape[0] * shape[1] * shape[2])
        self.blocks = nn.Sequential(*blocks)
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(width, classes)

    def forward(self, clips: Tensor) -> Tensor:
        count, people, frames, joints, channels = clips.shape
        by_frame = self.data_bn(clips.transpose(1, 2).reshape(count * frames, -1))
        features = by_frame.view(count, frames, people, joints, channels).transpose(1, 2).flatten(0, 1)
        # Outside training nothing ties one sequence to another, and small pieces stay in the CPU's cache.
        piece = len(features) if self.training or not features.is_cpu else max(_CPU_PIECE_FRAMES // frames, 1)
        pooled = torch.cat([self.blocks(part).mean(dim=(1, 2)) for part in features.split(piece)])
        return self.fc(self.dropout(pooled.unflatten(0, (count, people)).mean(dim=1)))


def block_sizes(in_channels: int, widths: Iterable[int]) -> list[tuple[int, int, int]]:
    """(input width, output width, stride). Each widening after the first block halves the frames."""
    sizes: list[tuple[int, int, int]] = []
    for width in widths:
        sizes.append((in_channels, width, 2 if sizes and width != in_channels else 1))
        in_channels = width
    return sizes
