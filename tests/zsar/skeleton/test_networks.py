import numpy as np
import pytest
import torch

from literal import skeleton as literal
from zsar.skeleton import Recipe, SkeletonModel, graphs, import_agcn, load_layout
from zsar.skeleton.agcn import AdaptiveLayer, agcn
from zsar.skeleton.authors import load_authors_state
from zsar.skeleton.feed import Feed
from zsar.skeleton.pbgcn import PartGraphs, pbgcn
from zsar_base.errors import ZsarError

NTU = load_layout("ntu25")
SHAPE, WIDTHS = (2, 25, 3), (8, 8, 16, 16)


@pytest.mark.parametrize(("model", "parameters"), [("pbgcn", 3_553_514), ("agcn", 3_469_510)])
def test_the_papers_sizes(model, parameters):
    networks = SkeletonModel.untrained(Feed(Recipe(model, "paper"), NTU, 2, 3, 1), list(map(str, range(60)))).networks
    assert {sum(p.numel() for p in network.parameters()) for network in networks.values()} == {parameters}


def randomised(network):
    torch.manual_seed(0)
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            value.copy_(
                torch.rand_like(value) + 0.5
                if name.endswith(("running_var", "bn.weight", "mask"))
                else torch.randn_like(value) / 5
            )
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    return network


def build(model):
    """Ours, the literal one, and a function that carries the literal one's tensors over."""
    if model == "agcn":
        fixed = graphs.direction_graphs(NTU)
        return (
            agcn(SHAPE, 5, fixed, widths=WIDTHS),
            literal.Network(literal.AdaptiveBlock, fixed, SHAPE, 5, WIDTHS),
            load_authors_state,
        )
    parts = graphs.part_graphs(NTU, NTU.divided(4).values())
    ours, theirs = (
        pbgcn(SHAPE, 5, parts, widths=WIDTHS, dropout=0),
        literal.Network(literal.PartBlock, parts, SHAPE, 5, WIDTHS),
    )
    return ours, theirs, lambda network, state: network.load_state_dict(literal.pbgcn_state(state))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("model", ["agcn", "pbgcn"])
def test_every_layers_output_and_gradients_equal_the_literal_ones(model, training):
    ours, theirs, carry = build(model)
    carry(ours, randomised(theirs).state_dict())
    outputs = [], []
    for number, block in enumerate(ours.blocks, 1):
        block.register_forward_hook(lambda _, __, result: outputs[0].append(result.permute(0, 3, 1, 2)))
        getattr(theirs, f"l{number}").register_forward_hook(lambda _, __, result: outputs[1].append(result))
    clips = torch.randn(3, 2, 13, 25, 3)
    outputs[0].append(ours.train(training)(clips))
    outputs[1].append(theirs.train(training)(clips.permute(0, 4, 2, 3, 1)))
    assert len(outputs[0]) == len(WIDTHS) + 1
    for one, other in zip(*outputs, strict=True):
        torch.testing.assert_close(one, other, rtol=1e-3, atol=1e-4 * other.abs().max().item())

    for each in outputs:
        each[-1].log_softmax(dim=1)[:, 0].sum().backward()
    expected = build(model)[0]
    carry(expected, theirs.state_dict() | {name: p.grad for name, p in theirs.named_parameters()})
    for (name, parameter), gradient in zip(ours.named_parameters(), expected.parameters(), strict=True):
        assert (parameter.grad - gradient).norm() <= 5e-3 * gradient.norm() + 1e-5, name


def test_agcns_fixed_graphs_follow_the_ntu_tree():
    own, from_parent, from_children = graphs.direction_graphs(NTU).numpy()
    parents = [2, 21, 21, 3, 21, 5, 6, 7, 21, 9, 10, 11, 1, 13, 14, 15, 1, 17, 18, 19, 21, 23, 8, 25, 12]
    assert [parent + 1 for parent in NTU.parents] == parents
    assert (own == np.eye(25)).all()
    assert (from_parent[20, 1], from_parent[1, 20], from_parent.sum()) == (1, 0, 24)
    assert from_children[[1, 2, 4, 8], 20].tolist() == [0.25] * 4 and from_children[3, 2] == 1


def test_pbgcns_parts_are_the_published_chains():
    chains = [
        [[4, 3, 21], [5, 21, 9]],
        [[5, 6, 7, 8, 23, 22], [9, 10, 11, 12, 25, 24]],
        [[5, 21, 9], [21, 2, 1], [13, 1, 17]],
        [[1, 13, 14, 15, 16], [1, 17, 18, 19, 20]],
    ]
    for part, graph in zip(chains, graphs.part_graphs(NTU, NTU.divided(4).values())[1:].numpy(), strict=True):
        bones = np.zeros((26, 26))
        for chain in part:
            bones[chain[:-1], chain[1:]] = bones[chain[1:], chain[:-1]] = 1
        degrees = np.maximum(bones.sum(axis=0), 1)
        np.testing.assert_allclose(graph, (bones / np.sqrt(np.outer(degrees, degrees)))[1:, 1:], rtol=1e-6)


def test_shared_weights_and_merging_across_edges():
    parts = list(NTU.divided(4).values())
    plain, crossing = graphs.part_graphs(NTU, parts), graphs.crossing_graphs(NTU, parts)
    torch.testing.assert_close(PartGraphs(plain, None, shared=True)()[1], plain[1:].sum(dim=0))
    arms = PartGraphs(plain, crossing, shared=False)()[2]
    # The top of the spine is outside the arms, and takes the mean of what the two shoulders get there.
    torch.testing.assert_close(arms[:, 20], (plain[2][:, 4] + plain[2][:, 8]) / 2)
    torch.testing.assert_close(arms[:, :20], plain[2][:, :20])


def test_each_of_agcns_graphs_can_be_switched():
    fixed = graphs.direction_graphs(NTU)
    stgcn, without_fixed = AdaptiveLayer(4, 8, fixed, ["mask"]), AdaptiveLayer(4, 8, fixed, ["learned", "sample"])
    stgcn.mask.data.mul_(2)
    assert torch.equal(stgcn.shared_graph(), 2 * fixed) and stgcn.embedding is None
    assert torch.equal(without_fixed.shared_graph(), without_fixed.learned)
    torch.testing.assert_close(without_fixed.sample_graph(torch.randn(2, 5, 25, 4)).sum(dim=-2), torch.ones(2, 3, 25))


def test_the_authors_checkpoints_load_in_both_namings(tmp_path):
    theirs = literal.Network(literal.AdaptiveBlock, graphs.direction_graphs(NTU), SHAPE, 60).eval()
    state = theirs.state_dict()
    assert state["l5.gcn1.conv_a.0.weight"].shape == (32, 64, 1, 1) and "l5.residual.bn.weight" in state
    older = {
        f"module.{k}".replace(".down.", ".conv_res.").replace(".l1.", ".l1a."): v
        for k, v in state.items()
        if "tracked" not in k
    }
    for name, weights in {"new": state, "old": older, "extra": state | {"l11.gcn1.PA": torch.ones(1)}}.items():
        torch.save(weights, tmp_path / name)
    model, clips = import_agcn(joint=tmp_path / "new", bone=tmp_path / "old"), torch.randn(1, 2, 12, 25, 3)
    for network in model.networks.values():
        torch.testing.assert_close(network(clips), theirs(clips.permute(0, 4, 2, 3, 1)), atol=1e-4, rtol=1e-3)
    with pytest.raises(ZsarError, match=r"does not use, such as l11\.gcn1\.PA"):
        import_agcn(joint=tmp_path / "extra")
    with pytest.raises(ZsarError, match="does not fit the layout kinect20"):
        import_agcn(joint=tmp_path / "new", layout="kinect20")
