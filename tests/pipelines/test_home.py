"""The home when it is damaged, full, read-only, or in use by another command."""

import json
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import zsar
from conceptnet_server import serving, write_dump
from processes import finish, start, wait_until

RESNET = zsar.preset(scorer="timm/resnet18.a1_in1k")
INTERRUPTED = ("", ["Interrupted. Scored videos are kept, and a `train` command resumes when repeated."])

pytestmark = pytest.mark.usefixtures("own_home")


def damage(path):
    data = bytearray(path.read_bytes())
    start, stop = len(data) // 2, len(data) * 3 // 4
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)


def test_a_damaged_search_index_is_rebuilt(own_home, dataset):
    folder = dataset / "TalkingInCar"
    right = zsar.search(folder, "talking")
    for pattern in ("*.f32", "index.*"):
        damage(next(own_home.glob(f"libraries/*/{pattern}")))
        assert zsar.search(folder, "talking") == right


@pytest.mark.slow
def test_a_damaged_network_is_compiled_again(dataset, tmp_path):
    def scores(number):
        shutil.copy(dataset / "TalkingInCar" / "0.jpg", still := tmp_path / f"{number}.jpg")
        options = ["--labels", "driving, rowing", "--scorer", RESNET.scorer, "--format", "json"]
        return json.loads(finish(start("classify", still, *options))[0])[0]["predictions"]

    right = scores(0)
    damage(max(Path(os.environ["ZSAR_HOME"]).glob("models/*-classes-int8-*.onnx"), key=os.path.getmtime))
    assert scores(1) == right


def test_a_file_is_on_the_disk_before_it_takes_its_name(tmp_path, monkeypatch, request):
    graph, flushed, real = zsar.Graph.load(request.config.rootpath / "tests/formats/v1/graph"), [], os.fsync

    def fsync(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, (tmp_path / "graph").exists()))
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    graph.save(tmp_path / "graph")
    assert flushed == [((tmp_path / "graph").stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_damaged_cache_is_closed_before_it_is_deleted(cli, own_home, monkeypatch):
    (own_home / "cache-v1.sqlite").write_bytes(b"not a database" * 100)
    real = Path.unlink

    def unlink_as_windows_does(path, missing_ok=False):
        if str(path) in [file.path for file in psutil.Process().open_files()]:
            raise PermissionError(13, "The file is being used by another process", str(path))
        real(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink_as_windows_does)
    cli("cache", "clear", "features")
    assert not (own_home / "cache-v1.sqlite").exists()


@pytest.mark.parametrize("model", ["google/siglip-base-patch16-224", "facebook/detr-resnet-50"])
def test_default_models_are_asked_for_by_commit(tmp_path, model):
    script = f"import zsar; from video.encoders.weights import locate; locate({model!r}, zsar.Engine().cache)"
    with serving() as hub:
        hub.always = 404
        elsewhere = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], env=elsewhere, capture_output=True)
    paths = [path for path, _ in hub.requests if model in path]
    assert paths and all(any(len(part) == 40 for part in path.split("?")[0].split("/")) for path in paths)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("ro", "Read-only file system"), ("size=8k", "No space left"), ("size=150k", "No space left")],
)
@pytest.mark.parametrize("command", ["search DATA rowing", "kg import DUMP"])
@pytest.mark.slow
def test_a_read_only_or_full_home_is_named_as_the_cause(dataset, tmp_path, command, options, cause):
    (home := tmp_path / "home").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o {options} tmpfs "$ZSAR_HOME" && exec "$@"', "sh"]
    environment = os.environ | {"ZSAR_HOME": str(home)}
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], env=environment).returncode:
        pytest.skip("needs leave to mount a file system")
    dump = write_dump(tmp_path / "dump.csv", [(f"/c/en/a{n}", "IsA", "/c/en/b", 1.0) for n in range(9000)])
    arguments = [{"DUMP": dump, "DATA": dataset}.get(word, word) for word in command.split()]
    (line,) = finish(start(*arguments, prefix=mounted, env=environment), 1)[1]
    assert line.startswith(f"error: {home}") and cause in line and "damaged" not in line


def first_message(process):
    return process.stderr.readline() if select.select([process.stderr], [], [], 30)[0] else ""


def test_a_command_that_waits_for_a_lock_says_so(own_home, tmp_path):
    with FileLock(own_home / "conceptnet.sqlite.write.lock"):
        process = start("kg", "import", write_dump(tmp_path / "dump.csv"))
        said = first_message(process)
    assert "Waiting for another zsar command, which is writing to the ConceptNet store" in said
    finish(process)


@pytest.mark.slow
def test_a_command_that_waits_for_the_cache_says_so(own_home, dataset):
    zsar.extract(dataset / "TalkingInCar" / "0.jpg")
    other = sqlite3.connect(own_home / "cache-v1.sqlite")
    other.execute("BEGIN IMMEDIATE")
    process = start("extract", dataset / "TalkingInCar")
    said = first_message(process)
    other.close()
    assert "Waiting for another zsar command, which is writing to the cache" in said
    finish(process)


@pytest.mark.slow
def test_clearing_the_cache_during_a_search_changes_no_answer(own_home, footage, tmp_path):
    for number in range(6):
        shutil.copy(footage / "bikes.mp4", tmp_path / f"{number}.mp4")
    search = start("search", tmp_path, "cycling", "--format", "json")
    wait_until(lambda: any(own_home.glob("libraries/*/*")))
    while search.poll() is None:
        zsar.clear_stored(["features", "libraries"])
        time.sleep(0.05)
    assert json.loads(finish(search)[0]) == zsar.search(tmp_path, "cycling").to_json()


@pytest.mark.parametrize("module", ["typer", "numpy._core.multiarray", "onnxruntime.capi"])
def test_ctrl_c_during_start_up_gives_one_line(dataset, tmp_path, module):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def hook(event, details):\n"
        f"    if event == 'import' and details[0] == {module!r}:\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "        time.sleep(1)\n"
        "sys.addaudithook(hook)"
    )
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    assert finish(start("extract", dataset, env=os.environ | {"PYTHONPATH": paths}), 130) == INTERRUPTED


@pytest.mark.slow
def test_time_spent_suspended_does_not_count_against_the_decoder(footage):
    """The decoder is held up too, as it is when its reply outgrows the pipe, and wakes just after the command."""
    script = (
        "import os, signal, sys; from video import decoder; from video.framing import Framing\n"
        "decoder.STUCK_SECONDS = 2\n"
        "with decoder.open_video(sys.argv[1]) as video:\n"
        "    os.kill(video._process.child.pid, signal.SIGSTOP); print(video._process.child.pid, flush=True)\n"
        "    list(video.read([0], Framing(8, 8)))"
    )
    command = subprocess.Popen([sys.executable, "-c", script, footage / "bikes.mp4"], stdout=subprocess.PIPE)
    decoder = int(command.stdout.readline())
    for process, action, pause in [
        (command.pid, 0, 0.2),
        (command.pid, signal.SIGSTOP, 2.5),
        (command.pid, signal.SIGCONT, 0.2),
    ]:
        os.kill(process, action)
        time.sleep(pause)
    assert command.poll() is None
    os.kill(decoder, signal.SIGCONT)
    assert command.wait(30) == 0
