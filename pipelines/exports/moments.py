"""What a timeline's spans and a search's hits have in common."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from video.sources import Source
from zsar_base.files import PathLike

if TYPE_CHECKING:
    from zsar.zero_shot.searching import Hit
    from zsar.zero_shot.timelines import Span


class Moment(NamedTuple):
    source: Source
    start_seconds: float
    end_seconds: float
    text: str


def of_timeline(video: PathLike, spans: Iterable["Span"], frame_rate: float | None = None) -> list[Moment]:
    """The spans in which some label applies."""
    source = Source(os.fspath(video), frame_rate)
    return [
        Moment(source, span.start_seconds, span.end_seconds, ", ".join([span.label, *span.also]))
        for span in spans
        if span.label is not None
    ]


def of_search(query: str, hits: Iterable["Hit"]) -> list[Moment]:
    return [Moment(Source(hit.video), hit.start_seconds, hit.end_seconds, query) for hit in hits]
