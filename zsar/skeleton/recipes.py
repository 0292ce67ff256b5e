"""What to train: the model, its size, and the switches that the papers' ablations turn."""

import dataclasses
import math
import typing
from dataclasses import dataclass
from typing import Literal, NamedTuple

from zsar.choices import Size
from zsar.core.schedule import Schedule
from zsar.skeleton.layouts import Layout
from zsar_base.errors import UsageError, check_choice

GraphKind = Literal["fixed", "mask", "learned", "sample"]
Stream = Literal["joint", "bone"]
Signal = Literal["positions", "relative", "displacements"]

# The default size takes this many steps times the square root of the number of clips, up to a limit, and then
# keeps within these epochs.
_STEPS_PER_ROOT_CLIP, _MOST_STEPS = 160, 5000
_DEFAULT_EPOCHS = (40, 300)
_DEFAULT_BATCH = 32
# How many joints, over all its clips, people and frames, go through a network at once in training: eight NTU clips.
_JOINTS_AT_ONCE = 8 * 2 * 300 * 25


class Dimensions(NamedTuple):
    """Each block's width, the temporal kernel, and the frames of a clip; 0 frames stands for the paper's number."""

    widths: tuple[int, ...]
    kernel: int
    frames: int


_SIZES = {
    "default": Dimensions((48, 48, 96, 96, 192), kernel=5, frames=20),
    "paper": Dimensions((64, 64, 64, 64, 128, 128, 128, 256, 256, 256), kernel=9, frames=0),
}
# PB-GCN learns a small set as well with a smaller network, which bears a higher rate. AGCN loses two points by it.
_COMPACT_SIZE = Dimensions((32, 32, 64, 128), kernel=5, frames=12)
_MOST_COMPACT_CLIPS, _MOST_COMPACT_CLASSES = 2000, 20
_RATE, _COMPACT_RATE = 4e-3, 1e-2
# A few hundred clips of a detector's 2D poses gain nothing from more.
_FLAT_SIZE = Dimensions((32, 32, 64, 96), kernel=5, frames=12)
_MOST_FLAT_STEPS = 1200
_MOST_FLAT_CLIPS = 1000


@dataclass(frozen=True)
class Recipe:
    """Which skeleton model to train, and how. [Skeletons](skeletons.md#models-and-sizes) describes the settings.

    `streams` and `graphs` are AGCN's. `parts`, `shared_weights`, `across_edges` and `signals` are PB-GCN's.
    """

    model: Literal["agcn", "pbgcn"] = "agcn"
    size: Size = "default"
    epochs: int | None = None
    streams: tuple[Stream, ...] = ("joint", "bone")
    graphs: tuple[GraphKind, ...] = ("fixed", "learned", "sample")
    parts: int | None = None
    shared_weights: bool = False
    across_edges: bool = False
    signals: tuple[Signal, ...] = ("displacements", "relative")
    # Each of these, if given, replaces what `size` implies.
    widths: tuple[int, ...] = ()
    kernel: int = 0
    frames: int = 0

    def __post_init__(self) -> None:
        check_choice("model", self.model, ("agcn", "pbgcn"))
        check_choice("size", self.size, typing.get_args(Size))
        object.__setattr__(self, "widths", tuple(self.widths))
        # What merely repeats the size is dropped, so that replacing the size replaces the network.
        for name, implied in _SIZES[self.size]._asdict().items():
            if getattr(self, name) == implied:
                object.__setattr__(self, name, getattr(Recipe, name))
        lists = {
            "streams": ("joint", "bone"),
            "graphs": ("fixed", "mask", "learned", "sample"),
            "signals": ("positions", "displacements", "relative"),
        }
        for name, choices in lists.items():
            for value in getattr(self, name) or [""]:
                check_choice(name.removesuffix("s"), value, choices)
            object.__setattr__(self, name, tuple(choice for choice in choices if choice in getattr(self, name)))
        others = (
            ("streams", "graphs") if self.model == "pbgcn" else ("parts", "shared_weights", "across_edges", "signals")
        )
        if changed := [name for name in others if getattr(self, name) != getattr(Recipe, name)]:
            raise UsageError(f"{changed[0].replace('_', ' ')} is not a setting of {self.model}")

    @property
    def networks(self) -> tuple[str, ...]:
        """The networks whose logits are added."""
        return self.streams if self.model == "agcn" else ("parts",)

    @property
    def dimensions(self) -> Dimensions:
        implied = _SIZES[self.size]
        return Dimensions(self.widths or implied.widths, self.kernel or implied.kernel, self.frames or implied.frames)

    def for_set(self, clips: int, classes: int, *, is_flat: bool) -> "Recipe":
        """With the smaller defaults of a small set in place of whatever was not chosen."""
        if self.size == "default" and is_flat and clips <= _MOST_FLAT_CLIPS:
            epochs = self.epochs or _epochs_for(clips, _MOST_FLAT_STEPS)
            return dataclasses.replace(self._with_defaults(_FLAT_SIZE), epochs=epochs)
        is_small = clips <= _MOST_COMPACT_CLIPS and classes <= _MOST_COMPACT_CLASSES
        is_compact = is_small and (self.model, self.size) == ("pbgcn", "default")
        return self._with_defaults(_COMPACT_SIZE) if is_compact else self

    def _with_defaults(self, size: Dimensions) -> "Recipe":
        return dataclasses.replace(self, widths=self.widths or size.widths, frames=self.frames or size.frames)

    def frames_for(self, layout: Layout) -> int:
        return self.dimensions.frames or (901 if (self.model, layout.name) == ("pbgcn", "hdm05") else 300)

    def schedule(self, layout: Layout, clips: int, people: int) -> Schedule:
        if self.size == "default":
            rate = _COMPACT_RATE if self.widths == _COMPACT_SIZE.widths else _RATE
            schedule = Schedule("adamw", rate, 0.1, _DEFAULT_BATCH, _epochs_for(clips), cosine=True, bfloat16=True)
        elif self.model == "agcn":
            schedule = Schedule("nesterov", 0.1, 1e-4, 64, 50, steps=(30, 40))
        elif layout.name == "hdm05":
            schedule = Schedule("nesterov", 0.1, 1e-4, 32, 120, steps=(80,))
        else:
            schedule = Schedule("nesterov", 0.1, 5e-4, 64, 80, steps=(20, 50, 70))
        joints_per_clip = people * self.frames_for(layout) * len(layout.joints)
        schedule = dataclasses.replace(schedule, piece_size=max(_JOINTS_AT_ONCE // joints_per_clip, 1))
        if self.epochs is None:
            return schedule
        steps = tuple(math.ceil(step * self.epochs / schedule.epochs) for step in schedule.steps)
        return dataclasses.replace(schedule, epochs=self.epochs, steps=steps)


def _epochs_for(clips: int, most_steps: int = _MOST_STEPS) -> int:
    steps = min(_STEPS_PER_ROOT_CLIP * math.sqrt(clips), most_steps)
    fewest, most = _DEFAULT_EPOCHS
    return min(max(round(steps / math.ceil(clips / _DEFAULT_BATCH)), fewest), most)
