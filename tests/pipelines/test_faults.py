"""What happens when things go wrong, in real processes. `make faults` repeats each kill twenty times."""

import json
import os
import random
import resource
import shutil
import signal
import time

import pytest

import zsar
from conceptnet_server import serving, write_dump
from kg.conceptnet.sources import open_conceptnet, open_store
from processes import finish, start

KILLS = int(os.environ.get("KILLS", 2))

pytestmark = pytest.mark.usefixtures("own_home")


def killed_runs(command, reset):
    """Times an unbroken run and yields None; then, for each kill at a random moment of a fresh run, its number."""
    reset()
    started = time.monotonic()
    finish(start(*command))
    seconds = time.monotonic() - started
    yield None
    for number in range(KILLS):
        reset()
        process = start(*command)
        time.sleep(seconds * random.Random(number).uniform(0.3, 1))
        process.kill()
        process.communicate()
        yield number


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.npz")}


@pytest.mark.slow
def test_a_killed_import_is_whole_or_absent(tmp_path):
    dump = write_dump(tmp_path / "dump.csv", [(f"/c/en/a{n}", "IsA", f"/c/en/b{n % 7}", 1.0) for n in range(150_000)])
    for _ in killed_runs(["kg", "import", dump], lambda: zsar.clear_stored(["conceptnet"])):
        assert len(open_conceptnet("stored").about(["a0", "a149999"])) == 2 * len(open_store().dumps())
        assert zsar.import_dump(dump).edges == 150_000


@pytest.mark.slow
def test_a_killed_extraction_reruns_to_the_same_matrices(dataset, tmp_path):
    zsar.build_graph("cycling, talking", conceptnet="none").save(graph := tmp_path / "graph")

    def reset():
        zsar.clear_stored(["features"])
        shutil.rmtree(out, ignore_errors=True)

    for number in killed_runs(["extract", dataset, "--graph", graph, "--out", out := tmp_path / "out"], reset):
        if number is None:
            unbroken = contents(out)
        assert (left := contents(out)).items() <= unbroken.items()
        assert zsar.extract(dataset, graph=graph, out=out).cached >= len(left)
        assert contents(out) == unbroken


@pytest.mark.slow
def test_killed_training_reruns_to_the_same_model(dataset, tmp_path):
    zsar.train(dataset, tmp_path / "warm")
    command = ["train", dataset, "--epochs", 300, "--out", out := tmp_path / "model"]
    for number in killed_runs(command, lambda: shutil.rmtree(out, ignore_errors=True)):
        if number is None:
            unbroken = contents(out)
        elif not (out / "model.npz").exists():
            with pytest.raises(zsar.ZsarError, match=r"unfinished|holds no model"):
                zsar.Model.load(out)
        zsar.train(dataset, out, preset=zsar.preset(epochs=300))
        assert contents(out) == unbroken


@pytest.mark.slow
def test_commands_share_a_new_home(dataset, tmp_path):
    dump = write_dump(tmp_path / "dump.csv")
    commands = [["classify", dataset, "--labels", "a, b", "--conceptnet", dump], ["kg", "import", dump]]
    outputs = [finish(process)[0] for process in [start(*command, "--format", "json") for command in commands * 2]]
    assert outputs[:2] == outputs[2:] and len(json.loads(outputs[0])) == 16


@pytest.mark.slow
def test_ctrl_c_gives_one_line(footage, tmp_path, own_home):
    for number in range(30):
        shutil.copy(footage / "bikes.mp4", tmp_path / f"{number}.mp4")
    process = start("extract", tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not (own_home / "cache-v1.sqlite").exists():
        time.sleep(0.05)
    time.sleep(1.5)
    process.send_signal(signal.SIGINT)
    assert finish(process, 130) == (
        "",
        ["Interrupted. Scored videos are kept, and a `train` command resumes when repeated."],
    )


@pytest.mark.parametrize(
    "command", ["kg import DUMP", "extract DATA", "kg build --labels a --conceptnet none --out OUT"]
)
@pytest.mark.slow
def test_a_full_disk_gives_one_line_and_keeps_the_old_file(dataset, tmp_path, command):
    if "build" in command:
        zsar.build_graph("a", conceptnet="none")
    (out := tmp_path / "graph").write_text("the old graph")
    dump = write_dump(tmp_path / "dump.csv", [(f"/c/en/a{n}", "IsA", "/c/en/b", 1.0) for n in range(9000)])
    arguments = [{"DUMP": dump, "DATA": dataset, "OUT": out}.get(word, word) for word in command.split()]
    process = start(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)))
    (line,) = finish(process, 1)[1]
    assert line.startswith("error: /") and out.read_text() == "the old graph"


def test_an_unwritable_home_or_output_gives_one_line(cli, dataset, tmp_path, monkeypatch):
    (file := tmp_path / "file").touch()
    assert cli("train", dataset, "--out", file / "model", status=1).err == f"error: {file / 'model'}: Not a directory\n"
    monkeypatch.setenv("ZSAR_HOME", str(file / "home"))
    assert cli("extract", dataset, status=1).err == f"error: {file / 'home'}: Not a directory\n"


@pytest.mark.slow
def test_a_failed_download_gives_one_line_and_cached_models_need_no_network(footage, tmp_path):
    command = ["classify", footage / "bikes.mp4", "--labels", "cycling, a label never used before"]
    zsar.classify(footage / "bikes.mp4", "cycling")
    with serving() as hub:
        hub.always = 404
        offline = os.environ | {"HF_ENDPOINT": hub.url}
        finish(start(*command, env=offline))
        assert hub.requests == []
        (line,) = finish(start(*command, env=offline | {"HF_HOME": str(tmp_path)}), 1)[1]
    assert line.startswith("error: cannot fetch the model google/siglip-base-patch16-224")


def test_the_cache_is_shown_and_cleared_and_nothing_else_is(cli, dataset, tmp_path, monkeypatch):
    assert (zsar.extract(dataset).scored, zsar.extract(dataset).scored) == (16, 0)
    cli("cache", "clear", "features")
    assert zsar.extract(dataset).scored == 16

    monkeypatch.setenv("ZSAR_HOME", str(tmp_path))
    zsar.import_dump(write_dump(tmp_path / "dump.csv"))
    (tmp_path / "models").mkdir()
    for name in ("mine.onnx", "0123456789abcdef-text-int8-1.onnx"):
        (tmp_path / "models" / name).write_bytes(bytes(1000))
    assert {row["part"] for row in cli("cache", "--format", "json").json if row["megabytes"]} == {
        "models",
        "conceptnet",
    }
    cli("cache", "clear")
    assert [path.name for path in (tmp_path / "models").glob("*.onnx")] == ["mine.onnx"] and open_store().dumps()
    assert "word-vectors" in cli("cache", "clear", "modls", status=2).err


def test_clearing_repairs_a_damaged_cache(cli, dataset, own_home):
    (own_home / "cache-v1.sqlite").write_bytes(b"not a database" * 100)
    assert "zsar cache clear" in cli("extract", dataset / "TalkingInCar", status=1).err
    cli("cache", "clear", "features")
    assert zsar.extract(dataset / "TalkingInCar").scored == 4


def test_every_part_of_the_home_is_counted(dataset):
    zsar.search(dataset / "TalkingInCar", "talking")
    open_store()
    assert [part.part for part in zsar.stored() if not part.megabytes] == ["word-vectors", "evaluations"]


@pytest.mark.slow
def test_results_are_saved_though_nobody_reads_the_output(dataset, tmp_path):
    process = start("evaluate", dataset, "--max-splits", 1, "--out", tmp_path / "results.json")
    process.stdout.close()
    process.wait(300)
    assert "fused" in json.loads((tmp_path / "results.json").read_text())["results"]
