"""A fault of the program is never put down to a user's file."""

import os
import subprocess
import sys

import numpy as np
import pytest

import zsar
from processes import finish, start

BREAKAGES = {
    "a changed signature": "import av; av.open = lambda file: None",
    "a new refusal": "import av\ndef refuse(*a, **k): raise ValueError('bad option')\nav.open = refuse",
    "a removed function": "import PIL.Image; del PIL.Image.open",
    "a failing import": "sys.modules['av'] = None",
    "a crash at start-up": "import os; os.abort()",
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_decoder_stops_the_batch_and_blames_no_file(own_home, footage, tmp_path, breakage):
    hook = f"import sys\nif 'video.worker' in sys.orig_argv:\n    exec({BREAKAGES[breakage]!r})"
    (tmp_path / "sitecustomize.py").write_text(hook)
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    out, (line,) = finish(start("extract", *footage.glob("*.mp4"), env=os.environ | {"PYTHONPATH": paths}), 1)
    assert out == "" and "not in your files" in line and ".mp4" not in line


def test_a_broken_library_is_not_a_bad_skeleton_file(cli, request, tmp_path, monkeypatch):
    np.save(clip := tmp_path / "clip.npy", np.ones((5, 20, 3)))
    monkeypatch.setattr(np.lib.format, "open_memmap", lambda filename: None)
    said = cli("skeleton", "predict", request.config.rootpath / "tests/formats/v1/agcn", clip, clip, status=1)
    assert said.out == "" and said.err.count("\n") == 1 and "not in your files" in said.err


def test_a_broken_library_is_not_a_damaged_model(request, monkeypatch):
    monkeypatch.setattr("torch.nn.Module.load_state_dict", lambda self: None)
    with pytest.raises(TypeError):
        zsar.Model.load(request.config.rootpath / "tests/formats/v1/tsgcn")


@pytest.mark.parametrize(("file", "status"), [("video.py", 1), ("kg/__init__.py", 1), ("pipelines/__init__.py", 0)])
def test_a_users_own_module_of_the_same_name_is_named(tmp_path, file, status):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('their code ran')")
    (tmp_path / "script.py").write_text("import zsar; zsar.classify")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "")
    assert f"{tmp_path / file.removesuffix('/__init__.py')} hides zsar's own" in done.stderr.splitlines()[-1]


def test_a_folder_that_merely_holds_videos_is_no_clash(tmp_path):
    (tmp_path / "video").mkdir()
    (tmp_path / "script.py").write_text("import zsar; zsar.classify")
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], stderr=subprocess.STDOUT) == b""
