"""A nine-frame convolution with 3.6 multiplications a frame instead of 9 (Lavin and Gray, CVPR 2016).

Most of a paper-size network's work is in these. Five outputs of a five-tap filter g over nine inputs d are

    y = Aᵀ [(G g) ⊙ (Bᵀ d)]

where A and G evaluate polynomials at nine points, and B interpolates. Nine taps are two such filters, one tile apart.
"""

from functools import lru_cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from zsar.core.adjacency import SparseGraph

KERNEL = 9

_TILE = 5
# Small points and their reciprocals keep the rounding error near 1e-6. The ninth is infinity.
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2, 4)
_PRODUCTS = len(_POINTS) + 1
# Larger pieces leave the cache, and make the allocator ask the system for fresh pages every time.
_SEQUENCES_AT_ONCE = 4


def convolve_nine(features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As conv2d with padding 4 over the frames of [N, T, V, C_in], for a weight [C_out, C_in, 9, 1]."""
    out_channels, in_channels = weight.shape[:2]
    halves = torch.nn.functional.pad(weight[..., 0], (0, 1)).view(out_channels, in_channels, 2, _TILE)
    filters = torch.einsum("pt,oist->posi", torch.from_numpy(_evaluation(_TILE)).to(weight), halves)
    filters = filters.reshape(-1, 2, 1, in_channels).permute(0, 3, 1, 2)
    # Every output takes the product at the point 1 with weight 1, so a bias can ride on that one.
    biases = None if bias is None else torch.outer(torch.eye(_PRODUCTS).to(bias)[_POINTS.index(1)], bias).flatten()

    def convolve(piece: Tensor) -> Tensor:
        count, frames, joints, _ = piece.shape
        transform, restore = _transforms(count, frames, joints)
        tiles = transform(piece.reshape(-1, in_channels)).view(count, -1, joints, _PRODUCTS * in_channels)
        products = torch.nn.functional.conv2d(tiles.permute(0, 3, 1, 2), filters, biases, groups=_PRODUCTS)
        return restore(products.permute(0, 2, 3, 1).reshape(-1, out_channels)).view(count, frames, joints, -1)

    return torch.cat([convolve(piece) for piece in features.split(_SEQUENCES_AT_ONCE)])


def _evaluation(coefficients: int) -> np.ndarray:
    """[9, coefficients]: a polynomial's values at the points."""
    return np.vstack([np.vander(_POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


@lru_cache(maxsize=16)
def _transforms(count: int, frames: int, joints: int) -> tuple[SparseGraph, SparseGraph]:
    """Bᵀ and Aᵀ for every tile, as sums of rows: (n, frame, joint) to (n, tile, joint, point), and back."""
    tiles = -(-frames // _TILE)

    def over_tiles(block: np.ndarray, tile_count: int, first_frame: int) -> sparse.sparray:
        offset, point = np.nonzero(np.abs(block) > 1e-12)
        sequence, tile, joint = (axis.reshape(-1, 1) for axis in np.indices((count, tile_count, joints)))
        frame = tile * _TILE + first_frame + offset
        rows = (sequence * frames + frame) * joints + joint
        columns = ((sequence * tile_count + tile) * joints + joint) * _PRODUCTS + point
        inside = (frame >= 0) & (frame < frames)
        values = np.broadcast_to(block[offset, point], inside.shape)
        shape = (count * frames * joints, count * tile_count * joints * _PRODUCTS)
        return sparse.coo_array((values[inside], (rows[inside], columns[inside])), shape=shape)

    with torch.inference_mode(False):  # the cached result also serves training
        transform = SparseGraph(over_tiles(np.linalg.inv(_evaluation(_PRODUCTS)), tiles + 1, -(KERNEL // 2)))
        return transform, SparseGraph(over_tiles(_evaluation(_TILE).T, tiles, 0).T)
