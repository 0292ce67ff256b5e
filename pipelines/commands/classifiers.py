"""From a command's options to a `Classifier`."""

from typing import Annotated

from typer import Option

import zsar
from pipelines import options
from pipelines.option_groups import PresetChoice
from zsar.choices import Effort, Method

MethodOption = Annotated[Method, Option(help="How labels are scored.")]
ModelFolder = Annotated[
    str | None, Option("--model", metavar="DIR", help="A model from `zsar train`. Its classes are the default labels.")
]


def classifier_from(
    labels: list[str] | None,
    labels_file: str | None,
    choice: PresetChoice,
    method: Method,
    model: str | None,
    conceptnet: str,
    edits: str | None,
    effort: Effort | None = None,
    pose_model: str | None = None,
) -> "zsar.Classifier":
    names = None if model and not (labels or labels_file) else options.labels_from(labels, labels_file)
    trained = zsar.Model.load(model, choice.parts.get("device", "auto")) if model else None
    preset = choice.resolve(trained.preset if trained else None)
    return zsar.Classifier(
        names,
        method=method,
        model=trained,
        preset=preset,
        conceptnet=conceptnet,
        edits=edits,
        effort=effort,
        engine=options.engine_with(pose_model),
    )
