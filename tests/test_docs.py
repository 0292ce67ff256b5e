"""The docs' examples. `sh` and `python` blocks run, in order. `bash` blocks need a download, a data set or a cluster,
so their zsar commands are only checked against the real options."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import write_api
import zsar
from pipelines.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def workspace(footage, dataset, joined, tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(footage / "bikes.mp4", "clip.mp4")
    shutil.copy(joined, "holiday.webm")
    Path("my-videos").symlink_to(dataset)
    for number, name in enumerate(["wave", "kick", "wave2", "kick2"]):
        np.save(f"{name}.npy", np.random.default_rng(number).normal(size=(30, 17, 2)))


def check_options(words):
    command = get_command(app)
    while words and words[0] in getattr(command, "commands", {}):
        name, *words = words
        command = command.commands[name]
    command.make_context("zsar", words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run_and_links_resolve(cli, workspace, page):
    text, names = page.read_text(encoding="utf-8"), {}
    for kind, file, code in re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', text, re.MULTILINE | re.DOTALL):
        if file:
            Path(file).write_text(code)
        elif kind == "python":
            exec(code, names)
        elif kind in ("sh", "bash"):
            for line in re.findall(r"^zsar ([^|\n]*)", code.replace("\\\n", ""), re.MULTILINE):
                words = shlex.split(line, comments=True)
                cli(*words) if kind == "sh" else check_options(words)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current_and_no_call_hides_its_options():
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == write_api.page(), "run `make api-docs`"
    assert [name for name, value in write_api.public_names() if "**" in write_api.signature(value)] == []


@pytest.mark.slow
def test_the_docstrings_examples_run(workspace):
    Path("labels.txt").write_text("1 ApplyLipstick\n2 Archery")
    runner, names = doctest.DocTestRunner(), {"np": np, "zsar": zsar, "skeleton": zsar.skeleton}
    # In reverse, so that a model is trained before it predicts.
    for name, value in reversed(list(write_api.public_names())):
        runner.run(doctest.DocTestParser().get_doctest(value.__doc__, dict(names), name, None, 0))
    assert runner.tries > 30 and not runner.failures
