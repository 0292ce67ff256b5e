"""Choosing a label's evidence: of the linked things that stand out in a video, those that are likely to be there.

Some name always fits a frame best, so standing out is not enough: a high jumper is nearest to a hurdler.
"""

import numpy as np

from zsar.zero_shot.answers import Evidence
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

    def evidence(
        self, label: str, label_score: float, terms: np.ndarray, scores: np.ndarray, stands_out: np.ndarray
    ) -> list[Evidence]:
        """Best first. Each array has a value for each object: its term in the label's graph score, its own score, and
        whether it stands out."""
        graph, links_to = self._graph, self._graph.object_links(label)
        total_weight = sum(link.weight for links in links_to.values() for link in links)
        chances: list[tuple[float, Evidence]] = []
        for index in np.flatnonzero(stands_out & (terms > 0)).tolist():
            if not (links := links_to.get(graph.objects[index])):
                continue
            if self._has_chance[index] and links[0].source != "user":
                vectors = graph.vectors[[len(graph.actions) + index, graph.index(label)]]
                chance = float(chances_of_presence(vectors[0], vectors[1], scores[index], label_score))
            else:
                chance = float(links[0].source != "similarity" or links[0].weight >= _FIRM_SHARE * total_weight)
            item = Evidence(graph.objects[index], float(terms[index]), links[0].source, float(scores[index]), links)
            chances.append((chance, item))
        best = max((chance for chance, _ in chances), default=0)

        def is_main(item: Evidence) -> bool:
            return item.source != "similarity" or item.links[0].weight >= _MAIN_SHARE * total_weight

        shown = [
            item for chance, item in chances if chance == best >= _POSSIBLE or (chance >= _LIKELY and is_main(item))
        ]
        return sorted(shown, key=lambda item: -item.weight)[:_MOST_ITEMS]
