"""Commands for someone with videos and action names."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, TextIO

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.option_groups import PresetChoice, with_preset_options
from pipelines.output import show_at_once, show_each, top_for, write_table
from zsar.choices import Effort, Method

if TYPE_CHECKING:
    from zsar.zero_shot.answers import Evidence, Prediction

_TABLE_EVIDENCE = 3
_DOUBTFUL_MATCH = 0.2

MethodOption = Annotated[Method, Option(help="How labels are scored.")]
ModelFolder = Annotated[
    str | None, Option("--model", metavar="DIR", help="A model from `zsar train`. Its classes are the default labels.")
]
EffortOption = Annotated[
    Effort | None,
    Option(help="Frames scored: 1, 2, as many as needed (the default), or all 16 segments."),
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
    classifier = _classifier(labels, labels_file, choice, method, model, conceptnet, edits, effort, pose_model)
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


@with_preset_options
def timeline(
    video: Annotated[str, Argument(metavar="VIDEO", help="A video of any length, or a folder of frames.")],
    *,
    choice: PresetChoice,
    labels: options.LabelText = None,
    labels_file: options.LabelFile = None,
    step: Annotated[float, Option(metavar="SECONDS", help="The time between the frames that are scored.")] = 0.5,
    frame_rate: options.FrameRate = None,
    method: MethodOption = "fused",
    model: ModelFolder = None,
    edits: options.EditFile = None,
    conceptnet: options.StoredConceptNet = "stored",
    report: options.Report = None,
    format: options.OutputFormat = "table",
) -> None:
    """Say when each action happens, and where none of them does.

    Example: zsar timeline holiday.mp4 --labels "surfing, eating" --report timeline.html
    """
    options.check_outputs({"report": report}, labels_file, edits)
    classifier = _classifier(labels, labels_file, choice, method, model, conceptnet, edits)
    spans = zsar.timeline(video, classifier, step_seconds=step, frame_rate=frame_rate)
    shown = [replace(span, label=span.label or "(none)") for span in spans] if format == "table" else spans
    show_each(shown, format)
    if report:
        from pipelines.reports import timeline_report

        timeline_report(video, spans, report)


@with_preset_options
def watch(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="An RTSP or HTTP address, a file, or - for standard input.")
    ],
    *,
    choice: PresetChoice,
    labels: options.LabelText = None,
    labels_file: options.LabelFile = None,
    threshold: Annotated[float, Option(metavar="P", help="The chance above which a moment speaks for a label.")] = 0.4,
    follow: Annotated[bool, Option("--follow", help="Wait at the end of a file for it to grow.")] = False,
    frame_rate: options.FrameRate = None,
    model: ModelFolder = None,
    edits: options.EditFile = None,
    conceptnet: options.StoredConceptNet = "stored",
    format: options.OutputFormat = "json",
) -> None:
    """Print a line as each action starts and ends. It is no safety device: it misses events, and invents some.

    Example: zsar watch rtsp://camera.local/stream --labels "falling, waving"
    """
    classifier = _classifier(labels, labels_file, choice, "fused", model, conceptnet, edits)
    events = zsar.watch(source, classifier, threshold=threshold, follow=follow, frame_rate=frame_rate)
    show_at_once(events, format)


@with_preset_options
def search(
    folder: Annotated[str, Argument(metavar="FOLDER", help="Videos and images, at any depth.")],
    query: Annotated[str, Argument(metavar="QUERY", help="What to look for, in a few words.")],
    *,
    choice: PresetChoice,
    top: options.Top = 10,
    report: options.Report = None,
    format: options.OutputFormat = "table",
) -> None:
    """Find the best moments in a folder. The first search indexes it; later ones read only what has changed.

    Example: zsar search ~/Videos "playing guitar" --report found.html
    """
    hits = zsar.search(folder, query, top=top or 10, preset=choice.resolve())
    show_each(hits, format)
    if report:
        from pipelines.reports import search_report

        search_report(query, hits, report)
    raise typer.Exit(1 if hits.failed else 0)


def _classifier(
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


def _write_ranking(result: "zsar.Classification", file: TextIO) -> None:
    if result.error:  # already reported
        return
    title = result.video
    if result.match is not None:
        doubt = ": probably none of these" if result.match < _DOUBTFUL_MATCH else ""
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
