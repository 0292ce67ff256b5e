from importlib.metadata import version

import pytest
from typer.main import get_command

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
    assert all(callable(getattr(zsar, name)) for name in dir(zsar))
