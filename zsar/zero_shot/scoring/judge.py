"""`applies`: how likely each label is to be true of a video, whatever the other labels are.

the odds for a frame   exp(offset + Σ weight × cue), by the scorer's `Calibration`
the odds for a video   the mean over its frames
with a movement        for a label that needs motion, an offset + a weight × those log odds + its movements' log ratio
a label that denies    P(what it affirms) × (1 - P(what it denies))
several scorers        the weighted mean of those that are calibrated
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kg.labels import Label
from kg.negation import Claim, claim_of
from zsar.zero_shot.scoring.calibration import PRIOR, Calibration, Cues, rough_calibration
from zsar.zero_shot.scoring.graph_model import GraphModel
from zsar.zero_shot.scoring.motion.links import MotionLinks
from zsar.zero_shot.scoring.observations import Observations, Panel
from zsar.zero_shot.scoring.scorer import Scorer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TO_EVEN_PRIOR = (1 - PRIOR) / PRIOR
# Log odds from those of the frames and a movement's log ratio.
_MOVEMENT_OFFSET, _FRAMES_WEIGHT = -0.9, 0.7
# Poses are costly, so by default only these odds from the frames are checked against them.
_OPEN_ODDS = 0.5, 20


class Judge:
    """For one list of labels."""

    def __init__(self, labels: Sequence[Label], panel: Panel, model: GraphModel | None = None) -> None:
        self._panel = panel
        self._model = model
        self._nodes = [panel.graph.index(label.text) for label in labels]
        self.claims = [claim_of(label) for label in labels]
        self.motion_links = MotionLinks(panel.graph, self._nodes)

    @property
    def is_calibrated(self) -> bool:
        return any(self._fitted.values())

    def applies(
        self,
        observations: Observations,
        movements: np.ndarray | None = None,
        *,
        sparing: bool = False,
        even_prior: bool = False,
    ) -> np.ndarray:
        """[B, labels]. `movements` are their nodes' scores [B, O]; if `sparing`, they count only where they are wanted.

        With `even_prior`, a label is as likely as not beforehand, as in a question of yes or no.
        """
        factor = _TO_EVEN_PRIOR if even_prior else 1
        verdicts = []
        for scorer in self._scorers:
            odds = self._odds(scorer, observations)
            if movements is not None:
                odds = self._with_movements(odds, movements, sparing)
            verdicts.append(self._verdict(scorer, observations, factor * odds))
        return np.average(verdicts, axis=0, weights=[scorer.weight for scorer in self._scorers])

    def wants_movements(self, observations: Observations, *, sparing: bool) -> np.ndarray:
        """For each video, whether movements would count for any label."""
        if not self.motion_links.needs_motion.any():
            return np.zeros(len(observations), bool)
        return np.any(
            [self._is_open(self._odds(scorer, observations), sparing) for scorer in self._scorers], axis=(0, 2)
        )

    def cues(self, scorer: Scorer, observations: Observations) -> Cues:
        """Each is [B, T, n], or broadcasts to that. The first of the n belong to the labels, in order."""
        if space := scorer.text_space:
            frames = observations.features[scorer.name]
            return space.cues(frames, space.frame_cues(frames), self._phrase_vectors[scorer.name])
        columns = self._panel.columns[list(self._panel.scorers).index(scorer)]
        scores = observations.scores[:, :, columns]
        support = (self._relative_links[:, columns] @ scores.reshape(-1, len(columns)).T).T
        logits = scorer.link_logits(support.astype(np.float64)).reshape(*scores.shape[:2], -1)
        return {"support": np.where(scores.any(axis=-1, keepdims=True), logits, np.nan)}

    @property
    def _scorers(self) -> list[Scorer]:
        return [scorer for scorer in self._panel.scorers if self._fitted[scorer.name] or not self.is_calibrated]

    def _odds(self, scorer: Scorer, observations: Observations) -> np.ndarray:
        calibration = self._fitted[scorer.name] or rough_calibration(has_text=scorer.text_space is not None)
        by_frame = calibration.odds(self.cues(scorer, observations))
        return by_frame.cumsum(axis=1)[:, -1] / by_frame.shape[1]  # `mean` would round by the number of labels

    def _is_open(self, odds: np.ndarray, sparing: bool) -> np.ndarray:
        """[B, labels]. It rests on each label alone, so that no other can change its `applies`."""
        own = odds[:, : len(self.claims)]
        least, most = _OPEN_ODDS if sparing else (0, np.inf)
        return self.motion_links.needs_motion & (own > least) & (own < most)

    def _with_movements(self, odds: np.ndarray, movements: np.ndarray, sparing: bool) -> np.ndarray:
        own, rest = np.split(odds, [len(self.claims)], axis=1)
        log_ratios = self.motion_links.log_ratios("movement", self.motion_links.as_in_life(movements))
        revised = own**_FRAMES_WEIGHT * np.exp(_MOVEMENT_OFFSET + log_ratios)
        counts = self._is_open(odds, sparing) & self.motion_links.is_told("movement", movements)
        return np.hstack([np.where(counts, revised, own), rest])

    def _verdict(self, scorer: Scorer, observations: Observations, odds: np.ndarray) -> np.ndarray:
        # A label's node in the graph stands for its whole name, so only text can judge its two parts apart.
        claims = (
            self.claims
            if scorer.text_space
            else [Claim("", each.denied) if each.denied else each for each in self.claims]
        )
        applies = of_claims(claims, odds)
        # A model knows what its training classes look like to the first scorer that has a text space.
        if self._model and scorer is next(iter(self._panel.text_scorers), None):
            return self._model.inform(applies, observations.mean_feature(scorer.name), self._nodes)
        return applies

    @cached_property
    def _fitted(self) -> dict[str, Calibration | None]:
        return {scorer.name: scorer.calibration for scorer in self._panel.scorers}

    @cached_property
    def _phrase_vectors(self) -> dict[str, np.ndarray]:
        spaces = {scorer.name: scorer.text_space for scorer in self._panel.scorers}
        return {name: space.label_vectors(phrases_of(self.claims)) for name, space in spaces.items() if space}

    @cached_property
    def _relative_links(self) -> "csr_array":
        """Each label's strongest link weighs 1, so that a calibration holds for any weighting of the graph."""
        graph = self._panel.graph
        links = graph.adjacency()[self._nodes][:, len(graph.actions) :]
        links = links.multiply(graph.evidence_kinds == "object").tocsr()
        return links.multiply(1 / np.maximum(links.max(axis=1).toarray(), 1e-12).reshape(-1, 1)).tocsr()


def phrases_of(claims: Sequence[Claim]) -> list[str]:
    """What each claim is mainly about; then what is affirmed by those that do both."""
    return [claim.denied or claim.affirmed for claim in claims] + [claim.affirmed for claim in claims if all(claim)]


def of_claims(claims: Sequence[Claim], odds: np.ndarray) -> np.ndarray:
    """From the odds of `phrases_of(claims)`, on the last axis, to each claim's probability."""
    main, affirmed = np.split(odds, [len(claims)], axis=-1)
    probabilities = np.where([bool(claim.denied) for claim in claims], 1, main) / (1 + main)
    probabilities[..., [all(claim) for claim in claims]] *= affirmed / (1 + affirmed)
    return probabilities
