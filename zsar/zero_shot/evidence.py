"""Choosing a label's evidence: of the linked things that stand out in a video, those that are likely to be there.

Some name always fits a frame best, so standing out is not enough: a high jumper is nearest to a hurdler.
"""

import numpy as np

from kg.graph import Link
from kg.kinds import name_and_kind
from zsar.zero_shot.answers import Evidence
from zsar.zero_shot.scoring.motion.sightings import Sightings
from zsar.zero_shot.scoring.observations import Panel
from zsar.zero_shot.scoring.shipped import shipped
from zsar_base.maths import sigmoid, unit

_MOST_ITEMS = 5
# The chance of being there that is enough to be shown, and enough to be shown when nothing else is.
_LIKELY, _POSSIBLE = 0.78, 0.22
# For other scorers there is no such chance. A link by similar text must have this share of the label's links.
_FIRM_SHARE = 0.035
# Weaker links than this lead to a thing's near kin, such as a tricycle, so they never add a second item.
_MAIN_SHARE = 0.07
# A known action or a movement needs this probability, and a link of this weight.
_CLEAR_MOTION, _FIRM_MOTION_LINK = 0.15, 0.15


def chances_of_presence(
    thing: np.ndarray, label: np.ndarray, thing_score: np.ndarray, label_score: float
) -> np.ndarray:
    """For the default scorer, from the two node vectors. Fitted on 150 model-labelled items.

    A long vector is far from the mean object's, which marks a name that is rare or very particular.
    """
    likeness, rarity = unit(thing) @ unit(label), np.linalg.norm(thing, axis=-1)
    return sigmoid(4.29 + 3.78 * likeness - 15.85 * rarity + 1.17 * thing_score + 0.52 * np.log(label_score))


class Witness:
    """Gives the evidence that a panel's graph holds."""

    def __init__(self, panel: Panel) -> None:
        self._graph = panel.graph
        self._has_chance = np.zeros(len(panel.graph.objects), bool)
        for scorer, columns in zip(panel.scorers, panel.columns, strict=True):
            self._has_chance[columns] = scorer.digest == panel.graph.made_from.get("vectors") == shipped().model_digest

    def objects(
        self, label: str, label_score: float, terms: np.ndarray, scores: np.ndarray, spans: np.ndarray
    ) -> list[Evidence]:
        """Best first. Each array has a row for each object: its term in the label's graph score, its own score, and
        from when to when it stands out, which is NaN if it never does."""
        graph, links_to = self._graph, self._graph.object_links(label)
        total_weight = sum(
            link.weight for node, links in links_to.items() for link in links if name_and_kind(node)[1] == "object"
        )

        def has_share(links: list[Link], least: float) -> bool:
            return links[0].source != "similarity" or links[0].weight >= least * total_weight

        chances: list[tuple[float, Evidence]] = []
        for index in np.flatnonzero(np.isfinite(spans[:, 0]) & (terms > 0)).tolist():
            if not (links := links_to.get(graph.objects[index])):
                continue
            if self._has_chance[index] and links[0].source != "user":
                vectors = graph.vectors[[len(graph.actions) + index, graph.index(label)]]
                chance = float(chances_of_presence(vectors[0], vectors[1], scores[index], label_score))
            else:
                chance = float(has_share(links, _FIRM_SHARE))
            chances.append((chance, _item(graph.objects[index], links, terms[index], scores[index], spans[index])))
        best = max((chance for chance, _ in chances), default=0)
        shown = [
            item
            for chance, item in chances
            if chance == best >= _POSSIBLE or (chance >= _LIKELY and has_share(item.links, _MAIN_SHARE))
        ]
        return sorted(shown, key=lambda item: -item.weight)[:_MOST_ITEMS]

    def motion(self, label: str, sightings: Sightings, end_seconds: float) -> list[Evidence]:
        """The label's clearest known action or movement, if it has one, over the time for which it stays clear."""
        links_to, items = self._graph.object_links(label), []
        for index in np.flatnonzero(sightings.scores.max(axis=0, initial=0) >= _CLEAR_MOTION).tolist():
            links = links_to.get(self._graph.objects[index], [])
            if (weight := sum(link.weight for link in links)) >= _FIRM_MOTION_LINK:
                scores = sightings.scores[:, index]
                span = sightings.span_around_peak(index).clip(0, end_seconds)
                items.append(_item(self._graph.objects[index], links, weight * scores.max(), scores.max(), span))
        return sorted(items, key=lambda item: -item.weight)[:1]


def _item(node: str, links: list[Link], weight: float, score: float, span: np.ndarray) -> Evidence:
    (name, kind), (start, end) = name_and_kind(node), span.astype(float).round(2).tolist()
    return Evidence(name, float(weight), links[0].source, float(score), links, kind, start, end)
