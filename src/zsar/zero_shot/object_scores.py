"""From a scorer's features to a score for each of a graph's objects. No score depends on the other objects."""

from collections.abc import Callable, Sequence

import numpy as np

from kg.graph import Graph
from kg.imagenet import imagenet_classes
from kg.labels import Label
from kg.vocabulary import Vocabulary, named_like, object_name
from video.scorers.classifier import ClassifierScorer
from zsar.zero_shot.text_space import TextSpace
from zsar_base.errors import ZsarError

# Features [T, D] to scores [T, O].
ObjectScores = Callable[[np.ndarray], np.ndarray]


def by_text(space: TextSpace, graph: Graph) -> ObjectScores:
    """How many standard deviations better the frame matches the object than it matches just any, or 0."""
    objects, background = space.object_vectors(graph.objects), space.background
    # A graph made for another scorer, or before a label was added, may hold a label's own name.
    is_object = ~np.array(named_like(map(Label, graph.actions), graph.objects), bool)

    def scores(features: np.ndarray) -> np.ndarray:
        usual = features @ background.T
        above = features @ objects.T - usual.mean(axis=1, keepdims=True)
        return np.maximum(above / usual.std(axis=1, keepdims=True), 0) * is_object

    return scores


def by_class(scorer: ClassifierScorer, graph: Graph) -> ObjectScores:
    """The classifier's probability, summed over the classes that share the object's name."""
    from scipy import sparse

    names = [object_name(lemmas) for lemmas, _ in _classes(scorer)]
    if unknown := sorted(set(graph.objects) - set(names)):
        raise ZsarError(
            f"the graph was built for {graph.made_from.get('preset', {}).get('scorer', 'another scorer')}, and "
            f"{scorer.name} does not know {len(unknown)} of its objects, such as {unknown[0]!r}; "
            "build the graph with the same scorer"
        )
    column = {name: index for index, name in enumerate(graph.objects)}
    pairs = np.array([(column[name], row) for row, name in enumerate(names) if name in column], int).reshape(-1, 2)
    merge = sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape=(len(column), len(names)))
    return lambda features: (merge @ features.T).T


def vocabulary_of(scorer: ClassifierScorer) -> Vocabulary:
    return Vocabulary.of_classes(_classes(scorer))


def _classes(scorer: ClassifierScorer) -> Sequence[tuple[str, str]]:
    if isinstance(scorer.classes, str):
        return imagenet_classes(scorer.classes)
    return [(name, "") for name in scorer.classes]
