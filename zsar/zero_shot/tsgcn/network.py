"""TS-GCN (Gao, Zhang and Xu, "I Know the Relationships", AAAI 2019).

B videos, T segments, O objects, C actions; E holds the node vectors, and P = D^-½ (A + I) D^-½.

    classifier stream   w = GCN(E, P), on the whole graph; w_i is row i, scaled to length 1
    attention           V'_s = V_s + γ Σ_t softmax_t(g(V_s) · f(V_t)) h(V_t)
    instance stream     Z = GCN(a_o E_o, P of the objects alone), with a = Σ_t V'_t
    score               q_i = w_i · Σ_o M[i, o] Z_o, where M[i, o] is 1 if action i links to object o

V is the object scores, to the power `score_power`. Each GCN layer is H' = LeakyReLU(P H W).
"""

import itertools
import typing
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, normalize

from video.sampling import SEGMENTS
from zsar.core.adjacency import SparseGraph, symmetric_normalised
from zsar.core.convolution import GraphConvolution, aggregate

SLOPE = 0.2

# Larger activations leave the cache, and make the allocator ask the system for fresh pages every time.
_CPU_PIECE_VALUES = 7_000_000


class ReceptiveField(nn.Module):
    """All of P that some nodes' outputs depend on. Each layer computes only the rows that the next one reads."""

    senders: Tensor

    def __init__(self, propagation: sparse.csr_array, receivers: np.ndarray, layers: int) -> None:
        super().__init__()
        graphs: list[SparseGraph] = []
        for _ in range(layers):
            rows = propagation[receivers]
            receivers = np.unique(rows.indices)
            graphs.insert(0, SparseGraph(rows[:, receivers].T))
        self.graphs = nn.ModuleList(graphs)
        self.register_buffer("senders", torch.from_numpy(receivers).long())


class GraphInputs(nn.Module):
    """What the network reads of a graph. It holds no weights, so one network serves any graph."""

    vectors: Tensor
    linked: Tensor
    lone: Tensor

    def __init__(
        self,
        vectors: Tensor,
        adjacency: sparse.csr_array,
        pooling: sparse.csr_array,
        layers: int,
        scored: np.ndarray | None = None,
    ) -> None:
        """`vectors` is E [C + O, k], `adjacency` A [C + O, C + O] and `pooling` M [C, O].

        q is computed for the `scored` actions, by default for all.
        """
        super().__init__()
        self.actions = pooling.shape[0]
        scored = np.arange(self.actions) if scored is None else scored
        self.pooling = pooling[scored]
        self.register_buffer("vectors", vectors)
        self.of_actions = ReceptiveField(symmetric_normalised(adjacency, self_loops=True), scored, layers)

        among_objects = symmetric_normalised(adjacency[self.actions :, self.actions :], self_loops=True)
        linked = np.unique(self.pooling.indices).astype(np.int64)
        has_peers = np.diff(among_objects.indptr)[linked] > 1
        self.of_objects = ReceptiveField(among_objects, linked[has_peers], layers)
        self.register_buffer("lone", torch.from_numpy(linked[~has_peers]))
        linked = np.concatenate([linked[has_peers], linked[~has_peers]])
        self.register_buffer("linked", torch.from_numpy(linked))
        self.links = SparseGraph(self.pooling[:, linked].T)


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

    def __init__(
        self, dimensions: int, objects: int, widths: Sequence[int], attention_rank: int | None, score_power: float = 1
    ) -> None:
        super().__init__()
        self.score_power = score_power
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
        hidden = graph.vectors[graph.of_actions.senders]
        for layer, propagation in zip(self.classifier_stream, graph.of_actions.graphs, strict=True):
            hidden = leaky_relu(layer(hidden, propagation), SLOPE)
        return self.gain * normalize(hidden, dim=-1)

    def instances(self, scores: Tensor, graph: GraphInputs) -> Iterator[Tensor]:
        """Z [O, B, d] of the linked objects, a few videos at a time."""
        first, *rest = typing.cast(list[GraphConvolution], self.instance_stream)
        field, vectors = graph.of_objects, graph.vectors[graph.actions :]
        first_graph, *other_graphs = typing.cast(list[SparseGraph], field.graphs)
        # (a_o E_o) W = a_o (E_o W), so the widest product is shared by the whole batch.
        projected = first.transform(vectors[field.senders])
        # LeakyReLU(c x) = c LeakyReLU(x) for c > 0, so an object without peers needs the layers once for each sign.
        by_sign = torch.stack([vectors[graph.lone], -vectors[graph.lone]], dim=1)
        for layer in (first, *rest):
            by_sign = leaky_relu(layer.transform(by_sign), SLOPE)

        videos_at_once = len(scores) if scores.is_cuda else max(_CPU_PIECE_VALUES // (projected.numel() or 1), 1)
        scores = scores.sign() * scores.abs() ** self.score_power
        for amounts in self.attention(scores).to(projected.dtype).T.split(videos_at_once, dim=1):
            scaled = amounts[field.senders, :, None] * projected[:, None]
            hidden = leaky_relu(aggregate(scaled, first_graph).squeeze(-2), SLOPE)
            for layer, propagation in zip(rest, other_graphs, strict=True):
                hidden = leaky_relu(layer(hidden, propagation), SLOPE)
            own = amounts[graph.lone]
            yield torch.cat([hidden, torch.stack([own, -own], dim=-1).relu() @ by_sign])
