"""Commands for someone with videos and action names."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer
from typer import Option

import zsar
from pipelines import options
from pipelines.options import PresetChoice, with_preset_options
from pipelines.output import show_each, write_table

if TYPE_CHECKING:
    from zsar.zero_shot.classification import Evidence

_TABLE_LABELS = 10
_TABLE_EVIDENCE = 3

MethodOption = Annotated[Literal["fused", "name", "objects", "tsgcn"], Option(help="How labels are scored.")]
ModelFolder = Annotated[str | None, Option("--model", metavar="DIR", help="A model from `zsar train`.")]
EffortOption = Annotated[
    Literal["fastest", "fast", "balanced", "full"] | None,
    Option(help="Frames scored: 1, 2, as many as needed up to 8 (the default), or all 16 segments."),
]


@with_preset_options
def classify(
    paths: options.Paths,
    *,
    choice: PresetChoice,
    labels: options.LabelText = None,
    labels_file: options.LabelFile = None,
    top: options.Top = None,
    method: MethodOption = "fused",
    model: ModelFolder = None,
    effort: EffortOption = None,
    adapt: Annotated[bool, Option("--adapt", help="Let the videos inform one another (transductive).")] = False,
    edits: options.EditFile = None,
    conceptnet: options.StoredConceptNet = "stored",
    frame_folders: options.FrameFolders = False,
    format: options.OutputFormat = "table",
) -> None:
    """Rank action names for each video, with the objects and links behind each answer.

    Example: zsar classify clip.mp4 --labels "cycling, swimming, cooking"
    """
    names = options.labels_from(labels, labels_file)
    trained = zsar.Model.load(model) if model else None
    preset = choice.resolve(trained.preset if trained else None)
    classifier = zsar.Classifier(
        names, method=method, model=trained, preset=preset, conceptnet=conceptnet, edits=edits, effort=effort
    )
    failures = 0

    def counted() -> Iterator["zsar.Classification"]:
        nonlocal failures
        shown = top or (_TABLE_LABELS if format == "table" else None)
        for result in classifier.stream(paths, top=shown, adapt=adapt, frame_folders=frame_folders):
            failures += result.error is not None
            yield result

    show_each(counted(), format, _write_ranking)
    raise typer.Exit(1 if failures else 0)


def _write_ranking(result: "zsar.Classification", file: TextIO) -> None:
    if result.error:  # already reported
        return
    rows = [
        {
            "label": prediction.label,
            "score": prediction.score,
            "objects seen, and their links": ", ".join(map(_described, prediction.evidence[:_TABLE_EVIDENCE])),
        }
        for prediction in result.predictions
    ]
    write_table(rows, file, title=f"{result.video}  (match {result.match:.2f})")
    file.write("\n")


def _described(evidence: "Evidence") -> str:
    link = evidence.links[0]
    how = {"conceptnet": f"ConceptNet: {link.assertion}", "similarity": "similar text", "user": "your link"}
    return f"{evidence.object} {evidence.weight:.2f} ({how[link.source]})"
