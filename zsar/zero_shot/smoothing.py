"""From a probability at each step to stretches of time."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np


def best_paths(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Viterbi, on several chains at once: scores [T, chains, states] to a state for each step, [T, chains].

    Each chain's path maximises Σ scores[t, state], less change_costs[t] for each change at t.
    """
    totals = np.zeros(scores.shape[1:])
    stays = np.empty(scores.shape, bool)
    leaders = np.empty(scores.shape[:2], np.int16)
    for step, (row, cost) in enumerate(zip(scores, change_costs, strict=True)):
        leaders[step] = totals.argmax(axis=1)
        after_change = totals.max(axis=1, keepdims=True) - cost
        stays[step] = totals >= after_change
        totals = np.maximum(totals, after_change) + row
    paths = np.empty_like(leaders)
    paths[-1] = totals.argmax(axis=1)
    chains = np.arange(scores.shape[1])
    for step in range(len(scores) - 1, 0, -1):
        paths[step - 1] = np.where(stays[step, chains, paths[step]], paths[step], leaders[step])
    return paths


def runs(values: Iterable[object]) -> Iterator[slice]:
    """The stretches of equal values."""
    start = 0
    for _, group in itertools.groupby(values):
        stop = start + sum(1 for _ in group)
        yield slice(start, stop)
        start = stop
