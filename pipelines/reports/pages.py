"""What each report shows. The templates escape every value, and their policy forbids all loading from the network."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from pipelines.reports import media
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


def classification_report(results: Sequence["Classification"], classifier: "Classifier", path: PathLike) -> None:
    readable = [result for result in results if not result.error]
    cards = []
    for result in progress.track(shown := readable[:ILLUSTRATED_VIDEOS], "Writing the report", len(shown)):
        objects = [each.object for each in result.predictions[0].evidence if each.kind == "object"]
        by_segment = classifier.segment_scores(result.video, objects) if objects else {}
        pictures = media.thumbnails(result.video, [1 / 8, 3 / 8, 5 / 8, 7 / 8], in_seconds=False)
        peak = max((max(scores) for scores in by_segment.values()), default=0) or 1
        cards.append(
            {"result": result, "pictures": list(dict.fromkeys(pictures)), "by_segment": by_segment, "peak": peak}
        )
    credit = any(each.source == "conceptnet" for result in shown for each in result.predictions[0].evidence)
    rest, failed = readable[ILLUSTRATED_VIDEOS:], [result.error for result in results if result.error]
    _write("classify", path, cards=cards, rest=rest, failed=failed, credit=credit, method=classifier.method)


def timeline_report(video: str, spans: Sequence["Span"], path: PathLike) -> None:
    pictures = media.thumbnails(
        video, [(span.start_seconds + span.end_seconds) / 2 for span in spans[:ILLUSTRATED_SPANS]]
    )
    labels = dict.fromkeys(span.label for span in spans if span.label is not None)
    hues = {label: round(215 + 137.5 * number) % 360 for number, label in enumerate(labels)}
    _write(
        "timeline",
        path,
        video=video,
        spans=spans,
        pictures=pictures,
        hues=hues,
        source=media.playable(video, Path(path)),
    )


def search_report(query: str, hits: Sequence["Hit"], path: PathLike) -> None:
    pictures = [
        media.thumbnails(hit.video, [(hit.start_seconds + hit.end_seconds) / 2])[0] for hit in hits[:ILLUSTRATED_SPANS]
    ]
    addresses = [media.address(hit.video, Path(path)) for hit in hits]
    _write("search", path, query=query, hits=hits, pictures=pictures, addresses=addresses)


def evaluation_report(evaluation: "Evaluation", path: PathLike) -> None:
    _write("evaluate", path, run=evaluation)


def _write(template: str, path: PathLike, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["clock"] = _clock
    environment.filters["file_name"] = lambda video: Path(video).name
    with replacing(path) as draft:
        draft.write_text(
            environment.get_template(f"{template}.html").render(values), encoding="utf-8", errors="replace"
        )


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)) + f":{tenths / 10:04.1f}"
