"""Each model at its paper's size beside its literal transcription, in float32, with the outputs compared.

Usage: models.py [tsgcn] [agcn] [pbgcn] [gpnn]
"""

import dataclasses
import statistics
import sys
import time

import numpy as np
import torch
from scipy import sparse

from literal import skeleton as literal
from literal.gpnn import literal_gpnn
from literal.tsgcn import LiteralTSGCN
from timing import machine
from zsar.hoi import GpnnRecipe
from zsar.hoi.gpnn import GPNN
from zsar.hoi.scenes import Scene, batch_of
from zsar.skeleton import graphs, load_layout
from zsar.skeleton.agcn import agcn
from zsar.skeleton.authors import load_authors_state
from zsar.skeleton.pbgcn import pbgcn
from zsar.zero_shot.tsgcn.network import TSGCN, GraphInputs

ROUNDS = 2


def milliseconds(*runs):
    """The runs take turns, so that a drift in the machine's speed falls on all of them."""
    seconds = [[] for _ in runs]
    for _ in range(ROUNDS + 1):
        for run, times in zip(runs, seconds, strict=True):
            started = time.perf_counter()
            run()
            times.append(time.perf_counter() - started)
    return [1000 * statistics.median(times[1:]) for times in seconds]


def compare(name, ours, theirs):
    our, their = milliseconds(ours, theirs)
    print(f"{name}: {our:.1f} ms; literal {their:.1f} ms, {their / our:.2f} times", flush=True)


def training_step(module, forward):
    optimiser = torch.optim.SGD(module.parameters(), lr=1e-6)

    def step():
        optimiser.zero_grad()
        forward().logsumexp(dim=-1).mean().backward()
        optimiser.step()

    return step


def check_equal(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3 * float(theirs.abs().max()))


def time_tsgcn(actions=101, objects=1588, batch=48):
    random = np.random.default_rng(0)
    edges = sparse.random_array((actions + objects,) * 2, density=0.005, rng=random, dtype=np.float32)
    adjacency = (edges + edges.T).tocsr()
    links = sparse.random_array((actions, objects), density=100 / objects, rng=random, dtype=np.float32).tocsr().sign()
    vectors, scores = torch.randn(actions + objects, 500) / 22, (3 * torch.randn(batch, 16, objects)).softmax(dim=-1)
    network, inputs = TSGCN(500, objects, (2048, 1024, 512), None), GraphInputs(vectors, adjacency, links, 3)
    network.attention.gamma.data.fill_(0.5)
    dense = LiteralTSGCN(network, vectors, torch.tensor(adjacency.toarray()), torch.tensor(links.toarray()))
    with torch.inference_mode():
        ours, theirs = network.classifiers(inputs), dense.classifiers()
        check_equal(network(scores, inputs), dense(scores))
        compare("TS-GCN inference", lambda: network(scores, inputs, ours), lambda: dense(scores, theirs))
    compare(
        "TS-GCN training step",
        training_step(network, lambda: network(scores, inputs)),
        training_step(network, lambda: dense(scores)),
    )


def time_skeleton(name, batch=4):
    layout = load_layout("ntu25")
    if name == "agcn":
        shape, fixed = (2, 25, 3), graphs.direction_graphs(layout)
        ours, theirs = (
            agcn(shape, 60, fixed, widths=literal.WIDTHS),
            literal.Network(literal.AdaptiveBlock, fixed, shape, 60),
        )
        load_authors_state(ours, theirs.state_dict())
    else:
        shape, parts = (2, 25, 15), graphs.part_graphs(layout, layout.divided(4).values())
        ours, theirs = (
            pbgcn(shape, 60, parts, widths=literal.WIDTHS),
            literal.Network(literal.PartBlock, parts, shape, 60),
        )
        ours.load_state_dict(literal.pbgcn_state(theirs.state_dict()))
    clips = torch.randn(batch, 2, 300, 25, shape[2])
    their_clips = clips.permute(0, 4, 2, 3, 1).contiguous()
    with torch.inference_mode():
        check_equal(ours.eval()(clips), theirs.eval()(their_clips))
        compare(f"{name} inference", lambda: ours(clips), lambda: theirs(their_clips))
    steps = training_step(ours.train(), lambda: ours(clips)), training_step(theirs.train(), lambda: theirs(their_clips))
    compare(f"{name} training step", *steps)


def time_gpnn(videos=6):
    """The default size, on a batch of videos of CAD-120's usual dimensions."""

    def scene(steps, nodes):
        is_person, labels = (torch.arange(nodes) == 0).expand(steps, -1), torch.zeros(steps, nodes)
        features = (torch.rand(steps, nodes, 810) < 0.5), (torch.rand(steps, nodes, nodes, 800) < 0.5)
        return Scene(*features, torch.ones_like(is_person), is_person, labels, torch.zeros(steps, nodes, nodes))

    scenes = [scene(6 + 2 * number, 2 + number % 4) for number in range(videos)]
    network = GPNN(
        dataclasses.replace(GpnnRecipe().architecture("cad120", scenes[0], (10, 12), looks_ahead=True), dropout=0)
    )

    def ours():
        return network(batch := batch_of(scenes))[0][batch.is_present]

    def theirs():
        return torch.cat([literal_gpnn(network, scene)[0].flatten(0, 1) for scene in scenes])

    check_equal(ours().detach(), theirs().detach())
    compare("GPNN training step", training_step(network, ours), training_step(network, theirs))


if __name__ == "__main__":
    print(machine())
    torch.manual_seed(0)
    timers = {
        "tsgcn": time_tsgcn,
        "agcn": lambda: time_skeleton("agcn"),
        "pbgcn": lambda: time_skeleton("pbgcn"),
        "gpnn": time_gpnn,
    }
    for model in sys.argv[1:] or timers:
        timers[model]()
