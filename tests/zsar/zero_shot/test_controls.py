import json
import shutil
from collections import Counter

import numpy as np
import pytest

import zsar
from conceptnet_server import write_dump
from zsar.zero_shot.evaluation.controls import shuffled
from zsar.zero_shot.evaluation.metrics import Outcome, compare
from zsar.zero_shot.scoring.adaptation import adapted
from zsar.zero_shot.tsgcn.exemplars import Exemplars
from zsar_base.maths import softmax, unit


def test_shuffling_keeps_every_nodes_degrees():
    graph = zsar.build_graph("archery, rowing, canoeing, kayaking, baking, frying", conceptnet="none")
    rewired = shuffled(graph, np.random.default_rng(0))

    def degrees(each):
        pairs = {edge[:2] for edge in each.edges}
        return Counter((one, each.kind_of(other)) for pair in pairs for one, other in (pair, pair[::-1]))

    assert degrees(rewired) == degrees(graph)
    assert len({edge[:2] for edge in graph.edges} & {edge[:2] for edge in rewired.edges}) < len(graph.edges) / 5


def test_controls_plots_and_a_rerun(cli, own_home, dataset, tmp_path):
    dump = write_dump(tmp_path / "dump.csv", [("/c/en/bicycle_rack", "UsedFor", "/c/en/parking_bicycles", 1.0)])
    options = [
        "--controls",
        "--max-splits",
        2,
        "--conceptnet",
        dump,
        "--plot",
        tmp_path / "plot.png",
    ]
    first = cli("evaluate", dataset, *options, "--out", saved := tmp_path / "results.json", "--format", "json").json
    assert {"chance", "tsgcn-no-graph", "tsgcn-shuffled", "tsgcn-no-conceptnet"} <= first["results"].keys()
    assert (first["results"]["chance"]["per_split"], first["results"]["chance"]["top5"]) == ([50, 50], 100)
    assert "tsgcn-no-attention" not in first["results"]
    assert first["results"]["objects-shuffled"]["mean"] < first["results"]["objects"]["mean"]
    assert (tmp_path / "plot.png").stat().st_size > 10_000

    again = cli("rerun", saved, "--format", "json")
    assert again.json == first and "equals the saved run" in again.err
    saved.write_text(json.dumps(first | {"hashes": {"graph": "0"}, "inputs": first["inputs"] | {"controls": False}}))
    assert "differ from the saved run: graph" in cli("rerun", saved).err


@pytest.mark.parametrize("protocol", ["80/20", "generalized", "few-shot", "transductive"])
def test_each_protocol_runs(dataset, protocol):
    results = zsar.evaluate(dataset, protocol=protocol, max_splits=1).results
    assert results["fused"].mean > 75
    assert (results["fused"].seen is not None) == (protocol == "generalized")
    assert ("fused-inductive" in results) == (protocol == "transductive")


def test_what_an_evaluation_lacks_is_said(cli, dataset, tmp_path):
    shutil.copytree(dataset, videos := tmp_path / "data" / "train")
    (videos / "TalkingInCar" / "bad.mp4").touch()
    said = cli("evaluate", videos, "--protocol", "few-shot", "--max-splits", 1, status=1).err
    assert "16 of 17 videos" in said and "as few as 3" in said
    shutil.copytree(videos, videos.with_name("test"))
    assert "parts, not classes" in cli("evaluate", videos.parent, status=1).err


def test_intervals_are_over_classes():
    truth = np.repeat(np.arange(10), 100)
    right, wrong_on_one = (Outcome(truth, predicted, None, None, None) for predicted in (truth, np.maximum(truth, 1)))
    (comparison,) = compare({"tsgcn": [right], "tsgcn-no-graph": [wrong_on_one]}, seed=0)
    assert (comparison.difference, comparison.low, comparison.high) == pytest.approx((10, 0, 30))


def clusters(counts, seed=0):
    """Videos in clear clusters, whose names' logits are noisy and favour the first label."""
    random, truth = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    vectors = unit(np.eye(32)[truth] + random.normal(size=(len(truth), 32)) / 8)
    logits = 2 * np.eye(len(counts))[truth] + random.normal(size=(len(truth), len(counts)))
    return truth, vectors, logits + 0.5 * np.eye(len(counts))[0]


@pytest.mark.parametrize("counts", [[30] * 5, [100, 30, 10, 5, 5], [40, 40, 0, 0, 0]], ids=["even", "uneven", "absent"])
def test_adapting_helps_however_the_classes_are_spread(counts):
    truth, vectors, logits = clusters(counts)
    before, after = softmax(logits), adapted(softmax(logits), vectors)
    assert (after.argmax(axis=1) == truth).mean() > (before.argmax(axis=1) == truth).mean() + 0.1
    np.testing.assert_allclose(after.sum(axis=1), 1)


def test_a_few_videos_are_left_alone_and_adapting_is_off_by_default(dataset):
    _, vectors, logits = clusters([2, 1, 1, 1, 0])
    np.testing.assert_array_equal(adapted(softmax(logits), vectors), softmax(logits))
    plain, informed = (zsar.classify(dataset, "driving, talking", adapt=adapt) for adapt in (False, True))
    assert plain[:1] == zsar.classify(plain[0].video, "driving, talking") != informed[:1]


def test_exemplars_rerank_seen_classes_and_leave_the_unseen_alone():
    truth, vectors, logits = clusters([20] * 5)
    exemplars = Exemplars.fitted(vectors[truth < 3], truth[truth < 3], logits[truth < 3, :3])
    truth, vectors, logits = clusters([20] * 5, seed=1)
    order = [4, 2, 0, 3, 1]
    after = softmax(exemplars.rerank(logits[:, order], vectors, [None, 2, 0, None, 1]))[:, np.argsort(order)]
    np.testing.assert_allclose(after[:, 3] / after[:, 4], np.exp(logits[:, 3] - logits[:, 4]), rtol=1e-6)
    assert after[truth >= 3, 3:].sum() >= softmax(logits)[truth >= 3, 3:].sum()
    assert (after[truth < 3, :3].argmax(axis=1) == truth[truth < 3]).mean() > 0.95


def test_a_saved_model_keeps_what_it_learnt_of_its_classes(dataset, tmp_path):
    for number, folder in enumerate(sorted(dataset.iterdir())):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / f"kind {'abcd'[number]}").symlink_to(folder)
    zsar.train(tmp_path / "data", tmp_path / "model")
    results = zsar.classify(tmp_path / "data", "kind d, kind c, kind b, kind a", model=tmp_path / "model")
    assert all(f"/{result.predictions[0].label}/" in result.video for result in results)
