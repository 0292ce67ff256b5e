"""A training step of TS-GCN at the paper's size, beside version 0.2.0's on the same graph, weights and batch.

Usage: training_step.py GRAPH

It needs the git history. Each version runs in a process of its own, and their outputs and gradients are compared.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

RELEASE, WIDTHS, BATCH = "3eb2a13", (2048, 1024, 512), 48
UCF101_TRAINING_VIDEOS, SPLITS = 13_320 * 51 / 101, 50


def step(folder, version):
    """Saves the loss's inputs and gradients, and prints the seconds that the second step takes."""
    given = torch.load(folder / "given.pt")
    graph = given["vectors"], *(sparse.load_npz(folder / f"{name}.npz") for name in ("adjacency", "links"))
    seen = np.arange(0, graph[2].shape[0], 2)
    if version == "old":
        from zsar.zero_shot.tsgcn import TSGCN, GraphInputs

        inputs, columns = GraphInputs(*graph), seen
    else:
        from zsar.zero_shot.tsgcn.network import TSGCN, GraphInputs

        inputs, columns = GraphInputs(*graph, len(WIDTHS), seen), slice(None)
    torch.manual_seed(0)
    network = TSGCN(graph[0].shape[1], graph[2].shape[1], WIDTHS, None)
    network.attention.gamma.data.fill_(0.5)
    optimiser = torch.optim.Adam(network.parameters(), 0, fused=True)
    for _ in range(2):
        started = time.perf_counter()
        optimiser.zero_grad()
        logits = network(given["scores"], inputs)[:, columns]
        torch.nn.functional.cross_entropy(logits, torch.arange(BATCH) % len(seen)).backward()
        optimiser.step()
    print(time.perf_counter() - started)
    torch.save([logits.detach(), *(each.grad for each in network.parameters())], folder / f"{version}.pt")


def main(path):
    import zsar
    from timing import machine

    graph = zsar.Graph.load(path)
    with tempfile.TemporaryDirectory() as scratch:
        folder, adjacency, actions = Path(scratch), graph.adjacency(), len(graph.actions)
        sparse.save_npz(folder / "adjacency.npz", adjacency)
        sparse.save_npz(folder / "links.npz", adjacency[:actions, actions:])
        scores = (3 * torch.randn(BATCH, 16, len(graph.objects))).softmax(dim=-1)
        torch.save({"vectors": torch.tensor(graph.vectors), "scores": scores}, folder / "given.pt")
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        old, new = (
            float(subprocess.check_output([sys.executable, __file__, folder, version], env=os.environ | extra))
            for version, extra in {"old": {"PYTHONPATH": str(folder / "src")}, "new": {}}.items()
        )
        pairs = zip(torch.load(folder / "old.pt"), torch.load(folder / "new.pt"), strict=True)
        error = max(float((theirs - ours).norm() / theirs.norm()) for theirs, ours in pairs)
    hours = SPLITS * zsar.preset("paper").epochs * np.ceil(UCF101_TRAINING_VIDEOS / BATCH) * new / 3600
    print(f"{machine()}; {len(graph.objects)} objects: {new:.2f} s; 0.2.0 {old:.2f} s, {old / new:.1f} times")
    print(f"Largest relative difference of outputs and gradients: {error:.0e}")
    print(f"Training for {SPLITS} splits of all of UCF101 at this rate: {hours:.1f} hours")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else step(Path(sys.argv[1]), sys.argv[2])
