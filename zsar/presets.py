"""The two presets. Each is one flat value, and any part of it can be replaced."""

import dataclasses
import inspect
import typing
from dataclasses import dataclass
from typing import Any, Literal

from kg.kinds import KINDS, EvidenceKind
from zsar_base.devices import Device
from zsar_base.errors import check_at_least, check_choice

SIGLIP = "google/siglip-base-patch16-224"
SKIP_GRAM = "skip-gram"


@dataclass(frozen=True)
class Preset:
    """Every setting from video to trained model, as one flat value. `preset` makes one."""

    name: str

    # From video to object scores.
    reader: Literal["pyav", "decord"]
    sampling: Literal["middle", "all"]  # each segment's middle frame, or the mean over all its frames
    scorer: str  # a CLIP, SigLIP or timm model by name or folder; "googlenet", or a file of its weights
    precision: Literal["int8", "float32"]  # on CUDA, int8 means half precision
    device: Device

    # From labels to the graph.
    vectors: str  # an image-text model, "skip-gram", a word2vec file or a gensim-data name
    objects_per_action: int
    weighting: Literal["fitted", "raw", "sharpened"]  # see `kg.linking`

    # TS-GCN.
    widths: tuple[int, ...]
    attention_rank: int | None  # None: the paper's O x O maps
    weighted_pooling: bool  # weigh each linked object by its link, where the paper takes a plain sum
    twin_start: bool  # both streams start alike, so that the untrained network already follows the links
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    cosine_decay: bool
    bfloat16: bool = False  # train in mixed precision, where the hardware has it
    evidence: tuple[EvidenceKind, ...] = ("object",)  # which kinds of node the labels are linked to
    score_power: float = 1.0  # TS-GCN reads each score to this power; below 1, less likely objects count too

    def __post_init__(self) -> None:
        for name, kind in typing.get_type_hints(Preset).items():
            if typing.get_origin(kind) is Literal:
                check_choice(name, getattr(self, name), typing.get_args(kind))
        check_at_least(1, objects_per_action=self.objects_per_action, widths=min(self.widths, default=0))
        for kind in self.evidence or [""]:
            check_choice("kind of evidence", kind, KINDS)
        object.__setattr__(self, "evidence", tuple(kind for kind in KINDS if kind in self.evidence))
        check_at_least(1, batch_size=self.batch_size, epochs=self.epochs)


MODERN = Preset(
    name="modern",
    reader="pyav",
    sampling="middle",
    scorer=SIGLIP,
    precision="int8",
    device="auto",
    vectors=SIGLIP,
    objects_per_action=50,
    weighting="fitted",
    widths=(32,),
    attention_rank=16,
    weighted_pooling=True,
    twin_start=True,
    learning_rate=1e-3,
    weight_decay=5e-4,
    batch_size=48,
    epochs=4,
    cosine_decay=True,
    evidence=KINDS,
)

PAPER = Preset(
    name="paper",
    reader="decord",
    sampling="all",
    scorer="googlenet",
    precision="float32",
    device="auto",
    vectors=SKIP_GRAM,
    objects_per_action=100,
    weighting="sharpened",
    widths=(2048, 1024, 512),
    attention_rank=None,
    weighted_pooling=True,
    twin_start=True,
    learning_rate=1e-4,
    weight_decay=5e-4,
    batch_size=48,
    epochs=2,
    cosine_decay=False,
    score_power=0.5,
)

PRESETS = {"modern": MODERN, "paper": PAPER}


def preset(base: str | Preset = "modern", **parts: Any) -> Preset:
    """A preset with some of its parts replaced.

    Args:
        base: "modern", "paper" or a `Preset`. The other arguments are its fields.

    Returns:
        The new `Preset`.

    Example:
        >>> zsar.preset("paper", scorer="timm/resnet50.a1_in1k").widths
        (2048, 1024, 512)
    """
    if isinstance(base, str):
        check_choice("preset", base, tuple(PRESETS))
        base = PRESETS[base]
    for part in parts:
        check_choice("preset part", part, tuple(field.name for field in dataclasses.fields(Preset)))
    return dataclasses.replace(base, **parts)


# `help` and editors then list the parts by name, and the list cannot fall behind the fields.
preset.__signature__ = inspect.signature(preset).replace(  # type: ignore[attr-defined]
    parameters=[
        inspect.signature(preset).parameters["base"],
        *(part.replace(kind=part.KEYWORD_ONLY, default=...) for part in inspect.signature(Preset).parameters.values()),
    ]
)


def preset_from_json(stored: dict[str, Any]) -> Preset:
    fields = dataclasses.fields(Preset)
    required = {field.name for field in fields if field.default is dataclasses.MISSING}
    if not required <= stored.keys() <= {field.name for field in fields}:
        raise ValueError("its preset has missing or unknown parts")
    return Preset(**{**stored, "widths": tuple(stored["widths"])})
