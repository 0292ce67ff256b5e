"""TS-GCN with dense matrices, one step of the paper at a time."""

import torch
from torch.nn.functional import leaky_relu, normalize


def propagation(adjacency):
    looped = adjacency + torch.eye(len(adjacency), dtype=adjacency.dtype)
    scale = looped.sum(dim=1).rsqrt()
    return scale[:, None] * looped * scale


def gcn(features, graph, layers):
    for layer in layers:
        features = leaky_relu(graph @ features @ layer.weight[:, 0].T, 0.2)
    return features


class LiteralTSGCN:
    """Reads the weights of a `TSGCN`, so that both put their gradients in the same place."""

    def __init__(self, network, vectors, adjacency, links):
        self.network, self.vectors, self.links, self.actions = network, vectors, links, len(links)
        self.whole = propagation(adjacency)
        self.objects = propagation(adjacency[self.actions :, self.actions :])

    def classifiers(self):
        return normalize(gcn(self.vectors, self.whole, self.network.classifier_stream)[: self.actions], dim=1)

    def __call__(self, scores, classifiers=None):
        attention = self.network.attention
        alpha = torch.einsum("bso,bto->bst", attention.g(scores), attention.f(scores)).softmax(dim=2)
        attended = scores + attention.gamma * alpha @ attention.expand(attention.h(scores))
        features = attended.sum(dim=1)[:, :, None] * self.vectors[self.actions :]
        instances = gcn(features, self.objects, self.network.instance_stream)
        return ((self.classifiers() if classifiers is None else classifiers) * (self.links @ instances)).sum(dim=2)
