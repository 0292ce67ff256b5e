"""Prints the project's requirements, development tools included, for another end of their range.

Usage: variant.py oldest|newest
"""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["dev"]:
    uncapped = re.sub(r",<[\d.]+", "", requirement)
    print({"oldest": uncapped.replace(">=", "=="), "newest": uncapped}[sys.argv[1]])
