"""Small array functions. SciPy has them too, but importing it would slow every `classify`."""

import numpy as np

_ROWS_IN_CACHE = 128


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1; zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    peak = logits.max(axis=-1)
    return peak + np.log(np.exp(logits - peak[..., None]).sum(axis=-1))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def logit(probabilities: np.ndarray) -> np.ndarray:
    """The inverse of `sigmoid`, kept finite."""
    return np.log(probabilities + 1e-15) - np.log(1 - probabilities + 1e-15)


def top_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest values of a vector are, largest first; ties go to the earlier one."""
    if count <= 0:
        return np.empty(0, int)
    cutoff = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    candidates = np.flatnonzero(values >= cutoff)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def dot_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """rows [n, D] times othersᵀ [D, m], one pair at a time.

    A matrix product would start BLAS threads, which spin on the cores that the networks need, and its rounding would
    depend on their number and on the other rows.
    """
    products = np.empty((len(rows), len(others)), np.result_type(rows, others))
    for start in range(0, len(others), _ROWS_IN_CACHE):
        block = slice(start, start + _ROWS_IN_CACHE)
        np.vecdot(rows[:, None], others[block], out=products[:, block])
    return products


def in_pieces(count: int, size: int) -> list[range]:
    """range(count), cut into ranges of at most `size`."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
