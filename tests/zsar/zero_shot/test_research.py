import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import media
import zsar
from conceptnet_server import serving, write_dump
from zsar.zero_shot.evaluation.metrics import Outcome

RESNET = "timm/resnet18.a1_in1k"


def make(request, target, **variables):
    command = [
        "make",
        "-s",
        "-C",
        request.config.rootpath,
        target,
        f"VENV={sys.prefix}",
        *(f"{name}={value}" for name, value in variables.items()),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("variables", "methods"),
    [
        ({"PRESET": "modern"}, ["name", "objects", "tsgcn", "fused"]),
        ({"SCORER": RESNET, "OPTIONS": "--objects-per-action 20"}, ["objects", "tsgcn", "fused"]),
    ],
    ids=["modern", "paper"],
)
@pytest.mark.slow
def test_the_three_make_targets(request, own_store, dataset, tmp_path, variables, methods):
    variables = variables | {
        "DATA": dataset,
        "OUT": (out := tmp_path / "it's out"),
        "MAX_SPLITS": 2,
    }
    with serving() as api, serving() as mirror:
        api.always, mirror.file = 502, write_dump(tmp_path / "dump.csv").read_bytes()
        variables |= {"API_URL": api.url, "DUMP_URL": f"{mirror.url}/dump.csv"}
        table = [make(request, target, **variables) for target in ("build-kg", "extract-objects", "evaluate")][-1]
    assert api.requests and len(mirror.requests) == 1
    graph, results = zsar.Graph.load(out / "graph"), json.loads((out / "results.json").read_text())
    matrices = [np.load(path) for path in (out / "features").rglob("*.npz")]
    assert len(matrices) == 16
    assert matrices[0]["scores"].shape == (16, len(graph.objects)) and list(matrices[0]["objects"]) == graph.objects
    assert list(results["results"]) == methods and "mean ± std" in table
    assert results["preset"]["name"] == variables.get("PRESET", "paper") and results["hashes"]["graph"] == graph.digest


@pytest.fixture(scope="module")
def extracted(dataset, tmp_path_factory):
    graph = zsar.build_graph(zsar.read_dataset(dataset).classes, conceptnet="none")
    zsar.extract(dataset, graph=graph, out=(features := tmp_path_factory.mktemp("features")))
    return graph, features


def test_evaluation_is_seeded_and_the_same_from_videos_or_matrices(dataset, extracted):
    graph, features = extracted
    first = zsar.evaluate(dataset, graph=graph, max_splits=3)
    again = zsar.evaluate(dataset, graph=graph, features=features, max_splits=3)
    assert (first.results, first.splits, first.hashes) == (again.results, again.splits, again.hashes)
    assert all(result.mean > 75 and result.mean == np.mean(result.per_split) for result in first.results.values())
    assert zsar.evaluate(dataset, graph=graph, max_splits=3, seed=1).splits != first.splits
    assert list(first.to_pandas().method) == ["name", "objects", "tsgcn", "fused"]


def test_a_second_extract_decodes_nothing(cli, own_home, tmp_path, monkeypatch):
    for name in ("a.mp4", "a.mkv"):
        media.write(tmp_path / name, media.ramp_frames(3))
    assert cli("extract", tmp_path, "--format", "json").json == {"scored": 2, "cached": 0, "failed": []}
    monkeypatch.delattr("video.sources.open_video")
    assert cli("extract", tmp_path, "--format", "json").json == {"scored": 0, "cached": 2, "failed": []}


def test_clips_with_one_stem_get_a_matrix_each(extracted, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    for name in ("a.mp4", "a.mkv", "b.mp4"):
        media.write(videos / name, media.ramp_frames(1))
    zsar.extract(videos, graph=extracted[0], out=tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").glob("*.npz")) == ["a.mkv.npz", "a.mp4.npz", "b.npz"]
    with pytest.raises(zsar.ZsarError, match="not a zsar features folder"):
        zsar.extract(videos, graph=extracted[0], out=videos)


def test_features_of_another_graph_or_scorer_are_refused(dataset, extracted):
    graph, features = extracted
    other = zsar.build_graph([*graph.actions, "rowing"], conceptnet="none")
    with pytest.raises(zsar.ZsarError, match=f"extracted for the graph {graph.digest}"):
        zsar.evaluate(dataset, graph=other, features=features)
    with pytest.raises(zsar.ZsarError, match=f"with the scorer google/siglip.*not {RESNET}"):
        zsar.evaluate(dataset, graph=graph, features=features, preset=zsar.preset(scorer=RESNET))
    with pytest.raises(zsar.ZsarError, match=r"does not know .* of its objects"):
        zsar.extract(dataset, graph=graph, out=features, preset=zsar.preset(scorer=RESNET))


def test_a_users_own_matrices_need_no_videos(cli, tmp_path):
    objects = {"archery": "Longbow", "rowing": "oar", "typing": "computer_keyboard", "baking": "oven"}
    random = np.random.default_rng(0)
    for column, label in enumerate(objects):
        (tmp_path / "data" / label).mkdir(parents=True)
        for number in range(4):
            order, scores = random.permutation(4), random.random((8 * (1 + number % 2), 4)) / 5 + np.eye(4)[column]
            np.savez(
                tmp_path / "data" / label / f"{number}.npz",
                scores=scores[:, order],
                objects=np.array(list(objects.values()))[order],
            )
    results = cli("evaluate", tmp_path / "data", "--max-splits", 2, "--format", "json").json["results"]
    assert {method: result["mean"] for method, result in results.items()} == {
        "objects": 100,
        "tsgcn": 100,
        "fused": 100,
    }
    assert cli("train", tmp_path / "data", "--out", tmp_path / "model", "--format", "json").json["objects"] == 4


def test_a_table_is_extracted_and_a_replaced_video_is_noticed(dataset, extracted, tmp_path):
    examples = zsar.read_dataset(shutil.copytree(dataset, tmp_path / "data")).examples
    (table := tmp_path / "list.csv").write_text("file,label\n" + "".join(f"{e.video},{e.label}\n" for e in examples))
    zsar.extract(table, graph=extracted[0], out=tmp_path / "features")
    shutil.copy(examples[-1].video, examples[0].video)
    (failure,) = zsar.evaluate(table, graph=extracted[0], features=tmp_path / "features", protocol="all-class").failed
    assert failure.file == examples[0].video and "extract again" in failure.error


def test_an_unreadable_video_is_left_out_and_listed(cli, dataset, tmp_path):
    data = shutil.copytree(dataset, tmp_path / "data")
    (bad := data / "TalkingInCar" / "bad.mp4").touch()
    outcome = cli("evaluate", data, "--protocol", "all-class", "--format", "json", status=1)
    assert outcome.json["failed"] == [{"file": str(bad), "error": f"{bad}: is empty"}]
    assert outcome.json["results"]["name"]["mean"] > 75


@pytest.mark.parametrize("effort", ["fastest", "fast", "balanced", "full"])
def test_evaluate_measures_the_scores_of_classify(footage, joined, tmp_path, monkeypatch, effort):
    clips = {"cycling": footage / "bikes.mp4", "driving": footage / "carphone_pristine.mp4", "talking": joined}
    for label, clip in clips.items():
        (tmp_path / label).mkdir()
        (tmp_path / label / clip.name).symlink_to(clip)
    measured, real = [], Outcome.of
    monkeypatch.setattr(Outcome, "of", lambda scores, *rest: measured.append(scores) or real(scores, *rest))
    zsar.evaluate(tmp_path, protocol="all-class", effort=effort)
    results = zsar.classify(tmp_path, list(clips), effort=effort)
    scores = [[each.score for each in sorted(result.predictions, key=lambda each: each.label)] for result in results]
    np.testing.assert_allclose(measured[-1], scores, rtol=1e-4)
    assert (len({result.segments_scored for result in results}) > 1) == (effort == "balanced")
