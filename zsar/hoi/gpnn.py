"""GPNN (Qi, Wang, Jia, Shen and Zhu, ECCV 2018). Node v receives from node w. Each round shares its weights:

    link      A[v, w] = sigmoid(L(F[v, w]))
    message   m_vw = A[v, w] · [W_V h_v, W_V h_w, W_E e_vw], concatenated or summed;  m_v = Σ_w m_vw
    update    h_v ← GRU(m_v, h_v)

F is the last round's m_vw; in the first round, the same with A = 1. After the last round, a readout maps h_v
to labels. People and objects have their own GRU and readout. All tensors are [B, S, n, ...]: see `Scene`.
"""

import itertools
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from zsar.choices import Adjacency, Message
from zsar.core.convolution import aggregate
from zsar.hoi.scenes import Scene


@dataclass(frozen=True)
class Architecture:
    """Without `state_width`, h starts as the node features themselves, as in the paper.

    `graph` may replace the inferred adjacency with ones ("constant") or with self-edges alone ("none").
    `memory` adds a GRU over each node's steps before the readout.
    """

    node_features: int
    edge_features: int
    person_classes: int
    object_classes: int
    message_width: int
    link_widths: tuple[int, ...]
    is_video: bool
    state_width: int | None = None
    memory: Literal["none", "forwards", "both"] = "none"
    dropout: float = 0.0
    rounds: int = 3
    message: Message = "concatenate"
    graph: Adjacency = "inferred"


class LinkFunction(nn.Module):
    """F [B, S, n, n, d] to A [B, S, n, n], by 1x1 convolutions: an MLP, or in video an LSTM, on each edge.

    The LSTM starts afresh at each video's first step, and runs forwards only, so padding cannot reach it.
    """

    def __init__(self, features: int, widths: tuple[int, ...], is_video: bool) -> None:
        super().__init__()
        sizes = itertools.pairwise((features, *widths))
        self.layers = nn.ModuleList(nn.LSTM(*size) if is_video else nn.Linear(*size) for size in sizes)
        self.output = nn.Linear(widths[-1], 1)

    def forward(self, features: Tensor, is_edge: Tensor) -> Tensor:
        ever = is_edge.any(dim=1)
        hidden = features.transpose(0, 1)[:, ever]  # [S, real edges, d]
        for layer in self.layers:
            hidden = layer(hidden)[0] if isinstance(layer, nn.LSTM) else layer(hidden).relu()
        adjacency = features.new_zeros(is_edge.transpose(0, 1).shape)
        adjacency[:, ever] = self.output(hidden).squeeze(-1).sigmoid()
        return adjacency.transpose(0, 1) * is_edge


class Memory(nn.Module):
    """Adds to each node's states [B, S, n, d] a GRU's summary of its earlier steps, and perhaps its later ones."""

    def __init__(self, width: int, looks_ahead: bool) -> None:
        super().__init__()
        self.forwards = nn.GRU(width, width)
        self.backwards = nn.GRU(width, width) if looks_ahead else None

    def forward(self, states: Tensor, is_present: Tensor) -> Tensor:
        tracks = states.transpose(0, 1).flatten(1, 2)
        result = tracks + self.forwards(tracks)[0]
        if self.backwards:
            # Reverse each track within its own length, so that the padding still comes last.
            steps = torch.arange(len(tracks), device=states.device)[:, None]
            last = (is_present.transpose(0, 1).flatten(1) * steps).amax(dim=0)
            order = torch.where(steps <= last, last - steps, steps)[..., None].expand_as(tracks)
            result = result + self.backwards(tracks.gather(0, order))[0].gather(0, order)
        return result.unflatten(1, (len(states), -1)).transpose(0, 1)


class GPNN(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        width = a.state_width or a.node_features
        message_features = a.message_width * (3 if a.message == "concatenate" else 1)
        self.dropout = nn.Dropout(a.dropout)
        self.encode = nn.Sequential(nn.Linear(a.node_features, width), nn.Tanh()) if a.state_width else nn.Identity()
        self.node_weights = nn.Linear(width, a.message_width)
        self.edge_weights = nn.Linear(a.edge_features, a.message_width)
        self.link = LinkFunction(message_features, a.link_widths, a.is_video) if a.graph == "inferred" else None
        self.person_update, self.object_update = (nn.GRUCell(message_features, width) for _ in range(2))
        self.memory = None if a.memory == "none" else Memory(width, a.memory == "both")
        self.person_readout = nn.Linear(width, a.person_classes)
        self.object_readout = nn.Linear(width, a.object_classes)

    def forward(self, scenes: Scene) -> tuple[Tensor, Tensor, Tensor]:
        """Each node's logits as a person and as an object, and the last round's A."""
        is_edge = scenes.is_present[..., :, None] & scenes.is_present[..., None, :]
        states = self.encode(self.dropout(scenes.nodes.float()))
        # Edge features never change, and most of a padded batch's edges are padding.
        real_edges = self.edge_weights(self.dropout(scenes.edges[is_edge].float()))
        edges = real_edges.new_zeros((*is_edge.shape, real_edges.shape[-1])).index_put((is_edge,), real_edges)
        adjacency = is_edge.float()
        if self.architecture.graph == "none":
            adjacency = adjacency * torch.eye(is_edge.shape[-1], device=edges.device)

        sent = self.node_weights(states)
        link_input = self._each_message(sent, edges) if self.link else None
        for round_number in range(1, self.architecture.rounds + 1):
            if self.link:
                adjacency = self.link(link_input, is_edge)
            messages = self._summed_messages(sent, edges, adjacency)
            states = self._update(self.dropout(messages), states, scenes)
            if round_number < self.architecture.rounds:
                link_input = adjacency[..., None] * self._each_message(sent, edges) if self.link else None
                sent = self.node_weights(states)
        states = self.dropout(self.memory(states, scenes.is_present) if self.memory else states)
        return self.person_readout(states), self.object_readout(states), adjacency

    def _each_message(self, sent: Tensor, edges: Tensor) -> Tensor:
        """[W_V h_v, W_V h_w, W_E e_vw] for every pair."""
        return self._combine(*torch.broadcast_tensors(sent[..., :, None, :], sent[..., None, :, :], edges))

    def _summed_messages(self, sent: Tensor, edges: Tensor, adjacency: Tensor) -> Tensor:
        """m_v, term by term."""
        own = adjacency.sum(dim=-1, keepdim=True) * sent
        from_nodes = aggregate(sent, adjacency.mT[..., None, :, :])
        # Each receiver has its own edge features, so it is a graph with that one receiver.
        from_edges = aggregate(edges, adjacency[..., None, :, None])
        return self._combine(own, from_nodes.view_as(own), from_edges.view_as(own))

    def _combine(self, receiver: Tensor, sender: Tensor, edge: Tensor) -> Tensor:
        return (
            receiver + sender + edge
            if self.architecture.message == "sum"
            else torch.cat([receiver, sender, edge], dim=-1)
        )

    def _update(self, messages: Tensor, states: Tensor, scenes: Scene) -> Tensor:
        updated = torch.zeros_like(states)
        for update, kind in ((self.person_update, scenes.is_person), (self.object_update, ~scenes.is_person)):
            chosen = kind & scenes.is_present
            updated = updated.index_put((chosen,), update(messages[chosen], states[chosen]))
        return updated
