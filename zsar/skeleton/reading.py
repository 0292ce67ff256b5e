"""Reading many labelled clips, and keeping account of those that cannot be used."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zsar.engine import Engine
from zsar.results import Failure
from zsar.skeleton.feed import Feed
from zsar.skeleton.readers import Clip
from zsar.skeleton.videos import ClipSource, Nobody, read_clips
from zsar_base import progress
from zsar_base.errors import ZsarError


class Prepared(NamedTuple):
    """`points` are from `Feed.prepare`, and `digest` is the clip's."""

    name: str
    points: np.ndarray
    digest: str


def prepared(feed: Feed, clip: Clip) -> Prepared | Failure:
    try:
        return Prepared(clip.name, feed.prepare(clip), clip.digest)
    except ZsarError as error:
        return Failure.reported(clip.name, error)


@dataclass
class Reading:
    """Its methods pass over what `failed`, and give None for a video `without_people`."""

    engine: Engine
    failed: list[Failure] = field(default_factory=list)
    without_people: list[str] = field(default_factory=list)

    def clips(self, examples: Sequence[tuple[ClipSource, str]]) -> Iterator[tuple[Clip | None, str]]:
        outcomes = read_clips([source for source, _ in examples], self.engine)
        for outcome, (_, label) in zip(progress.track(outcomes, "Reading clips", len(examples)), examples, strict=True):
            if isinstance(outcome, Failure):
                self.failed.append(outcome)
            elif isinstance(outcome, Nobody):
                logging.getLogger("zsar").info("%s: nobody was found.", outcome.name)
                self.without_people.append(outcome.name)
                yield None, label
            else:
                yield outcome, label

    def prepared(self, clips: Iterable[tuple[Clip | None, str]], feed: Feed) -> Iterator[tuple[Prepared | None, str]]:
        for clip, label in clips:
            outcome = prepared(feed, clip) if clip else None
            if isinstance(outcome, Failure):
                self.failed.append(outcome)
            else:
                yield outcome, label
