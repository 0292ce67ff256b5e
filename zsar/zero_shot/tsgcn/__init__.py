"""TS-GCN: the network, its training, and the stored model."""
