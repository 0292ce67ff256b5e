"""Trains the movement network on CMU's motion capture, and writes it into the package.

Usage: train_movements.py CMU_MOCAP.npz [STEPS]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch

from mocap import synthesis
from mocap.body import RATE, Body
from mocap.filming import filmed
from mocap.labelling import REVERSALS, labels_of
from video.encoders.compiler import compile_network
from video.people.movements import CHANNELS, NETWORK_FILE, PARENTS, WINDOW_FRAMES, WINDOW_SECONDS, movements, signals
from zsar.core.schedule import Schedule
from zsar.core.training import fit, seeded
from zsar.skeleton import Layout
from zsar.skeleton.agcn import agcn
from zsar.skeleton.graphs import direction_graphs

WIDTHS, KERNEL = (32, 32, 64, 96), 5
STEPS, BATCH, EPOCHS = 8000, 48, 10
SYNTHESISED = 600  # of each kind
# What people do all day is drawn this many times as often as the rest.
COMMON_WEIGHT = 3
COMMON = {"standing still", "sitting still", "sitting down", "standing up", "falling", "walking", "running", "jumping"}
# Without the legs these cannot be told, so they are seldom cropped.
OF_THE_LEGS = {
    "kicking",
    "kneeling",
    "crouching",
    "crouching down",
    "rising from a crouch",
    "sitting on the floor",
    "hopping",
    "limping",
    "marching",
    "creeping",
    "staggering",
    "stepping sideways",
    "balancing",
    "climbing stairs",
    "going down stairs",
}
# The root leaps in these trials.
BROKEN = {"07_12", "09_10", "20_10", "28_01", "104_01", "104_18", "104_21", "104_38", "138_54"}
OPPOSITES = REVERSALS | {back: forth for forth, back in REVERSALS.items()}


def labelled_trials(file, random):
    """Pairs of positions and a label for each frame: the real trials, what is synthesised, and their reversals."""
    data = np.load(file)
    pieces = np.split(data["positions"].astype(np.float32), data["offsets"][1:-1])
    real = [
        (own, labels_of(own, str(text)))
        for own, text, name in zip(pieces, data["text"], data["id"], strict=True)
        if name not in BROKEN and len(own) > 5
    ]
    trials = [*real, *synthesised(real, random)]
    backwards = [
        (own[::-1], np.array([OPPOSITES.get(name, "") for name in labels[::-1]], object)) for own, labels in trials
    ]
    return [*trials, *(trial for trial in backwards if any(trial[1]))]


def synthesised(real, random):
    positions, labels = (np.concatenate(part) for part in zip(*real, strict=True))
    age = np.concatenate([np.arange(len(own)) for own, _ in real])
    body = Body(positions)
    is_on_ground = body.lower_foot < 0.15

    def frames_of(*names):
        return np.flatnonzero(np.isin(labels, names) & (age > RATE) & is_on_ground)

    starts = [
        frames_of("walking"),
        frames_of("standing still"),
        frames_of("standing still"),
        frames_of("sitting still"),
    ]
    halfways = [
        np.flatnonzero(holds & is_on_ground)
        for holds in (body.crouches, body.kneels, body.is_on_all_fours, body.sits_on_floor)
    ]
    ends = {
        "falling": body.lies,
        "lying down": body.lies,
        "bending down": body.bends,
        "crouching down": body.crouches | body.kneels,
    }
    ends = {name: np.flatnonzero(holds & is_on_ground) for name, holds in ends.items()}
    for number in range(SYNTHESISED):
        for name in ("falling", list(ends)[1 + number % 3]):
            may_sit = name != "crouching down" and random.random() < (0.15 if name == "falling" else 0.5)
            start = random.choice(starts[3 if may_sit else random.integers(3)])
            poses = (
                positions[random.choice(halfways[random.integers(len(halfways))])],
                positions[random.choice(ends[name])],
            )
            yield synthesis.descent(random, name, positions[start - RATE : start], *poses)
        for gesture in (synthesis.clapping, synthesis.waving):
            yield gesture(random, synthesis.calm_frames(random, positions, starts[random.integers(1, len(starts))]))


class Examples:
    """Draws a movement, then a frame that has it. A long trial counts by the root of its length."""

    def __init__(self, trials):
        names = list(movements())
        self.positions = np.concatenate([own for own, _ in trials])
        ends = np.cumsum([len(own) for own, _ in trials])
        self.bounds = np.repeat(np.column_stack([np.append(0, ends[:-1]), ends - 1]), np.diff(ends, prepend=0), axis=0)
        labels = np.concatenate([own for _, own in trials])
        self.frames = np.flatnonzero(labels != "")
        self.targets = np.array([names.index(name) for name in labels[self.frames]])
        pairs = list(zip(self.targets.tolist(), self.bounds[self.frames, 0].tolist(), strict=True))
        counts = Counter(pairs)
        weights = np.array([counts[pair] ** -0.5 for pair in pairs])
        totals = np.bincount(self.targets, weights, len(names))
        if lacking := [name for name, total in zip(names, totals, strict=True) if not total]:
            raise ValueError(f"no window shows {', '.join(lacking)}")
        weights *= (np.where(np.isin(names, list(COMMON)), COMMON_WEIGHT, 1) / totals)[self.targets]
        self.cumulative = np.cumsum(weights) / weights.sum()
        self.may_hide_legs = ~np.isin(names, list(OF_THE_LEGS))

    def draw(self, random, count):
        chosen = np.searchsorted(self.cumulative, random.random(count)).clip(max=len(self.frames) - 1)
        centres, targets = self.frames[chosen], self.targets[chosen]
        shares = np.linspace(-0.5, 0.5, WINDOW_FRAMES) * np.ones((count, 1))
        # A short clip, or a track that ends, holds its first or last pose.
        limits = np.where(random.random((2, count, 1)) < 0.2, random.uniform(0.2, 0.5, (2, count, 1)), 0.5)
        seconds = shares.clip(-limits[0], limits[1]) * WINDOW_SECONDS * random.uniform(0.75, 1.4, (count, 1))
        times = (centres[:, None] + seconds * RATE).clip(*self.bounds[centres].T[..., None])
        below, part = np.floor(times).astype(int), (times % 1)[..., None, None]
        windows = (1 - part) * self.positions[below] + part * self.positions[np.ceil(times).astype(int)]
        return signals(filmed(random, windows, self.may_hide_legs[targets])), targets


def new_stream(stream):
    bones = [(joint, parent) for joint, parent in enumerate(PARENTS) if joint != parent]
    layout = Layout("body", list(map(str, range(len(PARENTS)))), 0, bones, {}, [])
    with seeded(stream):
        return agcn(
            (1, len(PARENTS), CHANNELS), len(movements()), direction_graphs(layout), widths=WIDTHS, kernel=KERNEL
        )


def trained_stream(file, steps, stream):
    """Stream 0 reads joints, and 1 bones. Each is trained in a process of its own."""
    torch.set_num_threads(1)
    random = np.random.default_rng(stream)
    examples, network = Examples(labelled_trials(file, random)), new_stream(stream)

    def loss(indices):
        inputs, targets = map(torch.from_numpy, examples.draw(random, len(indices)))
        return torch.nn.functional.cross_entropy(network(inputs[:, [stream]]), targets, label_smoothing=0.05)

    schedule = Schedule("adamw", 6e-3, 0.05, BATCH, EPOCHS, cosine=True, bfloat16=True)
    losses = fit(network, loss, steps * BATCH // EPOCHS, schedule, seed=stream)
    print(f"Stream {stream}, loss by tenths: {np.round(losses, 2)}", flush=True)
    return {name: value.numpy() for name, value in network.state_dict().items()}


class BothStreams(torch.nn.Module):
    def __init__(self, states):
        super().__init__()
        self.streams = torch.nn.ModuleList(map(new_stream, range(len(states))))
        for stream, state in zip(self.streams, states, strict=True):
            stream.load_state_dict({name: torch.from_numpy(value) for name, value in state.items()})

    def forward(self, inputs):
        logits = [stream(inputs[:, number : number + 1]) for number, stream in enumerate(self.streams)]
        return torch.stack(logits).mean(dim=0).softmax(dim=-1)


def main(file, steps=STEPS):
    with ProcessPoolExecutor(2) as processes:
        states = list(processes.map(partial(trained_stream, file, int(steps)), (0, 1)))
    example = np.zeros((2, WINDOW_FRAMES, len(PARENTS), CHANNELS), np.float32)
    compile_network(partial(BothStreams, states), example, NETWORK_FILE, int8=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
