import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command

import scaling
import zsar
from pipelines.main import app


def commands(command, path=()):
    children = getattr(command, "commands", {})
    return [path] * (not children) + [
        found for name, child in children.items() for found in commands(child, (*path, name))
    ]


@pytest.mark.parametrize("path", commands(get_command(app)), ids=" ".join)
def test_every_help_has_an_example(cli, path):
    assert f"Example: zsar {' '.join(path)}" in " ".join(cli(*path, "--help").out.split())


def test_version_and_mistyped_names(cli):
    assert cli("--version").out == f"zsar {version('zsar')}\n"
    assert "classify" in cli("clasify", status=2).err
    assert "--labels" in cli("classify", "a.mp4", "--lables", "a", status=2).err
    assert "kinect20" in cli("skeleton", "draw", "--layout", "kinect", "--out", "a.png", status=2).err


def test_every_public_name_loads():
    assert all(callable(getattr(zsar, name)) for name in set(dir(zsar)) - {"hoi", "skeleton"})
    subprocess.run([sys.executable, "-c", "import zsar; zsar.skeleton.train"], check=True)


def test_the_shell_completes_commands_and_options():
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1), "_ZSAR_COMPLETE": "complete_bash"}
        return subprocess.check_output(
            Path(sys.executable).with_name("zsar"), env=os.environ | words, text=True
        ).split()

    assert completions("zsar cla") == ["classify"]
    assert completions("zsar classify --effort fa") == ["fastest", "fast"]


@pytest.mark.parametrize(
    "command",
    [
        "hoi train cad120 folder --out model --boxes boxes.csv",
        "hoi evaluate cad120 folder --model model",
        "skeleton draw model --parts 2 --out a.png",
        "skeleton draw --layout ntu25 --layer 2 --out a.png",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, command):
    assert "does not apply" in cli(*command.split(), status=2).err


@pytest.mark.parametrize("read", [zsar.Graph.load, zsar.read_labels, zsar.rerun, zsar.hoi.read_annotations])
def test_a_missing_file_is_a_zsar_error(read, tmp_path):
    with pytest.raises(zsar.ZsarError, match="absent: No such file"):
        read(tmp_path / "absent")


def test_every_family_checks_its_arguments_alike(request):
    model, clip = request.config.rootpath / "tests/formats/v1/agcn", "clip.npy"
    for call, message in [
        (lambda: zsar.skeleton.predict(model, clip, top=-1), "top must be at least 1"),
        (lambda: zsar.hoi.predict_images(model, "a.jpg", top=0), "top must be at least 1"),
        (lambda: zsar.search(".", "rowing", top=0), "top must be at least 1"),
        (lambda: zsar.skeleton.predict(model, clip, device="gpu"), "auto, cpu, cuda"),
        (lambda: zsar.hoi.GpnnRecipe(epochs=0), "epochs must be at least 1"),
    ]:
        with pytest.raises(zsar.UsageError, match=message):
            call()


def test_the_scaling_benchmark_times_every_command():
    timed = [case.command for case in scaling.CASES.values()]
    assert [p for p in commands(get_command(app)) if not any(c.startswith(" ".join(p)) for c in timed)] == []


def test_labels_add_up_and_a_file_is_not_a_label(cli, tmp_path):
    build = ["kg", "build", "--conceptnet", "none", "--out", tmp_path / "graph", "--format", "json"]
    assert cli(*build, "--labels", "rowing, archery", "--labels", "cycling").json["actions"] == 3
    (labels := tmp_path / "labels.txt").write_text("rowing")
    assert "--labels-file" in cli(*build, "--labels", labels, status=2).err


def test_an_output_never_replaces_an_input_a_video_or_another_familys_model(cli, request, dataset, tmp_path):
    for file in (labels := tmp_path / "labels.txt", tmp_path / "clip.mp4"):
        file.write_text("rowing")
        cli("kg", "build", "--labels-file", labels, "--conceptnet", "none", "--out", file, status=2)
        assert file.read_text() == "rowing"
    model = shutil.copytree(request.config.rootpath / "tests/formats/v1/agcn", tmp_path / "model")
    assert "holds a skeleton model" in cli("train", dataset, "--out", model, status=1).err
    assert zsar.skeleton.SkeletonModel.load(model).labels


@pytest.mark.parametrize(("one", "other"), [("--out", "--report"), ("--out", "--plot"), ("--plot", "--report")])
def test_two_outputs_cannot_be_one_file(cli, dataset, tmp_path, one, other):
    said = cli("evaluate", dataset, one, tmp_path / "a.svg", other, tmp_path / "sub/../a.svg", status=2).err
    assert f"{other} would overwrite the file of {one}" in said


def test_a_graph_is_not_exported_over_itself(cli, request, tmp_path):
    graph = shutil.copy(request.config.rootpath / "tests/formats/v1/graph", tmp_path / "graph.csv")
    assert "would overwrite" in cli("kg", "export", graph, "--out", graph, status=2).err


def test_help_lists_only_the_parts_that_act(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    parts = ["--reader", "--vectors", "--epochs"]
    listed = {
        name: [part in cli(name, "--help").out for part in parts] for name in ("search", "watch", "classify", "train")
    }
    assert listed == {"search": [1, 0, 0], "watch": [0, 1, 0], "classify": [1, 1, 0], "train": [1, 1, 1]}
