import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import zsar
from literal.tsgcn import LiteralTSGCN
from toys import toy_problem
from zsar.zero_shot.scoring.observations import Observations
from zsar.zero_shot.tsgcn import fitting
from zsar.zero_shot.tsgcn import network as tsgcn
from zsar.zero_shot.tsgcn.fitting import train_model
from zsar.zero_shot.tsgcn.network import TSGCN, GraphInputs

ACTIONS, OBJECTS = 4, 9


@pytest.fixture(params=[None, 3], ids=["full attention", "low rank"])
def parts(request):
    torch.manual_seed(0)
    upper = sparse.triu(sparse.random_array((13, 13), density=0.4, rng=0, dtype=np.float32), 1)
    is_joined = np.arange(13) != 6  # one object stands apart
    adjacency = sparse.csr_array((upper + upper.T).toarray() * np.outer(is_joined, is_joined))
    links = sparse.csr_array(adjacency[:ACTIONS, ACTIONS:].sign().toarray() * np.float32([[1], [1], [1], [0]]))
    network, vectors = TSGCN(6, OBJECTS, (16, 8, 12), request.param), torch.randn(13, 6)
    network.attention.gamma.data.fill_(0.7)
    literal = LiteralTSGCN(network, vectors, torch.tensor(adjacency.toarray()), torch.tensor(links.toarray()))
    return network, GraphInputs(vectors, adjacency, links, 3), literal, torch.rand(5, 16, OBJECTS) - 0.5


def test_output_and_gradients_equal_the_literal_equations(parts, monkeypatch):
    network, inputs, literal, scores = parts
    monkeypatch.setattr(tsgcn, "_CPU_PIECE_VALUES", 2 * OBJECTS * 16)
    outputs = network(scores, inputs), literal(scores)
    torch.testing.assert_close(*outputs, rtol=1e-4, atol=1e-5)
    ours, theirs = (torch.autograd.grad(q.log_softmax(dim=1)[:, 0].sum(), list(network.parameters())) for q in outputs)
    assert all(gradient.any() for gradient in theirs)
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


@given(st.integers(0, 1000))
def test_any_graph_and_any_choice_of_actions_gives_the_literal_output_and_gradients(seed):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    upper = np.triu(random.random((24, 24)) * (random.random((24, 24)) < random.uniform(0, 0.2)), 1)
    adjacency, links = np.float32(upper + upper.T), np.float32(random.random((4, 20)) < 0.15)
    network, vectors, scores = TSGCN(6, 20, (16, 8, 4), None), torch.randn(24, 6), torch.randn(3, 2, 20)
    network.attention.gamma.data.fill_(0.7)
    scored = random.permutation(4)[:2]
    inputs = GraphInputs(vectors, sparse.csr_array(adjacency), sparse.csr_array(links), 3, scored)
    literal = LiteralTSGCN(network, vectors, torch.tensor(adjacency), torch.tensor(links))
    outputs = network(scores, inputs), 8 * literal(scores)[:, scored]  # two rows stand for 16 segments
    torch.testing.assert_close(*outputs, rtol=1e-3, atol=1e-3)
    ours, theirs = (torch.autograd.grad(q.sum(), list(network.parameters())) for q in outputs)
    torch.testing.assert_close(ours, theirs, rtol=1e-2, atol=1e-2)


def test_what_follows_from_the_equations(parts):
    network, inputs, _, scores = parts
    q = network(scores, inputs)
    torch.testing.assert_close(network(scores[:, torch.randperm(16)], inputs), q)
    torch.testing.assert_close(network(scores[2:3], inputs), q[2:3])
    torch.testing.assert_close(network(scores[:, :1], inputs), network(scores[:, :1].repeat(1, 16, 1), inputs))
    assert not q[:, 3].any()
    network.attention.gamma.data.zero_()
    torch.testing.assert_close(network(3 * scores, inputs), 3 * network(scores, inputs))


def test_the_papers_size():
    network = TSGCN(500, 1588, zsar.preset("paper").widths, None)
    sizes = [sum(p.numel() for p in part.parameters()) for part in network.children()]
    assert [round(size / 1e6, 2) for size in sizes] == [3.65, 3.65, 7.57]


@pytest.mark.parametrize("name", ["modern", "paper"])
def test_training_on_seen_classes_recognises_unseen_ones(name):
    graph, scores, actions = toy_problem()
    preset = zsar.preset(name, widths=(64, 32), epochs=20, learning_rate=2e-3, batch_size=16)
    model = train_model(graph, Observations(scores[actions < 5]), actions[actions < 5], preset)
    assert model.losses[-1] < model.losses[0] * 0.8
    logits = model.on(graph).logits(scores[actions >= 5])
    assert (logits[:, 5:].argmax(axis=1) + 5 == actions[actions >= 5]).mean() > 0.8
    np.testing.assert_allclose(model.on(graph).contributions(scores[-1], range(8)).sum(axis=1), logits[-1], rtol=1e-4)


def test_unseen_classes_are_not_negatives_in_the_loss():
    graph, scores, actions = toy_problem()
    model = train_model(graph, Observations(0 * scores[actions < 2]), actions[actions < 2], zsar.preset(epochs=1))
    assert model.losses == pytest.approx([np.log(2)])


def write_toy_matrices(folder):
    graph, scores, actions = toy_problem()
    for number, (matrix, action) in enumerate(zip(scores, actions, strict=True)):
        (folder / graph.actions[action]).mkdir(exist_ok=True)
        np.savez(folder / graph.actions[action] / f"{number}.npz", scores=matrix, objects=graph.objects)
    return graph


@pytest.fixture
def trainings(monkeypatch):
    """Each schedule that TS-GCN is trained with, and the network afterwards."""
    runs, real = [], fitting.fit
    monkeypatch.setattr(
        fitting,
        "fit",
        lambda network, loss, count, schedule, **rest: (
            runs.append((schedule, network)) or real(network, loss, count, schedule, **rest)
        ),
    )
    return runs


@pytest.mark.parametrize(("learning_rate", "best"), [(1e-3, 8), (3.0, 1)])
def test_the_epochs_are_chosen_under_the_schedule_that_then_trains(tmp_path, trainings, learning_rate, best):
    graph, preset = write_toy_matrices(tmp_path), zsar.preset(learning_rate=learning_rate, weight_decay=learning_rate)
    run = zsar.evaluate(tmp_path, graph=graph, preset=preset, protocol="80/20", max_splits=1, select_epochs=True)
    *tried, final = (schedule for schedule, _ in trainings)
    assert [schedule.epochs for schedule in tried] == [1, 2, 4, 8]
    assert final in tried and run.epochs_per_split == [final.epochs] == [best]


def test_the_attention_control_alone_has_no_attention(tmp_path, trainings):
    graph = write_toy_matrices(tmp_path)
    graph = dataclasses.replace(graph, edges=[edge._replace(source="user") for edge in graph.edges])
    run = zsar.evaluate(tmp_path, graph=graph, max_splits=1, controls=True)
    assert [method for method in run.results if method.startswith("tsgcn")] == [
        "tsgcn",
        "tsgcn-no-graph",
        "tsgcn-shuffled",
        "tsgcn-no-attention",
    ]
    # The third network is that of `fused-no-graph`, which has no links to learn through.
    assert [bool(network.attention.gamma != 0) for _, network in trainings] == [True, True, False, True, False]


def test_an_interrupted_training_goes_on_from_its_last_epoch(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    options, steps, real = (
        {"graph": write_toy_matrices(data), "preset": zsar.preset(batch_size=96)},
        [],
        torch.Tensor.backward,
    )
    unbroken = zsar.train(data, **options)

    def backward(loss):
        steps.append(loss)
        if len(steps) == 2:
            raise KeyboardInterrupt
        real(loss)

    monkeypatch.setattr(torch.Tensor, "backward", backward)
    with pytest.raises(KeyboardInterrupt):
        zsar.train(data, tmp_path / "model", **options)
    assert zsar.train(data, tmp_path / "model", **options).losses == unbroken.losses
    assert len(steps) == 2 + 3 and unbroken.folder is None
