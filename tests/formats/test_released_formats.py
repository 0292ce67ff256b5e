"""Files as released versions wrote them. They must go on opening, with the same results: never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import zsar
from kg.conceptnet.sources import open_conceptnet, open_store
from zsar import hoi, skeleton
from zsar.hoi.scenes import Scene
from zsar.zero_shot.matrices import Matrix

V1 = Path(__file__).with_name("v1")
EXPECTED = json.loads((V1 / "expected.json").read_text())


def test_the_conceptnet_store(own_home):
    shutil.copy(V1 / "conceptnet.sqlite", own_home)
    assert len(open_conceptnet("stored").about(["archery"])["archery"]) == 6
    assert open_store().api_answers(["oar"]) == {"oar": [("oar", "UsedFor", "rowing", 2)]}


def test_a_graph_its_features_and_its_model():
    graph, model = zsar.Graph.load(V1 / "graph"), zsar.Model.load(V1 / "tsgcn")
    assert graph.digest == model.graph.digest == EXPECTED["graph"]
    scores = Matrix.load(V1 / "features.npz").scores_for(graph)
    assert model.on(graph).logits(scores[None])[0] == pytest.approx(EXPECTED["tsgcn"], rel=1e-4)
    assert model.exemplars.weights.shape == (3, 2)


@pytest.mark.parametrize("name", ["agcn", "pbgcn"])
def test_skeleton_models(name):
    (result,) = skeleton.predict(V1 / name, np.sin(np.arange(9 * 20 * 3)).reshape(9, 20, 3))
    assert {each.label: each.score for each in result.predictions} == pytest.approx(EXPECTED[name], rel=1e-4)


def test_a_gpnn_model():
    nodes, edges = torch.arange(12.0).sin().view(2, 2, 3), torch.arange(16.0).sin().view(2, 2, 2, 2)
    is_person = torch.tensor([[True, False]] * 2)
    scene = Scene(nodes, edges, torch.ones_like(is_person), is_person, torch.zeros(2, 2), torch.zeros(2, 2, 2))
    ((as_person, _, _),) = hoi.HoiModel.load(V1 / "gpnn").infer([scene])
    assert as_person.flatten().tolist() == pytest.approx(EXPECTED["gpnn"], rel=1e-4)
