"""Commands that give one answer for each video."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, TextIO

import typer
from typer import Option

import zsar
from pipelines import options
from pipelines.commands.classifiers import MethodOption, ModelFolder, classifier_from
from pipelines.console import printable
from pipelines.option_groups import FRAME_PARTS, RANKING_PARTS, PresetChoice, with_preset_options
from pipelines.output import DOUBTFUL, show_each, top_for, write_table
from zsar.choices import Effort

if TYPE_CHECKING:
    from zsar.zero_shot.answers import Evidence, Prediction
    from zsar.zero_shot.describing import Description

_TABLE_EVIDENCE = 3

EffortOption = Annotated[
    Effort | None,
    Option(help="Frames scored: 1, 2, as many as needed (the default), or all 16 segments."),
]


@with_preset_options(RANKING_PARTS)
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
    people: Annotated[bool, Option("--people", help="Also rank the labels for each person.")] = False,
    pose_model: options.PoseModel = None,
    edits: options.EditFile = None,
    conceptnet: options.StoredConceptNet = "stored",
    frame_folders: options.FrameFolders = False,
    frame_rate: options.FrameRate = None,
    report: options.Report = None,
    format: options.OutputFormat = "table",
) -> None:
    """Rank action names for each video, with the objects and links behind each answer.

    Example: zsar classify clip.mp4 --labels "cycling, swimming, cooking"
    """
    options.check_outputs({"report": report}, labels_file, edits)
    classifier = classifier_from(labels, labels_file, choice, method, model, conceptnet, edits, effort, pose_model)
    kept: list[zsar.Classification] = []

    def results() -> Iterator["zsar.Classification"]:
        shown = top_for(top, format)
        for result in classifier.stream(
            paths, top=shown, adapt=adapt, people=people, frame_folders=frame_folders, frame_rate=frame_rate
        ):
            if report or result.error:
                kept.append(result)
            yield result

    show_each(results(), format, _write_ranking)
    if report:
        from pipelines.reports import classification_report

        classification_report(kept, classifier, report)
    raise typer.Exit(1 if any(result.error for result in kept) else 0)


@with_preset_options(set(FRAME_PARTS) - {"preset", "scorer"} | {"evidence"})
def describe(
    paths: options.Paths,
    *,
    choice: PresetChoice,
    top: Annotated[int, Option(min=1, help="The most actions, and the most objects, to give.")] = 5,
    conceptnet: options.StoredConceptNet = "stored",
    frame_folders: options.FrameFolders = False,
    frame_rate: options.FrameRate = None,
    format: options.OutputFormat = "table",
) -> None:
    """Name the actions and objects in each video, with no labels given.

    Example: zsar describe clip.mp4 --top 3
    """
    results = zsar.describe(
        paths,
        top=top,
        frame_folders=frame_folders,
        frame_rate=frame_rate,
        preset=choice.resolve(),
        conceptnet=conceptnet,
    )
    show_each(results, format, _write_description)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


def _write_description(result: "Description", file: TextIO) -> None:
    if not result.error:
        file.write(f"{printable(result.video)}\n")
        for kind, seen in (("actions", result.actions), ("objects", result.objects)):
            names = ", ".join(f"{printable(each.label)} {each.score:.2f}" for each in seen)
            file.write(f"  {kind}: {names or '(none)'}\n")


def _write_ranking(result: "zsar.Classification", file: TextIO) -> None:
    if result.error:  # already reported
        return
    title = result.video
    if result.match is not None:
        doubt = ": probably none of these" if result.match < DOUBTFUL else ""
        title += f"  (match {result.match:.2f}{doubt})"
    _write_predictions(result.predictions, file, title)
    for each in result.people or ():
        _write_predictions(each.predictions, file, f"Person {each.person}, at {each.box}")
    if result.people == []:
        file.write("Nobody was found.\n\n")


def _write_predictions(predictions: list["Prediction"], file: TextIO, title: str) -> None:
    rows = [
        {
            "label": prediction.label,
            "score": prediction.score,
            **({} if prediction.applies is None else {"applies": prediction.applies}),
            "what was seen, its weight and its link": ", ".join(map(_described, prediction.evidence[:_TABLE_EVIDENCE])),
        }
        for prediction in predictions
    ]
    write_table(rows, file, title=title)
    file.write("\n")


def _described(evidence: "Evidence") -> str:
    link = evidence.links[0]
    how = {"conceptnet": f"ConceptNet: {link.assertion}", "similarity": "similar text", "user": "your link"}
    when = (
        ""
        if evidence.kind == "object"
        else f"{evidence.kind}, {evidence.start_seconds:.1f}-{evidence.end_seconds:.1f} s; "
    )
    return f"{evidence.object} {evidence.weight:.2f} ({when}{how[link.source]})"
