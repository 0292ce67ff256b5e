"""Commands that say when something happens."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import zsar
from pipelines import options
from pipelines.commands.classifiers import MethodOption, ModelFolder, classifier_from
from pipelines.console import say
from pipelines.option_groups import FRAME_PARTS, RANKING_PARTS, PresetChoice, with_preset_options
from pipelines.output import show_at_once, show_each
from video.paths import MEDIA_SUFFIXES
from zsar_base.errors import UsageError
from zsar_base.files import claim_folder

if TYPE_CHECKING:
    from pipelines.exports import Moment

MomentKind = Literal["table", "json", "csv", "srt", "vtt", "edl"]
MomentFormat = Annotated[
    MomentKind, Option("--format", help="How to print the result: also as subtitles or an edit list.")
]
CutFolder = Annotated[
    str | None, Option("--cut", metavar="FOLDER", help="Also write each moment there, as a clip with its sound.")
]


@with_preset_options(RANKING_PARTS)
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
    cut: CutFolder = None,
    format: MomentFormat = "table",
) -> None:
    """Say when each action happens, and where none of them does.

    Example: zsar timeline holiday.mp4 --labels "surfing, eating" --report timeline.html
    """
    from pipelines.exports import of_timeline

    options.check_outputs({"report": report}, labels_file, edits)
    _check_cut(cut, video)
    classifier = classifier_from(labels, labels_file, choice, method, model, conceptnet, edits)
    spans = zsar.timeline(video, classifier, step_seconds=step, frame_rate=frame_rate)
    shown = [replace(span, label=span.label or "(none)") for span in spans] if format == "table" else spans
    _hand_over(shown, of_timeline(video, spans, frame_rate), format, cut)
    if report:
        from pipelines.reports import timeline_report

        timeline_report(video, spans, report, frame_rate)


@with_preset_options(set(RANKING_PARTS) - {"reader", "sampling"})
def watch(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE", help="An RTSP or HTTP address, a file, or - for standard input.")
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
    source, *others = sources
    if others:  # the parser's own message would repeat them, and one may hold a password
        raise UsageError("watch takes one source; put the labels in quotes, with commas")
    classifier = classifier_from(labels, labels_file, choice, "fused", model, conceptnet, edits)
    events = zsar.watch(source, classifier, threshold=threshold, follow=follow, frame_rate=frame_rate)
    show_at_once(events, format)


@with_preset_options(FRAME_PARTS)
def search(
    folder: Annotated[str, Argument(metavar="FOLDER", help="Videos and images, at any depth.")],
    query: Annotated[str | None, Argument(metavar="[QUERY]", help="What to look for, in a few words.")] = None,
    *,
    choice: PresetChoice,
    like: Annotated[str | None, Option(metavar="FILE", help="Instead of a query, a picture or a clip.")] = None,
    top: options.Top = 10,
    report: options.Report = None,
    cut: CutFolder = None,
    format: MomentFormat = "table",
) -> None:
    """Find the best moments in a folder. The first search indexes it; later ones read only what has changed.

    Example: zsar search ~/Videos "playing guitar" --report found.html
    """
    from pipelines.exports import of_search

    if query and Path(query).suffix.lower() in MEDIA_SUFFIXES:
        raise UsageError(f"{query} is a file's name; to search with a picture or a clip, give it as --like")
    _check_cut(cut, folder)
    hits = zsar.search(folder, query, like=like, top=top or 10, preset=choice.resolve())
    wanted = query or Path(like or "").name
    _hand_over(hits, of_search(wanted, hits), format, cut)
    if report:
        from pipelines.reports import search_report

        search_report(wanted, hits, report)
    raise typer.Exit(1 if hits.failed else 0)


def _check_cut(folder: str | None, searched: str) -> None:
    """Before the work, not after it."""
    if folder is not None:
        if Path(folder).resolve().is_relative_to(Path(searched).resolve()):
            raise UsageError(f"--cut would write into {searched}, where later searches would find the clips")
        claim_folder(folder, "clips")


def _hand_over(results: list[Any], moments: list["Moment"], format: MomentKind, cut: str | None) -> None:
    from pipelines import exports

    if format in ("table", "json", "csv"):
        show_each(results, format)
    else:
        sys.stdout.write({"srt": exports.to_srt, "vtt": exports.to_vtt, "edl": exports.to_edl}[format](moments))
    if cut is not None:
        say(f"Clips written to {cut}: {len(exports.cut_clips(moments, cut))}")
