"""PB-GCN and AGCN on (N, C, T, V, M), one convolution for each graph. AGCN has its checkpoints' names."""

import torch
from torch import nn
from torch.nn.functional import relu

WIDTHS = (64, 64, 64, 64, 128, 128, 128, 256, 256, 256)


def over_graph(x, graph):
    """x · G, for a shared graph [V, V] or one per sample [N, V, V]."""
    return (x.flatten(1, 2) @ graph).view_as(x)


def pointwise_convolutions(count, c_in, c_out):
    return nn.ModuleList(nn.Conv2d(c_in, c_out, 1) for _ in range(count))


class Temporal(nn.Module):
    def __init__(self, c_in, c_out, kernel, stride, bias=True):
        super().__init__()
        self.conv = nn.Conv2d(c_in, c_out, (kernel, 1), (stride, 1), (kernel // 2, 0), bias=bias)
        self.bn = nn.BatchNorm2d(c_out)

    def forward(self, x):
        return self.bn(self.conv(x))


class AdaptiveLayer(nn.Module):
    def __init__(self, c_in, c_out, fixed):
        super().__init__()
        self.fixed, self.PA = fixed, nn.Parameter(torch.full_like(fixed, 1e-6))
        self.conv_a, self.conv_b, self.conv_d = (
            pointwise_convolutions(3, c_in, c) for c in (c_out // 4, c_out // 4, c_out)
        )
        self.bn = nn.BatchNorm2d(c_out)
        self.down = nn.Identity() if c_in == c_out else nn.Sequential(nn.Conv2d(c_in, c_out, 1), nn.BatchNorm2d(c_out))

    def forward(self, x):
        y = 0
        for k in range(3):
            theta, phi = self.conv_a[k](x).flatten(1, 2), self.conv_b[k](x).flatten(1, 2)
            sample = (theta.mT @ phi / theta.shape[1]).softmax(dim=1)
            y = y + self.conv_d[k](over_graph(x, self.fixed[k] + self.PA[k] + sample))
        return relu(self.bn(y) + self.down(x))


class AdaptiveBlock(nn.Module):
    def __init__(self, c_in, c_out, stride, fixed, is_first):
        super().__init__()
        self.gcn1, self.tcn1, self.is_first = (
            AdaptiveLayer(c_in, c_out, fixed),
            Temporal(c_out, c_out, 9, stride),
            is_first,
        )
        self.residual = nn.Identity() if is_first or c_in == c_out else Temporal(c_in, c_out, 1, stride)

    def forward(self, x):
        y = self.tcn1(self.gcn1(x))
        return relu(y if self.is_first else y + self.residual(x))


class PartBlock(nn.Module):
    def __init__(self, c_in, c_out, stride, parts, is_first):
        super().__init__()
        self.parts, self.mask, self.is_first = parts, nn.Parameter(torch.ones_like(parts)), is_first
        self.convs, self.bn = pointwise_convolutions(len(parts), c_in, c_out), nn.BatchNorm2d(c_out)
        self.dropout, self.temporal = nn.Dropout(0.5), Temporal(c_out, c_out, 9, stride)
        self.skip = nn.Identity() if is_first or c_in == c_out else Temporal(c_in, c_out, 1, stride, bias=False)

    def forward(self, x):
        y = sum(conv(over_graph(x, graph)) for conv, graph in zip(self.convs, self.parts * self.mask, strict=True))
        y = relu(self.temporal(self.dropout(relu(self.bn(y)))))
        return y if self.is_first else relu(y + self.skip(x))


class Network(nn.Module):
    def __init__(self, block, graphs, shape, classes, widths=WIDTHS):
        super().__init__()
        people, joints, c_in = shape
        self.data_bn, self.depth = nn.BatchNorm1d(people * joints * c_in), len(widths)
        for number, c_out in enumerate(widths, 1):
            self.add_module(
                f"l{number}", block(c_in, c_out, 2 if number > 1 and c_in != c_out else 1, graphs, number == 1)
            )
            c_in = c_out
        self.fc = nn.Linear(c_in, classes)

    def forward(self, x):
        n, c, t, v, m = x.shape
        x = self.data_bn(x.permute(0, 4, 3, 1, 2).reshape(n, m * v * c, t))
        x = x.view(n * m, v, c, t).permute(0, 2, 3, 1).contiguous()
        for number in range(1, self.depth + 1):
            x = getattr(self, f"l{number}")(x)
        return self.fc(x.view(n, m, x.shape[1], -1).mean(dim=(1, 3)))


def pbgcn_state(theirs):
    """A literal PB-GCN's tensors (weights, or gradients under the same names) as the product names them."""
    ours = {}
    for key, value in theirs.items():
        block, _, inner = key.partition(".")
        prefix = f"blocks.{int(block[1:]) - 1}." if block[1:].isdecimal() else f"{block}."
        if inner.startswith("convs.0."):
            kind = inner.split(".")[-1]
            parts = [v for k, v in theirs.items() if k.startswith(f"{block}.convs.") and k.endswith(kind)]
            ours[f"{prefix}convolution.{kind}"] = (
                torch.stack(parts, 1).flatten(2) if kind == "weight" else torch.stack(parts)
            )
        elif not inner.startswith("convs."):
            ours[prefix + {"mask": "graphs.", "bn": "convolution."}.get(inner.split(".")[0], "") + inner] = value
    return ours
