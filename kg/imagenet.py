"""ImageNet's classes, from the WordNet names and definitions that timm ships."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from kg.vocabulary import Vocabulary, object_name

WITHHELD_FILE = Path(__file__).with_name("withheld.txt")

_ALL_SUBSETS = ("imagenet-22k", "imagenet-21k-goog")


@cache
def withheld_names() -> frozenset[str]:
    """The names that are never linked or shown. `tools/withholding.py` has the rule."""
    return frozenset(WITHHELD_FILE.read_text(encoding="utf-8").splitlines())


def imagenet_classes(subset: str) -> list[tuple[str, str]]:
    """Each class's names and definition, in the order of a classifier's outputs."""
    return list(_described(subset).values())


def imagenet_senses() -> dict[str, list[int]]:
    """The WordNet senses that go by each name."""
    senses = defaultdict(list)
    for subset in _ALL_SUBSETS:
        for sense, (lemmas, _) in _described(subset).items():
            senses[object_name(lemmas)].append(sense)
    return senses


def open_vocabulary() -> Vocabulary:
    """Every ImageNet-21k object that may be shown, for a scorer that can score any name."""
    classes = (each for subset in _ALL_SUBSETS for each in imagenet_classes(subset))
    return screened(Vocabulary.of_classes(classes, is_open=True))


def screened(vocabulary: Vocabulary) -> Vocabulary:
    return vocabulary.restricted_to(set(vocabulary.names) - withheld_names())


def _described(subset: str) -> dict[int, tuple[str, str]]:
    from timm.data import ImageNetInfo

    info = ImageNetInfo(subset)
    descriptions = {synset: info.label_name_to_description(synset, detailed=True) for synset in info.label_names()}
    return {int(synset[1:]): description.partition(": ")[::2] for synset, description in descriptions.items()}
