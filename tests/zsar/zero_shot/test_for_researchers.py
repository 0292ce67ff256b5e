"""Own scores, predictions, tables, embeddings, and evaluations that are interrupted or spread out."""

import csv
import io
import shutil

import numpy as np
import pandas
import pytest

import zsar
from toys import toy_problem
from zsar.results import json_of
from zsar.zero_shot.evaluation.trials import TrialRunner


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A data set of matrices, whose classes share their file names, and its graph's file."""
    graph, scores, actions = toy_problem()
    root = tmp_path_factory.mktemp("toy")
    for action, name in enumerate(graph.actions):
        (root / "data" / name).mkdir(parents=True)
        for number, matrix in enumerate(scores[actions == action][:4]):
            np.savez(root / "data" / name / f"{number}.npz", scores=matrix, objects=graph.objects)
    graph.save(root / "graph")
    return root / "data", root / "graph"


def own_table(folder):
    """Right for three videos of each class's four. For the fourth, the true class comes last."""
    dataset = zsar.read_dataset(folder)
    signs = [-1 if example.inner.stem == "3" else 1 for example in dataset.examples]
    table = pandas.DataFrame(
        np.eye(len(dataset.classes))[dataset.targets] * np.c_[signs] - 0.5, columns=dataset.classes
    )
    return table.assign(file=[example.inner.as_posix() for example in dataset.examples])


SAVED_AS = {
    "plain": lambda table, folder: table.to_csv(index=False).encode(),
    "with an index, shuffled": lambda table, folder: (
        table.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv().encode()
    ),
    "by a European Excel": lambda table, folder: table.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode(
        "utf-8-sig"
    ),
    "absolute, in UTF-16": lambda table, folder: (
        table.assign(file=f"{folder}/" + table.file).to_csv(sep="\t").encode("utf-16")
    ),
    "on another machine": lambda table, folder: (
        table.assign(file="D:\\data\\" + table.file.str.replace("/", "\\")).rename(columns=str.upper).to_csv().encode()
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_own_scores_give_exactly_the_share_that_is_right(toy, tmp_path, form):
    data, graph = toy
    (path := tmp_path / "scores.csv").write_bytes(SAVED_AS[form](own_table(data), data))
    run = zsar.evaluate(data, graph=graph, scores=path, max_splits=2)
    assert run.results["own"].per_split == [75, 75]
    (against,) = (each for each in run.comparisons if (each.method, each.baseline) == ("own", "objects"))
    assert against.low <= against.difference <= against.high


def test_own_scores_may_differ_by_split_and_change_no_other_figure(cli, toy, tmp_path):
    data, graph = toy
    table = own_table(data)
    opposite = (-table.drop(columns="file")).assign(file=table.file, split=2)
    pandas.concat([table.assign(split=1), opposite]).to_csv(path := tmp_path / "scores.csv")
    command = "evaluate", data, "--graph", graph, "--max-splits", 2, "--format", "json"
    first = cli(*command, "--scores", path, "--out", tmp_path / "results.json").json
    assert cli("rerun", tmp_path / "results.json", "--format", "json").json == first
    assert first["results"].pop("own")["per_split"] == [75, 25]
    assert first["results"] == cli(*command).json["results"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "no row for 1 videos"),
        (lambda table: table.iloc[:, 1:], "no column for 1 classes"),
        (lambda table: pandas.concat([table, table[:1]]), "has had a row already"),
        (lambda table: table.replace(0.5, np.nan), "has no score for"),
        (lambda table: table.replace(0.5, "high"), "line 2: a score must be a number"),
        (lambda table: table.assign(file="0.npz"), "could be"),
        (lambda table: table.drop(columns="file"), "the column file"),
    ],
)
def test_a_gap_in_own_scores_is_named(toy, tmp_path, change, message):
    data, graph = toy
    change(own_table(data)).to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(zsar.ZsarError, match=message):
        zsar.evaluate(data, graph=graph, protocol="all-class", scores=tmp_path / "scores.csv")


def test_the_predictions_add_up_to_the_figures_and_the_tables_hold_them(cli, toy, tmp_path):
    command = "evaluate", toy[0], "--graph", toy[1], "--max-splits", 2
    results = cli(*command, "--predictions", tmp_path / "all.csv", "--format", "json").json["results"]
    rows = pandas.read_csv(tmp_path / "all.csv")
    assert list(rows) == ["split", "method", "file", "label", "predicted", "score"]
    shares = 100 * (rows.label == rows.predicted).groupby([rows.method, rows.split]).mean()
    assert {method: shares[method].tolist() for method in results} == {m: r["per_split"] for m, r in results.items()}

    mean, std = (f"{results['tsgcn'][key]:.1f}" for key in ("mean", "std"))
    markdown = cli(*command, "--format", "markdown").out
    assert f"| tsgcn | {mean} ± {std} |" in markdown
    assert len({len(row) for row in csv.reader(io.StringIO(markdown.split("\n\n")[0]), delimiter="|")}) == 1
    latex = cli(*command, "--format", "latex").out
    assert rf"tsgcn & {mean} $\pm$ {std} &" in latex and r"per\_class" in latex and r"95\% interval" in latex


def test_an_interrupted_evaluation_redoes_no_finished_split(toy, own_home, monkeypatch):
    def evaluate(**options):
        return json_of(zsar.evaluate(toy[0], graph=toy[1], max_splits=4, **options))

    def run(runner, trial, number):
        started.append(number)
        if len(started) == 3:
            raise KeyboardInterrupt
        return real(runner, trial, number)

    unbroken, started, real = evaluate(), [], TrialRunner.run
    monkeypatch.setattr(TrialRunner, "run", run)
    with pytest.raises(KeyboardInterrupt):
        evaluate()
    evaluate(preset=zsar.preset(epochs=1))
    assert evaluate() == unbroken
    assert started == [0, 1, 2, *range(4), 2, 3]
    assert not list((own_home / "evaluations").iterdir())


@pytest.mark.slow
def test_splits_on_a_cluster_give_the_same_results(cli, dataset):
    command = "evaluate", dataset, "--max-splits", 2, "--format", "json"
    assert cli(*command, "--ray", "local").json == cli(*command).json


def test_embeddings_place_a_video_nearest_to_its_own_class(cli, dataset, tmp_path):
    (videos := shutil.copytree(dataset, tmp_path / "videos")).joinpath("bad.mp4").touch()
    summary = cli("embed", videos, "--out", tmp_path / "all.npz", "--format", "json", status=1).json
    assert (summary["videos"], summary["dimensions"], len(summary["failed"])) == (16, 768, 1)
    saved = np.load(tmp_path / "all.npz")
    cosines, classes = (
        saved["vectors"] @ saved["vectors"].T,
        np.array([name.split("/")[-2] for name in saved["videos"]]),
    )
    assert cosines.diagonal() == pytest.approx(1, abs=1e-5)
    assert (classes[cosines.argsort()[:, -2]] == classes).all()
    assert ".npz" in cli("embed", videos, "--out", tmp_path / "notes.txt", status=2).err
