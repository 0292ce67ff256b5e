"""One ConceptNet edge, in the same form whether it came from the dump or from the API."""

from collections.abc import Iterable
from typing import NamedTuple

RELATIONS = """
    Antonym AtLocation CapableOf Causes CausesDesire CreatedBy DefinedAs DerivedFrom Desires DistinctFrom
    Entails EtymologicallyDerivedFrom EtymologicallyRelatedTo FormOf HasA HasContext HasFirstSubevent
    HasLastSubevent HasPrerequisite HasProperty HasSubevent InstanceOf IsA LocatedNear MadeOf MannerOf
    MotivatedByGoal NotCapableOf NotDesires NotHasProperty NotUsedFor ObstructedBy PartOf ReceivesAction
    RelatedTo SimilarTo SymbolOf Synonym UsedFor dbpedia/capital dbpedia/field dbpedia/genre dbpedia/genus
    dbpedia/influencedBy dbpedia/knownFor dbpedia/language dbpedia/leader dbpedia/occupation dbpedia/product
""".split()  # noqa: SIM905 (a list would take a line for each)
# ConceptNet's weights are all positive, so denial shows only in a relation's name.
_NEGATIVE = frozenset({"Antonym", "DistinctFrom", "ObstructedBy"})
_ABOUT_SPELLING = frozenset({"EtymologicallyRelatedTo", "EtymologicallyDerivedFrom"})
_SYMMETRIC = frozenset(
    {"RelatedTo", "SimilarTo", "Synonym", "Antonym", "DistinctFrom", "EtymologicallyRelatedTo", "LocatedNear"}
)


class Assertion(NamedTuple):
    """`start` and `end` are English terms such as `ice_cream`, without part of speech or sense."""

    start: str
    relation: str
    end: str
    weight: float

    @property
    def is_support(self) -> bool:
        denies = self.relation in _NEGATIVE or self.relation.startswith("Not")
        return not denies and self.relation not in _ABOUT_SPELLING

    def other_than(self, term: str) -> str:
        return self.end if term == self.start else self.start

    def __str__(self) -> str:
        return f"{self.start} {self.relation} {self.end}".replace("_", " ")


def merged(assertions: Iterable[Assertion]) -> list[Assertion]:
    """Dropping senses leaves self-loops and duplicates. Keep one of each edge, with its highest weight."""
    weights: dict[tuple[str, str, str], float] = {}
    for start, relation, end, weight in assertions:
        if start != end:
            key = (end, relation, start) if relation in _SYMMETRIC and end < start else (start, relation, end)
            weights[key] = max(weight, weights.get(key, 0))
    return [Assertion(*key, weight) for key, weight in sorted(weights.items())]
