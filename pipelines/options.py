"""Options that several commands share, so that they read the same everywhere."""

import glob
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import zsar
from pipelines.output import OutputKind
from video.paths import VIDEO_SUFFIXES
from zsar import choices
from zsar_base import devices
from zsar_base.errors import UsageError
from zsar_base.figures import picture_kind
from zsar_base.files import writable


def check_output(path: str | None) -> str | None:
    """Refuses an unusable path before the work, not after it."""
    if path is not None and writable(path).exists() and Path(path).suffix.lower() in VIDEO_SUFFIXES:
        raise UsageError(f"{path} is a video, and would be overwritten")
    return path


def check_report(path: str | None) -> str | None:
    """Typed as if it were a switch, --report would take the first video as the file to write."""
    if path is not None and Path(path).is_file() and Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report would overwrite {path}; give it a name that ends in .html")
    return check_output(path)


def check_picture(path: str | None) -> str | None:
    return path and picture_kind(path) and check_output(path)


def expand_wildcards(paths: list[str]) -> list[str]:
    """Windows shells pass `*.mp4` on as it is. Brackets are common in file names, so they are no pattern."""
    expanded = []
    for path in paths:
        is_pattern = ("*" in path or "?" in path) and not os.path.lexists(path)
        matches = glob.glob(path.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207 (it keeps the spelling)
        expanded += sorted(matches) or [path]
    return expanded


def paths_argument(metavar: str, help: str) -> Any:
    return Argument(metavar=metavar, help=help, callback=expand_wildcards)


OutputFormat = Annotated[OutputKind, Option("--format", help="How to print the result.")]
Paths = Annotated[list[str], paths_argument("PATH...", "Videos, images, or folders of them.")]
DatasetPath = Annotated[
    str, Argument(metavar="DATASET", help="A folder with one sub-folder per class, or a table or list of videos.")
]
LabelText = Annotated[
    list[str] | None, Option("--labels", metavar="TEXT", help='Action names: "cycling, fencing (the sport)".')
]
LabelFile = Annotated[str | None, Option("--labels-file", metavar="FILE", help="Action names: one a line, or a table.")]
GraphFile = Annotated[str | None, Option("--graph", metavar="GRAPH", help="A graph from `zsar kg build`.")]
FeatureFolder = Annotated[
    str | None,
    Option("--features", metavar="FOLDER", help="Matrices from `zsar extract --out`, or your own."),
]
SplitFile = Annotated[
    str | None,
    Option("--splits", metavar="FILE", help="JSON, Split.mat, an official list, or a folder of them."),
]
EditFile = Annotated[str | None, Option("--edits", metavar="FILE", help="A table of links to add and remove.")]
StoredConceptNet = Annotated[
    str,
    Option("--conceptnet", metavar="stored|api|dump|none|FILE", help="Where links for new labels come from."),
]
FrameFolders = Annotated[bool, Option("--frame-folders", help="Take each folder of images as one video.")]
ClassFile = Annotated[
    str | None, Option("--classes", metavar="FILE", help="The names for a list whose labels are numbers.")
]
FrameRate = Annotated[float | None, Option(metavar="FPS", help="The frames a second of frame folders. Default: 25.")]
PoseModel = Annotated[
    str | None, Option(metavar="FOLDER", help="A folder with the pose model, instead of the one that is fetched.")
]
Seed = Annotated[int, Option(min=0, help="Equal seeds give equal results.")]
Top = Annotated[int | None, Option(min=1, help="Keep only this many of the best.")]
ModelOut = Annotated[str, Option("--out", metavar="DIR", help="Where to save the model.")]
Report = Annotated[
    str | None, Option(metavar="FILE.html", callback=check_report, help="Also write a self-contained web page.")
]
PictureOut = Annotated[str, Option("--out", metavar="FILE", help="A .png, .svg or .pdf file.")]
Size = Annotated[choices.Size, Option(help="Sized for a CPU, or the paper's network and schedule.")]
Epochs = Annotated[int | None, Option(min=1, help="Train for this long instead.")]
Device = Annotated[devices.Device, Option(help="Where networks run.")]


def engine_with(pose_model: str | None) -> "zsar.Engine | None":
    return None if pose_model is None else zsar.Engine(pose_model=pose_model)


def refuse_unused(reason: str, **given: object) -> None:
    """An option that would do nothing is a mistake worth hearing of."""
    for name, value in given.items():
        if value:
            raise UsageError(f"--{name.replace('_', '-')} does not apply {reason}")


def check_outputs(outputs: dict[str, str | None], *inputs: str | None) -> None:
    """No output, given by its option's name, may replace another or an input."""
    taken = {path: f"the input {path}" for path in inputs if path and os.path.isfile(path)}  # noqa: PTH113
    for option, path in outputs.items():
        if path is None:
            continue
        for other, description in taken.items():
            if _is_same_file(path, other):
                raise UsageError(f"--{option} would overwrite {description}")
        taken[path] = f"the file of --{option}"


def _is_same_file(one: str, other: str) -> bool:
    if Path(one).exists() and Path(other).exists():
        return Path(one).samefile(other)
    # Neither may exist yet, and Windows and macOS ignore case.
    return os.path.realpath(one).lower() == os.path.realpath(other).lower()


def labels_from(texts: list[str] | None, file: str | None) -> list[str]:
    from kg.label_files import read_labels
    from kg.labels import as_labels

    if (not texts) == (file is None):
        raise UsageError("give the action names with either --labels or --labels-file")
    if file is not None:
        return read_labels(file)
    if (text := ",".join(texts or ())).lower().endswith((".txt", ".csv")) and os.path.isfile(text):  # noqa: PTH113 (Path raises on a long name)
        raise UsageError(f"{text} is a file; give it as --labels-file")
    return [label.text for label in as_labels(text)]
