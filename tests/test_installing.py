import re
import subprocess
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_lock_pins_every_dependency_but_torch_and_names_no_host():
    lines = [line for line in (ROOT / "requirements/lock.txt").read_text().splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)
    locked = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"])
    unmet = [each.name for each in wanted if locked.get(canonicalize_name(each.name), "absent") not in each.specifier]
    assert unmet == ["torch", "torchvision"]
    assert not [name for name in locked if re.match("nvidia|cuda|triton", name)]


def test_the_demo_installs_from_the_lock_and_without_the_tools(tmp_path):
    steps = subprocess.check_output(["make", "--dry-run", "-C", ROOT, "demo", f"VENV={tmp_path}"], text=True)
    (installing,) = [line for line in steps.splitlines() if "pip install" in line]
    assert "--constraint requirements/lock.txt" in installing and "[" not in installing
