"""The objects, known actions or movements that a graph may link to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from kg.kinds import EvidenceKind
from kg.labels import Label
from kg.matching import as_term, singular


@dataclass(frozen=True)
class Vocabulary:
    """An open vocabulary's scorer can score any name. Users may then add objects, but no label may be its own."""

    names: Sequence[str]
    synonyms: Sequence[Sequence[str]]
    definitions: Sequence[str]
    is_open: bool
    kind: EvidenceKind = "object"

    @classmethod
    def of_classes(cls, classes: Iterable[tuple[str, str]], *, is_open: bool = False) -> "Vocabulary":
        """From ("name, synonym, ...", definition) pairs. Classes that share a name become one object."""
        synonyms, definitions = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for lemmas, definition in dict.fromkeys(classes):
            if name := object_name(lemmas):
                synonyms[name] += [lemma.strip().lower() for lemma in lemmas.split(",")[1:]]
                definitions[name].append(definition)
        names = sorted(synonyms)
        return cls(names, [synonyms[n] for n in names], ["; ".join(definitions[n]) for n in names], is_open)

    @classmethod
    def of_names(cls, names: Iterable[str], *, is_open: bool = False) -> "Vocabulary":
        return cls.of_classes(((name, "") for name in names), is_open=is_open)

    def restricted_to(self, names: Iterable[str]) -> "Vocabulary":
        wanted = set(names)
        is_kept = [name in wanted for name in self.names]
        return Vocabulary(
            list(compress(self.names, is_kept)),
            list(compress(self.synonyms, is_kept)),
            list(compress(self.definitions, is_kept)),
            self.is_open,
            self.kind,
        )

    def objects_for(self, term: str) -> list[int]:
        """The objects that a ConceptNet term may name."""
        return self._by_term.get(term) or self._by_term.get(singular(term), [])

    @cached_property
    def _by_term(self) -> dict[str, list[int]]:
        by_synonym = defaultdict(list)
        for index, synonyms in enumerate(self.synonyms):
            for synonym in synonyms:
                by_synonym[as_term(synonym)].append(index)
        for index, name in enumerate(self.names):
            by_synonym[as_term(name)].insert(0, index)
        return dict(by_synonym)


def object_name(lemmas: str) -> str:
    return lemmas.split(",")[0].replace("_", " ").strip().lower()


def named_like(labels: Iterable[Label], objects: Sequence[str]) -> list[bool]:
    """Which objects are just a label again, up to spacing, a plural or an -ing."""
    spellings = set()
    for label in labels:
        stem = _letters(label.name)
        spellings |= {stem, f"{stem}s", f"{stem}es", stem.removesuffix("s"), stem.removesuffix("es")}
        spellings |= {f"{stem}ing", f"{stem.removesuffix('e')}ing", f"{stem}{stem[-1:]}ing"}
    return [_letters(name) in spellings for name in objects]


def _letters(name: str) -> str:
    return name.replace(" ", "").replace("-", "").replace("'", "")
