"""What the scorers saw in some videos. It depends on the graph's objects, and not on which labels are ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kg.graph import Graph
from kg.labels import Label
from kg.vocabulary import named_like, object_name
from video.features import CachedVideo
from zsar.zero_shot.scoring.scorer import ObjectScores, Scorer
from zsar_base.errors import ZsarError
from zsar_base.maths import unit

_LEAST_SHARE_OF_SEGMENTS = 0.25


@dataclass(frozen=True)
class Observations:
    """B videos, T segments, O objects. Where T is 1, that row stands for every segment.

    `scores` is [B, T, O]. `features` holds [B, T, D] under the name of each scorer that has a text space.
    """

    scores: np.ndarray
    features: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, videos: np.ndarray) -> "Observations":
        return self._map(lambda array: array[videos])

    def of_segments(self, positions: list[int]) -> "Observations":
        return self._map(lambda array: array[:, positions] if array.shape[1] > 1 else array)

    def by_segment(self) -> "Observations":
        """Each segment as a video of its own: [B · T, 1, ...]."""
        segments = max(array.shape[1] for array in (self.scores, *self.features.values()))
        return self._map(
            lambda array: np.repeat(array, segments // array.shape[1], axis=1).reshape(len(self) * segments, 1, -1)
        )

    def mean_feature(self, scorer: str) -> np.ndarray:
        """Unit vectors [B, D]."""
        return unit(self.features[scorer].mean(axis=1))

    def drift(self, scorer: str) -> np.ndarray:
        """The last segment's feature less the first one's, [B, D]."""
        return self.features[scorer][:, -1] - self.features[scorer][:, 0]

    def condensed(self) -> "Observations":
        """With two rows of features, which have the same mean and drift as all the segments."""
        signs = np.array([[-0.5], [0.5]], np.float32)
        features = {
            scorer: own.mean(axis=1, keepdims=True) + signs * self.drift(scorer)[:, None]
            for scorer, own in self.features.items()
        }
        return Observations(self.scores, features)

    @cached_property
    def is_empty(self) -> np.ndarray:
        """Whether no scorer saw anything in a video, [B]."""
        return ~np.any([array.any(axis=(1, 2)) for array in (self.scores, *self.features.values())], axis=0)

    @property
    def vectors(self) -> np.ndarray:
        """Unit vectors, by which videos resemble one another."""
        if self.features:
            return unit(np.hstack([self.mean_feature(scorer) for scorer in self.features]))
        return unit(np.sqrt(np.abs(self.scores).mean(axis=1)))

    def _map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Observations":
        return Observations(change(self.scores), {scorer: change(array) for scorer, array in self.features.items()})


# From some videos' numbers, and some segments, to what was seen there.
Observe = Callable[[np.ndarray, list[int]], Observations]


class Panel:
    """The scorers that a graph's objects are divided among. `columns` has each scorer's objects, by number."""

    def __init__(self, scorers: Sequence[Scorer], graph: Graph) -> None:
        self.scorers = scorers
        self.graph = graph
        # An object goes to the first scorer that has it as a class, or else to the first that can score any name.
        unclaimed = {
            column: graph.objects[column] for column in np.flatnonzero(graph.evidence_kinds == "object").tolist()
        }
        claims = {}
        for scorer in sorted(scorers, key=lambda scorer: scorer.vocabulary.is_open):
            known = set(
                graph.objects
                if scorer.vocabulary.is_open
                else [*scorer.vocabulary.names, *map(object_name, scorer.classes)]
            )
            claims[scorer.name] = np.array([column for column, name in unclaimed.items() if name in known], int)
            unclaimed = {column: name for column, name in unclaimed.items() if name not in known}
        if unclaimed:
            raise ZsarError(
                f"the graph was built for {graph.made_from.get('preset', {}).get('scorer', 'another scorer')}, and "
                f"{' + '.join(claims)} does not know {len(unclaimed)} of its objects, such as "
                f"{min(unclaimed.values())!r}; build the graph with the same scorer"
            )
        self.columns = [claims[scorer.name] for scorer in scorers]
        self.text_scorers = [scorer for scorer in scorers if scorer.text_space]

    def observe(self, video: CachedVideo, segments: Sequence[int] | None = None) -> Observations:
        """For judging a whole video by some of its 16 segments; by default by all of them."""
        return self.from_features([video.sample(scorer, segments) for scorer in self.scorers])

    def observe_moments(self, video: CachedVideo, moments: Sequence[int], of: int) -> Observations:
        """Exactly these of `of` equal stretches of a video, even where they show nothing."""
        return self.from_features([video.features(scorer, moments, of) for scorer in self.scorers])

    def follow(self, video: CachedVideo, moments: range, of: int) -> Observations:
        """As `observe_moments`, but cheaper where the picture stays the same."""
        return self.from_features([video.moments(scorer, moments, of) for scorer in self.scorers])

    def standing_out(self, video: CachedVideo, segments: Sequence[int]) -> np.ndarray:
        """In which of these segments each object stands out among all that its scorer knows, [T, O].

        An object that does so in too few of them stands out in none.
        """
        stands_out = np.zeros((len(segments), len(self.graph.objects)), bool)
        for scorer, (columns, object_scores) in zip(self.scorers, self._object_scores, strict=True):
            features = video.sample(scorer, segments)
            scores = object_scores(features)
            by_segment = (scores > 0) & (scores >= scorer.evidence_bar(features)[:, None])
            stands_out[:, columns] = by_segment & (by_segment.mean(axis=0) >= _LEAST_SHARE_OF_SEGMENTS)
        return stands_out

    def from_features(self, features: Sequence[np.ndarray]) -> Observations:
        """One video, from each scorer's features [T, D]."""
        scores = np.zeros((len(features[0]), len(self.graph.objects)), np.float32)
        for own, (columns, object_scores) in zip(features, self._object_scores, strict=True):
            scores[:, columns] = object_scores(own)
        pairs = zip(self.scorers, features, strict=True)
        return Observations(scores[None], {scorer.name: own[None] for scorer, own in pairs if scorer.text_space})

    @cached_property
    def _object_scores(self) -> list[tuple[np.ndarray, ObjectScores]]:
        # A graph made for another scorer, or before a label was added, may hold a label's own name. An open
        # vocabulary would merely repeat `name` for such an object, so it scores 0.
        is_label = np.array(named_like(map(Label, self.graph.actions), self.graph.objects), bool)
        functions = []
        for scorer, columns in zip(self.scorers, self.columns, strict=True):
            scored = columns[~is_label[columns]] if scorer.vocabulary.is_open else columns
            functions.append((scored, scorer.object_scores([self.graph.objects[column] for column in scored])))
        return functions
