"""Small made-up problems that a model should learn at once."""

import time

import numpy as np

import zsar
from kg.graph import Edge, Graph

MOVING = {"wave": [7, 9], "kick": [13, 15], "nod": [0, 1, 2]}


def performance(label, seed, joints=17):
    """A 2D figure, in pixels with confidences, some of whose joints swing."""
    random = np.random.default_rng(seed)
    frames = int(random.integers(8, 40))
    points = np.tile(np.random.default_rng(0).uniform(0, 1, (joints, 3)) * (60, 200, 1), (frames, 1, 1))
    points[:, MOVING[label], :2] += 70 * np.sin(np.linspace(0, 6, frames))[:, None, None]
    points[..., :2] = points[..., :2] * random.uniform(0.5, 2) + random.uniform(0, 500, 2)
    points[random.random((frames, joints)) < 0.05] = 0
    return points


def toy_problem():
    """Each action has two objects of its own, and its videos show them among noise."""
    random, actions = np.random.default_rng(0), np.repeat(np.arange(8), 12)
    vectors = np.concatenate(
        [own := random.normal(size=(8, 24)), np.repeat(own, 2, axis=0) + random.normal(size=(16, 24)) / 3]
    )
    edges = [Edge(thing // 2, 8 + thing, "UsedFor", 0.5, "conceptnet") for thing in range(16)]
    graph = Graph(
        [f"action {n}" for n in range(8)],
        [f"thing {n}" for n in range(16)],
        vectors.astype(np.float32),
        edges,
        [[]] * 8,
    )
    return (
        graph,
        (random.random((96, 2, 16)) + np.repeat(np.eye(8), 2, axis=1)[actions, None]).astype(np.float32),
        actions,
    )


class Colours(zsar.Scorer):
    """Needs no network, and counts the frames that it is shown."""

    name, digest, framing = "colours", "1", zsar.Framing(64, 64)
    classes = ("fire", "grass", "water")

    def __init__(self, seconds_a_frame=0):
        self.frames, self._seconds_a_frame = 0, seconds_a_frame

    def encode(self, views):
        self.frames += len(views)
        time.sleep(self._seconds_a_frame * len(views))
        means = views.mean(axis=(1, 2, 3)) + 0.1
        return means / means.sum(axis=1, keepdims=True)
