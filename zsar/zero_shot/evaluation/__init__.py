"""Measuring accuracy on unseen classes: protocols, trials, controls and metrics."""
