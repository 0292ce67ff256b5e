"""Recognising unseen actions: object scores, the four methods, TS-GCN and its protocols."""
