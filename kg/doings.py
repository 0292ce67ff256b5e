"""What ConceptNet says is done with a thing, or by it."""

from collections.abc import Sequence

from kg.conceptnet.sources import ConceptNet
from kg.matching import as_term

_RELATIONS = ("UsedFor", "CapableOf")
_MOST_FOR_A_THING, _MOST_WORDS = 5, 3


def doings_with(things: Sequence[str], conceptnet: ConceptNet) -> list[str]:
    """The best attested, in the form of a label: "guitar UsedFor play music" gives "playing music"."""
    doings = []
    for term, assertions in conceptnet.about(list(map(as_term, things))).items():
        own = [each for each in assertions if each.start == term and each.relation in _RELATIONS]
        phrases = (_as_doing(each.end) for each in sorted(own, key=lambda each: -each.weight))
        doings += [*dict.fromkeys(filter(None, phrases))][:_MOST_FOR_A_THING]
    return doings


def _as_doing(term: str) -> str | None:
    from lemminflect import getAllInflections, getAllLemmas

    first, *rest = term.split("_")
    verbs = getAllLemmas(first, "VERB").get("VERB", ())
    forms = [form for verb in verbs for form in getAllInflections(verb, "VERB").get("VBG", ())]
    # A lone word such as "sport" is more often a noun.
    if not forms or len(rest) >= _MOST_WORDS or not (rest or first in forms):
        return None
    return " ".join([first if first in forms else forms[0], *rest])
