"""What `classify` says of one video."""

from dataclasses import dataclass, field
from typing import Any

from kg.graph import EdgeSource, Link
from zsar.results import Answer

_COLUMNS = ("video", "rank", "label", "score", "match", "graph_share", "evidence", "error")


@dataclass(frozen=True)
class Evidence:
    """An object seen in the video. `weight` is its term in the label's graph score, `score` how strongly
    it was seen, and `links` the edges that tie it to the label."""

    object: str
    weight: float
    source: EdgeSource
    score: float
    links: list[Link]


@dataclass(frozen=True)
class Prediction:
    label: str
    score: float
    graph_share: float
    evidence: list[Evidence]


@dataclass(frozen=True)
class Classification(Answer):
    """What `classify` says of one video. Either `error` says why it could not be read, or `predictions` ranks the
    labels, best first. [Your own videos](videos.md#classify) describes the fields."""

    video: str
    match: float | None = None
    predictions: list[Prediction] = field(default_factory=list)
    segments_scored: int = 0
    error: str | None = None

    def rows(self) -> list[dict[str, Any]]:
        shared = dict.fromkeys(_COLUMNS) | {"video": self.video, "match": self.match, "error": self.error}
        return [
            shared | vars(each) | {"rank": rank, "evidence": "; ".join(item.object for item in each.evidence)}
            for rank, each in enumerate(self.predictions, 1)
        ] or [shared]
