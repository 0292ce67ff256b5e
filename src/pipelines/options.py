"""Options that several commands share, so that they read the same everywhere."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

from pipelines.output import Format
from zsar.presets import Preset, preset
from zsar_base.errors import UsageError
from zsar_base.figures import picture_kind
from zsar_base.files import writable


def check_output(path: str | None) -> str | None:
    """Refuses an unusable path before the work, not after it."""
    if path is not None:
        writable(path)
    return path


def check_picture(path: str | None) -> str | None:
    return path and picture_kind(path) and check_output(path)


OutputFormat = Annotated[Format, Option("--format", help="How to print the result.")]
Paths = Annotated[list[str], Argument(metavar="PATH...", help="Videos, images, or folders of them.")]
DatasetPath = Annotated[
    str, Argument(metavar="DATASET", help="A folder with one sub-folder per class, or a table of file,label.")
]
LabelText = Annotated[str | None, Option("--labels", help='Action names: "cycling, fencing (the sport)".')]
LabelFile = Annotated[str | None, Option("--labels-file", metavar="FILE", help="Action names, one a line.")]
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
Seed = Annotated[int, Option(min=0, help="Equal seeds give equal results.")]
Top = Annotated[int | None, Option(min=1, help="Keep only this many of the best.")]
ModelOut = Annotated[str, Option("--out", metavar="DIR", help="Where to save the model.")]
Report = Annotated[
    str | None, Option(metavar="FILE.html", callback=check_output, help="Also write a self-contained web page.")
]
PictureOut = Annotated[str, Option("--out", metavar="FILE", help="A .png, .svg or .pdf file.")]
Size = Annotated[Literal["default", "paper"], Option(help="Sized for a CPU, or the paper's network and schedule.")]
Epochs = Annotated[int | None, Option(min=1, help="Train for this long instead.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where networks run.")]


def _part(kind: Any, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(help=help, metavar=metavar, rich_help_panel="Preset", show_default=False)]


_PRESET_OPTIONS = {
    "preset": _part(Literal["modern", "paper"], "Default: that of --model or --graph, or else modern."),
    "scorer": _part(str, "A CLIP, SigLIP or timm model, by name or folder; googlenet, or its weights file.", "MODEL"),
    "reader": _part(Literal["pyav", "decord"], "The video decoder."),
    "sampling": _part(Literal["middle", "all"], "Each segment's middle frame, or the mean of all its frames."),
    "vectors": _part(str, "An image-text model, skip-gram, a word2vec file or a gensim-data name.", "SOURCE"),
    "precision": _part(Literal["int8", "float32"], "The scorer's arithmetic; on CUDA, int8 means half."),
    "device": _part(Literal["auto", "cpu", "cuda"], "Where networks run."),
    "objects_per_action": _part(int, "How many objects each action may link to."),
    "bfloat16": _part(bool, "Train TS-GCN in mixed precision, where the hardware has it."),
    "epochs": _part(int, "How long TS-GCN trains."),
}


@dataclass(frozen=True)
class PresetChoice:
    name: str | None
    parts: dict[str, Any]

    def resolve(self, stored: Preset | None = None) -> Preset:
        """`stored` is the preset that a given model or graph was made with."""
        return preset(stored if stored and self.name in (None, stored.name) else self.name or "modern", **self.parts)


def with_preset_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the preset options in place of the command's `choice` parameter, and pass them to it as one value."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        parts = {name: value for name in _PRESET_OPTIONS if (value := options.pop(name)) is not None}
        command(choice=PresetChoice(parts.pop("preset", None), parts), **options)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "choice"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _PRESET_OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
    return run


def labels_from(text: str | None, file: str | None) -> list[str]:
    from kg.labels import as_labels, read_labels

    if (text is None) == (file is None):
        raise UsageError("give the action names with either --labels or --labels-file")
    return read_labels(file) if file is not None else [label.text for label in as_labels(text or "")]
