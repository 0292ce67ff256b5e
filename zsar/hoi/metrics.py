"""The official metrics of HICO-DET and V-COCO, in percent. Means are over the classes that the images hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zsar.hoi.annotations import AnnotatedImage, Annotations, Box, Interaction
from zsar.results import Tabular

# For each image's file name, its scored interactions.
Predictions = Mapping[str, Sequence[Interaction]]

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class HicoScores(Tabular):
    full: float | None
    rare: float | None
    non_rare: float | None
    classes: int
    rare_classes: int
    images: int


@dataclass(frozen=True)
class VcocoScores(Tabular):
    """Role AP. Where the true role is empty, scenario 1 demands no object box, and scenario 2 accepts any."""

    scenario_1: float | None
    scenario_2: float | None
    classes: int
    images: int


def overlap(one: Box | None, other: Box | None) -> float:
    """Intersection over union, counting both end pixels as the official tools do."""
    if one is None or other is None:
        return 0.0
    width, height = (max(min(one[i + 2], other[i + 2]) - max(one[i], other[i]) + 1, 0) for i in (0, 1))
    areas = sum((box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (one, other))
    return width * height / (areas - width * height)


def hico_map(truth: Annotations, predictions: Predictions) -> HicoScores:
    """11-point AP for each (verb, object). A prediction claims the true pair whose worse box it overlaps most."""
    positives = Counter((each.verb, each.object) for image in truth.images for each in image.interactions)
    outcomes = defaultdict(list)
    for image in truth.images:
        claimed = set()
        for guess in _best_first(predictions, image):
            fits = [
                (min(overlap(guess.person_box, true.person_box), overlap(guess.object_box, true.object_box)), number)
                for number, true in enumerate(image.interactions)
                if (true.verb, true.object) == (guess.verb, guess.object)
            ]
            # Some pairs are annotated twice with the very same boxes; an unclaimed twin wins the tie.
            fit, number = max(fits, key=lambda pair: (pair[0], pair[1] not in claimed), default=(0, -1))
            outcomes[guess.verb, guess.object].append((guess.score, fit >= MIN_OVERLAP and number not in claimed))
            if fit >= MIN_OVERLAP:
                claimed.add(number)
    precisions = {}
    for name, count in positives.items():
        recall, precision = _curve(outcomes[name], count)
        precisions[name] = float(np.mean([precision[recall >= level / 10].max(initial=0) for level in range(11)]))
    rare = [value for name, value in precisions.items() if name in truth.rare]
    common = [value for name, value in precisions.items() if name not in truth.rare]
    return HicoScores(_mean(rare + common), _mean(rare), _mean(common), len(precisions), len(rare), len(truth.images))


def vcoco_role_ap(truth: Annotations, predictions: Predictions) -> VcocoScores:
    """All-point AP for each verb and role. Verbs without a role, such as "smile", have no role AP."""
    people = {(image.file, each.person_box, each.verb) for image in truth.images for each in image.interactions}
    positives = Counter(verb for _, _, verb in people if " " in verb)

    def mean_ap(scenario: int) -> float | None:
        outcomes = defaultdict(list)
        for image in truth.images:
            for guess, is_right in _role_outcomes(image, _best_first(predictions, image), scenario):
                outcomes[guess.verb].append((guess.score, is_right))
        curves = (_curve(outcomes[verb], count) for verb, count in positives.items())
        return _mean(
            [
                float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])
                for recall, precision in curves
            ]
        )

    return VcocoScores(mean_ap(1), mean_ap(2), len(positives), len(truth.images))


def _role_outcomes(
    image: AnnotatedImage, guesses: list[Interaction], scenario: int
) -> Iterator[tuple[Interaction, bool]]:
    """A prediction belongs to the person whom it overlaps most, and is dropped if that one is not annotated."""
    claimed = set()
    for guess in guesses:
        person = max([*image.people, *image.unannotated], key=lambda box: overlap(box, guess.person_box), default=None)
        if person is not None and person not in image.people:
            continue
        roles = [true.object_box for true in image.interactions if (true.person_box, true.verb) == (person, guess.verb)]
        has_role = any(
            scenario == 2 or guess.object_box is None
            if role is None
            else overlap(role, guess.object_box) >= MIN_OVERLAP
            for role in roles
        )
        is_right = has_role and overlap(person, guess.person_box) >= MIN_OVERLAP and (person, guess.verb) not in claimed
        if is_right:
            claimed.add((person, guess.verb))
        yield guess, is_right


def _best_first(predictions: Predictions, image: AnnotatedImage) -> list[Interaction]:
    return sorted(predictions.get(image.file, ()), key=lambda guess: -guess.score)


def _curve(outcomes: list[tuple[float, bool]], positives: int) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision after each prediction, best first."""
    hits = np.cumsum([is_right for _, is_right in sorted(outcomes, key=lambda outcome: -outcome[0])])
    return hits / positives, hits / np.arange(1, len(hits) + 1)


def _mean(values: list[float]) -> float | None:
    return 100 * float(np.mean(values)) if values else None
