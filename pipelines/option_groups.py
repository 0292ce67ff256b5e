"""Sets of options that a command receives as one value."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from typer import Option

from zsar.choices import Adjacency, Message, Size
from zsar.presets import Preset, preset
from zsar_base.devices import Device

Command = Callable[..., None]


@dataclass(frozen=True)
class PresetChoice:
    name: str | None
    parts: dict[str, Any]

    def resolve(self, stored: Preset | None = None) -> Preset:
        """`stored` is the preset that a given model or graph was made with."""
        return preset(stored if stored and self.name in (None, stored.name) else self.name or "modern", **self.parts)


def _group(options: dict[str, Any], gather: Callable[[dict[str, Any]], object]) -> Callable[[Command], Command]:
    """Shows `options` in place of a command's `choice` parameter, which gets what `gather` makes of those given."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {name: value for name in options if (value := values.pop(name)) is not None}
            command(choice=gather(given), **values)

        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "choice"] + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in options.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _option(panel: str, kind: Any, help: str, *names: str, **details: Any) -> Any:
    return Annotated[kind | None, Option(*names, help=help, rich_help_panel=panel, show_default=False, **details)]


def _preset_choice(parts: dict[str, Any]) -> PresetChoice:
    if "evidence" in parts:
        parts["evidence"] = tuple(
            word.removesuffix("s") for word in parts["evidence"].replace(",", " ").lower().split()
        )
    return PresetChoice(parts.pop("preset", None), parts)


_part, _gpnn = functools.partial(_option, "Preset"), functools.partial(_option, "Training")

_PRESET = {
    "preset": _part(Literal["modern", "paper"], "Default: that of a model or graph given, or else modern."),
    "scorer": _part(
        str, "A CLIP, SigLIP or timm model, by name or folder; googlenet, or its weights.", metavar="MODEL"
    ),
    "reader": _part(Literal["pyav", "decord"], "The video decoder."),
    "sampling": _part(Literal["middle", "all"], "Each segment's middle frame, or the mean of all its frames."),
    "precision": _part(Literal["int8", "float32"], "The scorer's arithmetic; on CUDA, int8 means half."),
    "device": _part(Device, "Where networks run."),
    "vectors": _part(str, "An image-text model, skip-gram, a word2vec file or a gensim-data name.", metavar="SOURCE"),
    "evidence": _part(str, "Which of objects, actions and movements to use, with commas.", metavar="KINDS"),
    "objects_per_action": _part(int, "How many objects each action may link to."),
    "bfloat16": _part(bool, "Train TS-GCN in mixed precision, where the hardware has it."),
    "epochs": _part(int, "How long TS-GCN trains."),
}
# By the fields of `zsar.hoi.GpnnRecipe`.
_GPNN = {
    "size": _gpnn(Size, "Sized for a CPU, or the paper's network and schedule."),
    "epochs": _gpnn(int, "Train for this long instead."),
    "rounds": _gpnn(int, "Rounds of message passing. Default: 3."),
    "message": _gpnn(Message, "How a message's parts combine. Default: concatenate."),
    "graph": _gpnn(Adjacency, "The graph. Default: inferred.", "--adjacency"),
    "adjacency_loss": _gpnn(bool, "Teach the graph the true links, as by default."),
}

FRAME_PARTS = ("preset", "scorer", "reader", "sampling", "precision", "device")
RANKING_PARTS = (*FRAME_PARTS, "vectors", "evidence", "objects_per_action")
ALL_PARTS = tuple(_PRESET)


def with_preset_options(acting: Collection[str]) -> Callable[[Command], Command]:
    """The help lists only the parts that act on a command. It takes the rest, since `make` gives each the same."""
    shown = {name: kind if name in acting else _hidden(kind) for name, kind in _PRESET.items()}
    return _group(shown, _preset_choice)


def _hidden(option: Any) -> Any:
    return Annotated[get_args(option)[0], Option(hidden=True)]


with_gpnn_options = _group(_GPNN, dict)
