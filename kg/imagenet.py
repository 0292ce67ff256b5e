"""ImageNet's classes, from the WordNet names and definitions that timm ships."""

import re

from kg.vocabulary import Vocabulary

# ImageNet-21k names people by race, creed, sex life, illness and insult. No picture shows those, and none
# should be offered as evidence. People stay only as doers (archer, violinist, sportsman) and by age.
_PEOPLE = range(9_604_981, 10_804_407)
_DOER = re.compile(
    r"[a-z -]*(er|or|ist|ian|man|ete|ast|bat|ress|ant|coach|cook|chef|jockey|baby|child|ballerina|groom)"
)
_JUDGEMENT = re.compile(
    r"slur|offensive (term|name|slang)|derogat|disparag|pejorat|obscen|vulgar|abus|insult|slang|informal|prostitut"
    r"|sex|adulter|rape|intercourse|mental|stupid|fool|unpleasant|disagreeable|contempt|despic|worthless|incompet"
    r"|crim|illegal|kill|murder|steal|cheat|addict|drug|disease|afflict|suffer|disorder|\brac(ial|e of)|descent"
    r"|\bskin|religio|believ|belief|advocat|adherent|fail|unattractive|ugly|\bfat\b|terror|prejudic|lazy|habitual"
    r"|white man|hooker|whore|masturb|ejaculat|dirty|loser|inferior|sadis|masoch|exhibitionist|atheist|bondman"
    r"|bondwoman|beggar|foreigner|extremist|cultist|traitor|stalker|spinster|pisser|tosser|ball-buster|robber"
)


def imagenet_classes(subset: str) -> list[tuple[str, str]]:
    """Each class's names and definition, in the order of a classifier's outputs. Withheld classes are blank."""
    from timm.data import ImageNetInfo

    info = ImageNetInfo(subset)
    classes = []
    for synset in info.label_names():
        lemmas, _, definition = info.label_name_to_description(synset, detailed=True).partition(": ")
        is_withheld = int(synset[1:]) in _PEOPLE and not _is_doer(lemmas, definition)
        classes.append(("", "") if is_withheld else (lemmas, definition))
    return classes


def open_vocabulary() -> Vocabulary:
    """Every ImageNet-21k object, for a scorer that can score any name."""
    return Vocabulary.of_classes(imagenet_classes("imagenet-22k") + imagenet_classes("imagenet-21k-goog"), is_open=True)


def _is_doer(lemmas: str, definition: str) -> bool:
    return _DOER.fullmatch(lemmas.split(",")[0]) is not None and not _JUDGEMENT.search(f"{lemmas} {definition}".lower())
