"""What each report shows. The templates escape every value, and their policy forbids all loading from the network."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from pipelines.output import DOUBTFUL, clock
from pipelines.reports import media, wording
from video.sources import Source
from zsar_base import progress
from zsar_base.files import PathLike, replacing

if TYPE_CHECKING:
    from zsar.zero_shot.answers import Classification
    from zsar.zero_shot.classification import Classifier
    from zsar.zero_shot.evaluation.runs import Evaluation
    from zsar.zero_shot.searching import Hit
    from zsar.zero_shot.timelines import Span

# Beyond these a page grows too heavy to send; the rest are listed without pictures.
ILLUSTRATED_VIDEOS = 50
ILLUSTRATED_SPANS = 200
_HIT_SECONDS = 20  # of each hit's preview


def classification_report(results: Sequence["Classification"], classifier: "Classifier", path: PathLike) -> None:
    readable = [result for result in results if not result.error]
    cards: list[dict[str, Any]] = []
    for result in progress.track(shown := readable[:ILLUSTRATED_VIDEOS], "Writing the report", len(shown)):
        evidence = [] if wording.verdict(result) == wording.NONE_OF_THEM else result.predictions[0].evidence
        objects = [each.object for each in evidence if each.kind == "object"]
        pictures = media.thumbnails(Source(result.video), [1 / 8, 3 / 8, 5 / 8, 7 / 8], in_seconds=False)
        cards.append(
            {
                "result": result,
                "pictures": list(dict.fromkeys(pictures)),
                "evidence": evidence,
                "by_segment": classifier.segment_scores(result.video, objects) if objects else {},
            }
        )
    by_verdict = defaultdict(list)
    for number, result in enumerate(readable, 1):
        by_verdict[wording.verdict(result)].append((number, result.video))
    _write(
        "classify",
        path,
        cards=cards,
        rest=readable[ILLUSTRATED_VIDEOS:],
        failed=[result.error for result in results if result.error],
        names=wording.short_names(result.video for result in readable),
        by_verdict=sorted(by_verdict.items(), key=lambda pair: -len(pair[1])),
        peak=max((max(scores) for card in cards for scores in card["by_segment"].values()), default=0) or 1,
        credit=any(each.source == "conceptnet" for card in cards for each in card["evidence"]),
        method=classifier.method,
    )


def timeline_report(video: str, spans: Sequence["Span"], path: PathLike, frame_rate: float | None = None) -> None:
    source = Source(video, frame_rate)
    by_label = defaultdict(list)
    for span in spans:
        for label in filter(None, [span.label, *span.also]):
            by_label[label].append(span)
    with progress.step("Writing the report"):
        middles = [(span.start_seconds + span.end_seconds) / 2 for span in spans[:ILLUSTRATED_SPANS]]
        _write(
            "timeline",
            path,
            video=video,
            spans=spans,
            by_label=by_label,
            hues={label: round(215 + 137.5 * number) % 360 for number, label in enumerate(by_label)},
            pictures=media.thumbnails(source, middles),
            preview=media.playable(source, 0, spans[-1].end_seconds, media.PREVIEW_BYTES) if spans else "",
        )


def search_report(query: str, hits: Sequence["Hit"], path: PathLike) -> None:
    """Give it all that `search` returned, so that it can name the files that could not be read."""
    is_likeness = getattr(hits, "like", None) is not None
    names, tiles = wording.short_names(hit.video for hit in hits), []
    most_bytes = media.PREVIEW_BYTES / min(len(hits) or 1, ILLUSTRATED_VIDEOS)
    for number, hit in enumerate(progress.track(hits, "Writing the report", len(hits))):
        source, start, end = Source(hit.video), hit.start_seconds, hit.end_seconds
        tiles.append(
            {
                "hit": hit,
                "name": names[hit.video],
                "is_unlikely": not is_likeness and hit.score is not None and hit.score < DOUBTFUL,
                "picture": number < ILLUSTRATED_SPANS and media.thumbnails(source, [(start + end) / 2])[0],
                "preview": number < ILLUSTRATED_VIDEOS
                and media.playable(source, start, min(end, start + _HIT_SECONDS), most_bytes),
            }
        )
    failed = [each.error for each in getattr(hits, "failed", ())]
    _write("search", path, query=query, tiles=tiles, failed=failed, is_likeness=is_likeness)


def evaluation_report(evaluation: "Evaluation", path: PathLike) -> None:
    ranked = sorted(evaluation.results.items(), key=lambda pair: -pair[1].mean)
    methods, controls = ([pair for pair in ranked if wording.is_control(pair[0]) == kind] for kind in (False, True))
    failed = [each.error for each in evaluation.failed]
    _write("evaluate", path, run=evaluation, methods=methods, controls=controls, failed=failed)


def _write(template: str, path: PathLike, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        clock=clock,
        percent=lambda share: f"{share:.0%}",
        counted=lambda count, noun: f"{count} {noun}{'s' * (count != 1)}",
        file_name=lambda video: Path(video).name,
        verdict=wording.verdict,
        explained=wording.explained,
    )
    with replacing(path) as draft:
        draft.write_text(
            environment.get_template(f"{template}.html").render(values), encoding="utf-8", errors="replace"
        )
