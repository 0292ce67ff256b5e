"""zsar's sibling packages have everyday names, which a user's own file beside their script may also have."""

import logging
import sys
from importlib.util import find_spec
from pathlib import Path


def check_siblings() -> None:
    for name in ("kg", "video", "zsar_base"):
        if message := _clash(name):
            raise ImportError(message, name="zsar")
    if message := _clash("pipelines"):  # only reports and the command need it, so a script may well go on
        logging.getLogger("zsar").warning(message)


def _clash(name: str) -> str | None:
    """Looks without importing, which would run the user's file."""
    if name in sys.modules:
        found = getattr(sys.modules[name], "__file__", None)
    else:
        found = spec.origin if (spec := find_spec(name)) else None
    if found is None or Path(found).resolve() == Path(__file__).resolve().parents[1] / name / "__init__.py":
        return None
    theirs = Path(found).parent if Path(found).name == "__init__.py" else found
    return f"{theirs} hides zsar's own package `{name}`; rename it, or run Python with -P"
