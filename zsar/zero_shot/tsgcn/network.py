"""TS-GCN (Gao, Zhang and Xu, "I Know the Relationships", AAAI 2019).

B videos, T segments, O objects, C actions; E holds the node vectors, and P = D^-½ (A + I) D^-½.

    classifier stream   w = GCN(E, P), on the whole graph; w_i is row i, scaled to length 1
    attention           V'_s = V_s + γ Σ_t softmax_t(g(V_s) · f(V_t)) h(V_t)
    instance stream     Z = GCN(a_o E_o, P of the objects alone), with a = Σ_t V'_t
    score               q_i = w_i · Σ_o M[i, o] Z_o, where M[i, o] is 1 if action i links to object o

Each GCN layer is H' = LeakyReLU(P H W).
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, normalize

from video.sampling import SEGMENTS
from zsar.core.adjacency import SparseGraph, symmetric_normalised
from zsar.core.convolution import GraphConvolution, aggregate

SLOPE = 0.2

# Larger activations leave the cache, and make the allocator ask the system for fresh pages every time.
_CPU_PIECE_VALUES = 7_000_000


class GraphInputs(nn.Module):
    """What the network reads of a graph. It holds no weights, so one network serves any graph."""

    vectors: Tensor
    reached: Tensor

    def __init__(self, vectors: Tensor, adjacency: sparse.csr_array, pooling: sparse.csr_array) -> None:
        """`vectors` is E [C + O, k], `adjacency` A [C + O, C + O] and `pooling` M [C, O]."""
        super().__init__()
        self.actions, self.pooling = pooling.shape[0], pooling
        self.register_buffer("vectors", vectors)
        self.whole = SparseGraph(symmetric_normalised(adjacency, self_loops=True))
        # An object that no path joins to a linked one cannot affect q, so the instance stream leaves it out.
        among_objects = adjacency[self.actions :, self.actions :]
        _, component = connected_components(among_objects, directed=False)
        reached = np.flatnonzero(np.isin(component, component[pooling.indices]))
        self.register_buffer("reached", torch.from_numpy(reached))
        self.objects = SparseGraph(symmetric_normalised(among_objects[reached][:, reached], self_loops=True))
        self.links = SparseGraph(pooling[:, reached].T)


class SegmentAttention(nn.Module):
    """[B, T, O] to a [B, O], the sum over time after self-attention.

    f, g and h are O → O, or pass through `rank` channels. Objects beyond the first O, which labels added
    after training bring with them, are summed unchanged.
    """

    def __init__(self, objects: int, rank: int | None) -> None:
        super().__init__()
        self.objects = objects
        self.f, self.g, self.h = (nn.Linear(objects, rank or objects, bias=False) for _ in range(3))
        self.expand = nn.Linear(rank, objects, bias=False) if rank else nn.Identity()
        self.gamma = nn.Parameter(torch.zeros(()))

    def forward(self, scores: Tensor) -> Tensor:
        known = scores[..., : self.objects]
        if scores.shape[1] > 1:
            weights = (self.g(known) @ self.f(known).mT).softmax(dim=-1)
            # h is linear and the result is summed over s, so h is needed once a video, not once a segment.
            known = weights.sum(dim=1, keepdim=True) @ known
        attended = nn.functional.pad(self.expand(self.h(known[:, 0])), (0, scores.shape[-1] - self.objects))
        # Fewer rows, as for a still, stand for all the segments.
        return (scores.sum(dim=1) + self.gamma * attended) * (SEGMENTS / scores.shape[1])


class TSGCN(nn.Module):
    gain: Tensor

    def __init__(self, dimensions: int, objects: int, widths: Sequence[int], attention_rank: int | None) -> None:
        super().__init__()
        sizes = list(itertools.pairwise([dimensions, *widths]))
        self.classifier_stream = nn.ModuleList(GraphConvolution(*size) for size in sizes)
        self.instance_stream = nn.ModuleList(GraphConvolution(*size) for size in sizes)
        self.attention = SegmentAttention(objects, attention_rank)
        # A fixed factor on q. Object scorers differ in scale, which would otherwise set the softmax's temperature.
        self.register_buffer("gain", torch.ones(()))

    def forward(self, scores: Tensor, graph: GraphInputs, classifiers: Tensor | None = None) -> Tensor:
        """Object scores [B, T, O] to q [B, C]. `classifiers` saves recomputing them for each batch."""
        classifiers = self.classifiers(graph) if classifiers is None else classifiers
        pooled = [aggregate(piece, graph.links).squeeze(-2) for piece in self.instances(scores, graph)]
        return torch.einsum("cbd,cd->bc", torch.cat(pooled, dim=1), classifiers)

    def classifiers(self, graph: GraphInputs) -> Tensor:
        """w [C, d], times the gain."""
        hidden = graph.vectors
        for layer in self.classifier_stream:
            hidden = leaky_relu(layer(hidden, graph.whole), SLOPE)
        return self.gain * normalize(hidden[: graph.actions], dim=-1)

    def instances(self, scores: Tensor, graph: GraphInputs) -> Iterator[Tensor]:
        """Z [O, B, d] of the reached objects, a few videos at a time."""
        first, *rest = self.instance_stream
        # (a_o E_o) W = a_o (E_o W), so the widest product is shared by the whole batch.
        projected = first.transform(graph.vectors[graph.actions + graph.reached])  # type: ignore[operator]
        videos_at_once = len(scores) if scores.is_cuda else max(_CPU_PIECE_VALUES // (projected.numel() or 1), 1)
        for amounts in self.attention(scores)[:, graph.reached].split(videos_at_once):
            scaled = amounts.T.contiguous().to(projected.dtype)[:, :, None] * projected[:, None]
            hidden = leaky_relu(aggregate(scaled, graph.objects).squeeze(-2), SLOPE)
            for layer in rest:
                hidden = leaky_relu(layer(hidden, graph.objects), SLOPE)
            yield hidden
