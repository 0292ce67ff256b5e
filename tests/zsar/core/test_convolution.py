import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from zsar.core.adjacency import SparseGraph, symmetric_normalised
from zsar.core.convolution import GraphConvolution, aggregate, pointwise


def test_normalisation_of_a_path_written_out_by_hand():
    path = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]])
    looped = [[1 / 3, 2 / 12**0.5, 0, 0], [2 / 12**0.5, 1 / 4, 1 / 8**0.5, 0], [0, 1 / 8**0.5, 1 / 2, 0], [0, 0, 0, 1]]
    bare = [[0, 2 / 6**0.5, 0, 0], [2 / 6**0.5, 0, 1 / 3**0.5, 0], [0, 1 / 3**0.5, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(symmetric_normalised(path, self_loops=True).toarray(), looped, rtol=1e-6)
    np.testing.assert_allclose(symmetric_normalised(path, self_loops=False).toarray(), bare, rtol=1e-6)


@given(st.integers(1, 12), st.integers(0, 1000))
def test_the_largest_eigenvalue_of_a_normalised_graph_is_one(nodes, seed):
    upper = sparse.random_array((nodes, nodes), density=0.3, rng=seed)
    eigenvalues = np.linalg.eigvalsh(symmetric_normalised(upper + upper.T, self_loops=True).toarray())
    assert eigenvalues.max() == pytest.approx(1, abs=1e-5) and eigenvalues.min() > -1


@pytest.mark.parametrize(
    "graph_shape", [(3, 5, 4), (2, 1, 3, 5, 4), (1, 5, 4)], ids=["stacked", "per sample", "single"]
)
@pytest.mark.parametrize(("out_channels", "bias"), [(2, False), (7, True)])
def test_the_layer_equals_its_sum(graph_shape, out_channels, bias):
    torch.manual_seed(0)
    layer = GraphConvolution(6, out_channels, graph_shape[-3], bias=bias)
    features, graph = torch.randn(2, 3, 5, 6), torch.randn(graph_shape)
    expected = torch.einsum("okc,btkvw,btvc->btwo", layer.weight, graph.expand(2, 3, *graph_shape[-3:]), features)
    if bias:
        expected = expected + torch.nn.init.normal_(layer.bias).sum(dim=0)
    torch.testing.assert_close(layer(features, graph), expected, atol=1e-5, rtol=1e-5)


@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 1000))
def test_sparse_and_dense_graphs_agree_with_their_gradients(senders, receivers, seed):
    matrix = sparse.random_array((senders, receivers), density=0.4, rng=seed, dtype=np.float32)
    features = torch.randn(senders, 2, 3, generator=torch.manual_seed(seed), requires_grad=True)
    ours = aggregate(features, SparseGraph(matrix))
    dense = aggregate(features.transpose(0, 1), torch.tensor(matrix.toarray())[None]).transpose(0, 1)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(result.square().sum(), features) for result in (ours, dense)))


def test_a_large_pointwise_product_equals_a_linear_layer():
    layer, features = torch.nn.Linear(64, 96), torch.randn(50, 70, 64)
    torch.testing.assert_close(pointwise(features, layer.weight, layer.bias), layer(features), atol=1e-5, rtol=1e-5)
