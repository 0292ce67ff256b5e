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
from zsar.zero_shot.data.matrices import Matrix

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


def test_a_graph_and_a_model_with_motion():
    folder = V1.with_name("v2")
    expected, graph = json.loads((folder / "expected.json").read_text()), zsar.Graph.load(folder / "graph")
    model = zsar.Model.load(folder / "tsgcn")
    assert graph.digest == model.graph.digest == expected["graph"]
    assert set(graph.evidence_kinds) == set(model.preset.evidence) == {"object", "action", "movement"}
    scores = np.sin(np.arange(len(graph.objects), dtype=np.float32)).reshape(1, 1, -1) ** 2
    assert model.on(graph).logits(scores)[0] == pytest.approx(expected["tsgcn"], rel=1e-4)
    assert (model.trust.movement, model.trust.action, model.class_means.shape) == (0.9, 0.5, (2, 8))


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


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_results_rerun_to_their_figures(version, tmp_path):
    objects = {"archery": "longbow", "rowing": "oar", "typing": "keyboard", "baking": "oven"}
    for column, label in enumerate(objects):
        (tmp_path / label).mkdir()
        for number in range(4):
            scores = 0.3 * np.eye(4)[[column]] + np.sin(7 * column + number + np.arange(4)) ** 2
            np.savez(tmp_path / label / f"{number}.npz", scores=scores, objects=list(objects.values()))
    saved = json.loads((path := V1.with_name(version) / "results.json").read_text())
    again = zsar.rerun(path, dataset=tmp_path)
    assert again.results["objects"].per_split == saved["results"]["objects"]["per_split"]
    assert [split.unseen for split in again.splits] == [split["unseen"] for split in saved["splits"]]


def test_a_calibration(own_home):
    class Calibrated(zsar.Scorer):
        name, digest, framing, classes = "mine", "0123456789abcdef", zsar.Framing(8, 8), ("water",)

        def encode(self, views):
            return np.full((len(views), 1), np.exp(-4))

    (own_home / "calibrations").mkdir()
    shutil.copy(V1 / "calibration.json", own_home / "calibrations/0123456789abcdef.applies.json")
    (result,) = zsar.classify(np.zeros((8, 8, 3), np.uint8), "swimming", engine=zsar.Engine([Calibrated()]))
    assert result.match == pytest.approx(0.5, abs=1e-3)
