"""Graphs as the convolution reads them: G[v, w] is how much of sender v's features receiver w gets."""

import math
import warnings

import numpy as np
import scipy
import torch
from torch import Tensor, nn


def symmetric_normalised(
    adjacency: "scipy.sparse.sparray | np.ndarray", *, self_loops: bool
) -> "scipy.sparse.csr_array":
    """D^-½ A D^-½, with D the row sums of A, after A ← A + I if `self_loops`. Isolated nodes get zero rows."""
    matrix = scipy.sparse.csr_array(adjacency, dtype=np.float64)
    if self_loops:
        matrix = matrix + scipy.sparse.eye_array(matrix.shape[0])
    degrees = matrix.sum(axis=1)
    scale = scipy.sparse.diags_array(np.divide(1, np.sqrt(degrees), out=np.zeros_like(degrees), where=degrees > 0))
    return scipy.sparse.csr_array(scale @ matrix @ scale, dtype=np.float32)


class SparseGraph(nn.Module):
    """A fixed graph [senders, receivers] too large to hold densely. It follows its model between devices."""

    forwards: Tensor
    backwards: Tensor

    def __init__(self, matrix: "scipy.sparse.sparray") -> None:
        super().__init__()
        self.senders, self.receivers = matrix.shape
        self.register_buffer("forwards", _as_tensor(matrix.T), persistent=False)
        self.register_buffer("backwards", _as_tensor(matrix), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """[senders, ...] to [receivers, ...]."""
        width = math.prod(features.shape[1:])  # -1 would be ambiguous where there are no senders
        gathered = _SparseProduct.apply(self.forwards, self.backwards, features.reshape(self.senders, width))
        return gathered.view(self.receivers, *features.shape[1:])

    def extra_repr(self) -> str:
        return f"{self.senders} -> {self.receivers}"


class _SparseProduct(torch.autograd.Function):
    """torch would transpose the sparse matrix anew in every backward pass."""

    @staticmethod
    def forward(
        context: torch.autograd.function.FunctionCtx, matrix: Tensor, transposed: Tensor, dense: Tensor
    ) -> Tensor:
        context.transposed = transposed  # type: ignore[attr-defined]
        return _times(matrix, dense)

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, _times(context.transposed, gradient)  # type: ignore[attr-defined]


def _times(matrix: Tensor, dense: Tensor) -> Tensor:
    """Each row of the result is a weighted sum of rows, which `embedding_bag` does on every device and dtype."""
    return nn.functional.embedding_bag(
        matrix.col_indices(),
        dense.detach().contiguous(),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values().to(dense.dtype),
        include_last_offset=True,
    )


def _as_tensor(matrix: "scipy.sparse.sparray") -> Tensor:
    rows = scipy.sparse.csr_array(matrix, dtype=np.float32)
    rows.sort_indices()
    starts, columns = (torch.tensor(part, dtype=torch.int64) for part in (rows.indptr, rows.indices))
    with warnings.catch_warnings(action="ignore"):  # "CSR support is in beta"
        return torch.sparse_csr_tensor(starts, columns, torch.tensor(rows.data), rows.shape)
