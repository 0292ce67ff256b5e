"""From a label to the ConceptNet terms that might stand for it. ConceptNet's terms are not lemmatised."""

import itertools
import re
from functools import cache

# ConceptNet drops the articles from its terms. The rest say nothing about an action on their own.
_ARTICLES = frozenset({"a", "an", "the"})
FUNCTION_WORDS = _ARTICLES | frozenset(
    {"about", "and", "at", "by", "down", "for", "from", "her", "his", "in", "into", "it", "its", "not", "of"}
    | {"off", "on", "onto", "or", "out", "over", "someone", "something", "their", "to", "up", "with"}
)
_LONGEST_TERM_WORDS = 4


def as_term(name: str) -> str:
    return "_".join(_words(name))


def whole_terms(name: str) -> list[str]:
    """Ways to write all of a name: "playing guitars" gives play_guitar, guitar_playing and so on."""
    words = _words(name)
    if len(words) > _LONGEST_TERM_WORDS:
        return ["_".join(words)]
    # Only the verb and the head noun inflect, and they are at the ends.
    choices = [[word] for word in words]
    if words:
        choices[0] = [form for form in forms_of(words[0]) if form == words[0] or form == singular(form)]
        choices[-1] = forms_of(words[-1])
    terms = ["_".join(choice) for choice in itertools.product(*choices)]
    if len(words) == 2:
        first, last = map(_base_form, words)
        terms += [first + form for form in forms_of(last)]  # sky diving: skydiving
        for verb, thing in (words, words[::-1]):
            if verb.endswith("ing"):  # guitar playing: play guitar, and the reverse
                terms += [f"{_base_form(verb)}_{_base_form(thing)}", f"{verb}_{_base_form(thing)}"]
                terms += [f"{_base_form(thing)}_{verb}"]
    elif len(words) == 1 and len(pieces := _pieces(words[0])) == 2:
        terms += ["_".join(pieces), "_".join(pieces[::-1])]
    return sorted(set(terms) - {""})


def part_terms(name: str) -> list[list[str]]:
    """For each word and each pair of neighbouring words in a name, the ways to write it."""
    words = [piece for word in _words(name) for piece in _pieces(word)]
    if len(words) < 2:
        return []
    parts = [forms_of(word) for word in dict.fromkeys(words) if word not in FUNCTION_WORDS]
    if len(words) > 2:
        pairs = [pair for pair in itertools.pairwise(words) if FUNCTION_WORDS.isdisjoint(pair)]
        parts += [sorted({f"{first}_{last}", f"{first}_{_base_form(last)}"}) for first, last in pairs]
    return parts


def base_words(name: str) -> list[str]:
    return list(map(_base_form, _words(name)))


def singular(term: str) -> str:
    from lemminflect import getAllLemmas

    front, gap, last = term.rpartition("_")
    return front + gap + getAllLemmas(last, "NOUN").get("NOUN", (last,))[0]


@cache
def forms_of(word: str) -> list[str]:
    """The base form, the -ing form and the plural, whichever of them `word` is."""
    from lemminflect import getAllInflections

    if word in FUNCTION_WORDS:
        return [word]
    base = _base_form(word)
    inflections = getAllInflections(base)
    return sorted({word, base, *inflections.get("VBG", ())[:1], *inflections.get("NNS", ())[:1]})


@cache
def _base_form(word: str) -> str:
    from lemminflect import getAllLemmas, getAllLemmasOOV

    is_gerund = word.endswith("ing") and len(word) > 5
    lemmas = getAllLemmas(word)
    if not lemmas and word.isascii() and word.isalpha() and (is_gerund or word.endswith("s")):
        lemmas = getAllLemmasOOV(word, "VERB" if is_gerund else "NOUN")
    for kind in ("VERB", "NOUN") if word.endswith("ing") else ("NOUN", "VERB"):
        if lemmas.get(kind):
            return lemmas[kind][0]
    return word


@cache
def _pieces(word: str) -> list[str]:
    """A compound that the dictionary lacks, as its two words: `warmup` gives warm and up."""
    from lemminflect import getAllLemmas

    def is_word(piece: str) -> bool:
        return piece in FUNCTION_WORDS or (len(piece) > 2 and bool(getAllLemmas(piece)))

    if not is_word(word):
        for whole in dict.fromkeys((word, _base_form(word))):
            for cut in range(len(whole) - 2, 2, -1):
                if is_word(whole[:cut]) and is_word(whole[cut:]):
                    return [whole[:cut], whole[cut:]]
    return [word]


def _words(name: str) -> list[str]:
    words = [word for word in re.findall(r"\w+(?:['.]\w+)*", name.replace("_", " ")) if word not in _ARTICLES]
    return words[1:] if len(words) > 1 and words[0] == "to" else words
