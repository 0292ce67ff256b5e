import dataclasses

import pytest
import torch

from literal.gpnn import literal_gpnn
from zsar.hoi import losses
from zsar.hoi.gpnn import GPNN, Architecture
from zsar.hoi.scenes import Scene, batch_of

VIDEO = Architecture(5, 4, 3, 2, message_width=6, link_widths=(7, 5), is_video=True, state_width=8, memory="both")
VARIANTS = {
    "video": VIDEO,
    "paper": dataclasses.replace(VIDEO, state_width=None, memory="none"),
    "image": dataclasses.replace(VIDEO, is_video=False, memory="none", message="sum"),
}


@pytest.fixture(params=VARIANTS)
def network(request):
    torch.manual_seed(0)
    return GPNN(VARIANTS[request.param])


def scene(steps, nodes):
    is_person = (torch.arange(nodes) == 0).expand(steps, -1)
    unknown = torch.full((steps, nodes, nodes), -1)
    return Scene(
        torch.randn(steps, nodes, 5),
        torch.randn(steps, nodes, nodes, 4),
        torch.ones_like(is_person),
        is_person,
        unknown[..., 0],
        unknown,
    )


def alone(network, one):
    return tuple(output[0] for output in network(batch_of([one])))


def test_output_and_gradients_equal_the_loop_over_nodes(network):
    one = scene(3, 4)
    outputs = alone(network, one), literal_gpnn(network, one)
    torch.testing.assert_close(*outputs)
    ours, theirs = (
        torch.autograd.grad(sum(part.sin().sum() for part in each), list(network.parameters())) for each in outputs
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_permuting_nodes_permutes_outputs(network):
    one, order = scene(3, 4), [2, 0, 3, 1]
    moved = dataclasses.replace(
        one, nodes=one.nodes[:, order], edges=one.edges[:, order][:, :, order], is_person=one.is_person[:, order]
    )
    as_person, as_object, adjacency = alone(network, one)
    torch.testing.assert_close(
        alone(network, moved), (as_person[:, order], as_object[:, order], adjacency[:, order][:, :, order])
    )


def test_padding_batch_mates_and_earlier_videos_change_nothing(network):
    one = scene(3, 2)
    expected = alone(network, one)
    alone(network, scene(3, 2))
    as_person, as_object, adjacency = network(batch_of([scene(7, 5), one, scene(1, 1)]))
    torch.testing.assert_close((as_person[1, :3, :2], as_object[1, :3, :2], adjacency[1, :3, :2, :2]), expected)
    assert not adjacency[1, :, 2:].any() and not adjacency[1, 3:].any()


def test_round_two_sees_round_ones_states(network):
    calls = []
    network.person_update.register_forward_hook(lambda _, inputs, result: calls.append((inputs[1], result)))
    alone(network, scene(2, 3))
    assert len(calls) == 3
    assert torch.equal(calls[1][0], calls[0][1]) and not torch.equal(calls[1][0], calls[0][0])


def test_the_link_remembers_earlier_segments_and_never_sees_later_ones():
    network, one = GPNN(dataclasses.replace(VIDEO, memory="forwards")), scene(3, 2)
    changed = dataclasses.replace(one, edges=one.edges + torch.tensor([0, 1, 0]).view(3, 1, 1, 1))
    for before, after in zip(alone(network, one), alone(network, changed), strict=True):
        assert torch.equal(before[0], after[0]) and not torch.equal(before[2], after[2])


@pytest.mark.parametrize(("graph", "is_heard"), [("none", False), ("constant", True)])
def test_without_a_graph_no_other_node_is_heard(graph, is_heard):
    network, one = GPNN(dataclasses.replace(VIDEO, graph=graph)), scene(2, 3)
    changed = dataclasses.replace(one, nodes=one.nodes + torch.tensor([0, 1, 1]).view(3, 1))
    assert torch.equal(alone(network, one)[0][:, 0], alone(network, changed)[0][:, 0]) != is_heard


def test_losses_worked_out_by_hand():
    assert losses.adjacency_loss(torch.tensor([0.9, 0.2, 0.4, 0.7]), torch.tensor([1, 0, 0, -1])) == pytest.approx(0.2)
    assert losses.hinge_loss(torch.tensor([1.0, 4, -1, 9]), torch.tensor([1, 1, 0, -1]), 5) == pytest.approx(
        (5 * 2 + 0 + 2) / 3
    )
