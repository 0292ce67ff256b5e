"""What `classify` says of one video."""

from dataclasses import dataclass, field
from typing import Any

from kg.graph import EdgeSource, Link
from kg.kinds import EvidenceKind
from zsar.results import Answer

_COLUMNS = ("video", "rank", "label", "score", "applies", "match", "graph_share", "evidence", "error")


@dataclass(frozen=True)
class Evidence:
    """An object, known action or movement that stands out in the video, and when. `weight` is its term in the label's
    graph score, `score` how strongly it was seen, and `links` the edges that tie it to the label."""

    object: str
    weight: float
    source: EdgeSource
    score: float
    links: list[Link]
    kind: EvidenceKind
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Prediction:
    """`score` compares the label with the others. `applies` does not, and is None if the scorer has no calibration."""

    label: str
    score: float
    graph_share: float
    evidence: list[Evidence]
    applies: float | None


@dataclass(frozen=True)
class Person:
    """`person` counts from 1, by prominence. `box` is their median left, top, right and bottom, in displayed pixels."""

    person: int
    box: list[int]
    predictions: list[Prediction]


@dataclass(frozen=True)
class Classification(Answer):
    """What `classify` says of one video. Either `error` says why it could not be read, or `predictions` ranks the
    labels, best first. [Your own videos](videos.md#classify) describes the fields."""

    video: str
    match: float | None = None
    predictions: list[Prediction] = field(default_factory=list)
    segments_scored: int = 0
    error: str | None = None
    people: list[Person] | None = None  # if they were asked for

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_json().items() if name != "people" or value is not None}

    def rows(self) -> list[dict[str, Any]]:
        shared = dict.fromkeys(_COLUMNS) | {"video": self.video, "match": self.match, "error": self.error}
        shared |= {} if self.people is None else {"person": None, "box": None}
        rows = _ranked(shared, self.predictions) or [shared]
        for each in self.people or ():
            own = {"match": None, "person": each.person, "box": " ".join(map(str, each.box))}
            rows += _ranked(shared | own, each.predictions)
        return rows


def _ranked(shared: dict[str, Any], predictions: list[Prediction]) -> list[dict[str, Any]]:
    return [
        shared | vars(each) | {"rank": rank, "evidence": "; ".join(item.object for item in each.evidence)}
        for rank, each in enumerate(predictions, 1)
    ]
