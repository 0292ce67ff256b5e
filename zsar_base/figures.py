"""Matplotlib figures that need no screen and show names exactly as written."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from zsar_base.errors import UsageError
from zsar_base.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = ("png", "svg", "pdf")


def picture_kind(path: PathLike) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in _KINDS:
        raise UsageError(f"{path}: a picture's name must end in .{', .'.join(_KINDS)}")
    return kind


@contextmanager
def figure_file(path: PathLike, width_inches: float, height_inches: float) -> Iterator["Figure"]:
    """Yields a figure, and saves it in the format that the path's suffix names."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    kind = picture_kind(path)
    # A dollar sign would start a formula, and glyphs that the font lacks would each warn.
    with (
        rc_context({"text.parse_math": False, "svg.fonttype": "none"}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure = Figure((width_inches, height_inches), layout="constrained")
        yield figure
        with replacing(path) as draft:
            figure.savefig(draft, format=kind, dpi=130)
