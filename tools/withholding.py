"""The rule for which names may be linked and shown.

ImageNet and WordNet name people by race, creed, rank, sex life and insult, and have ideas as well as things. A name
stays only if it is of a thing that can be seen, and cannot be read as a slight. The numbers are WordNet's senses.
"""

import re

from wordnet import WordNet

# WordNet's files of animals, artefacts, foods, natural objects and plants.
_VISIBLE_FILES = {5, 6, 13, 17, 20}
_VISIBLE_KINDS = {
    5225090: "external body part",
    5254795: "hair",
    8673395: "piece of land",
    11425580: "weather",
    11439690: "cloud",
}
# Its files of places, phenomena and substances are mostly of what cannot be seen, unless ImageNet has pictures.
_VISIBLE_IF_PICTURED = {15, 19, 27}
# A person may be named only by what they can be seen to do, or plainly.
_VISIBLE_DOERS = {
    9820263: "athlete",
    9870208: "boxer",
    9963320: "cook",
    9974648: "craftsman",
    9990415: "dancer",
    10085217: "fencer",
    10340312: "musician",
    10439851: "player of a game",
    10529965: "rider",
    10793168: "wrestler",
}
_PLAIN_PEOPLE = {
    7846: "person",
    8182379: "crowd",
    9632518: "worker",
    9805324: "archer",
    9827683: "baby",
    9917593: "child",
    10034906: "driver",
    10334567: "mountaineer",
    10412055: "pedestrian",
    10622053: "soldier",
}
_SENSITIVE_KINDS = {
    219012: "killing",
    732746: "wrongdoing",
    747215: "pornography",
    844254: "sexual activity",
    3096593: "contraceptive",
    3247620: "drug",
    3575691: "instrument of execution",
    3576215: "instrument of torture",
    4508163: "undergarment",
    5218119: "corpse",
    5224966: "erogenous zone",
    5513302: "reproductive organ",
    5554405: "breast",
    5559256: "buttocks",
    6717170: "disparagement",
    6718862: "ethnic slur",
    7124340: "obscenity",
    7355491: "death",
    9630641: "unfortunate person",
    9631129: "unwelcome person",
    9831962: "bad person",
    10599354: "simpleton",
    14853947: "body waste",
}
# WordNet files a brothel under buildings and a stripper under performers, so their definitions have to tell.
_SENSITIVE_WORDS = re.compile(
    r"\b(sexual(ly)? (act|inter|arous|attr|stim|ser|pl|des|rel)|erotic|prostitut|naked|nude|obscen|porn|penis|vagina"
    r"|genital|breasts|criminal|illegal|illicit|execut(ion|e persons)|prison|jail|deranged|violent person"
    r"|tortur|slaves|insane|mentally|corpse|narcotic|addict"
    r"|offensive (term|name)|derogatory|disparaging|striptease|very brief)"
)


class Screen:
    """`pictured` are the senses that ImageNet has."""

    def __init__(self, wordnet: WordNet, pictured: set[int]) -> None:
        self._wordnet = wordnet
        self._pictured = pictured

    def allows(self, name: str, senses: list[int]) -> bool:
        """Whether a name may be shown for any of these senses."""
        if not any(map(self.is_harmless, senses)):
            return False
        return not self._may_offend(name) and not any(map(self._is_loaded, name.split()))

    def is_harmless(self, sense: int) -> bool:
        return self._is_visible(sense) and not self._is_sensitive(sense)

    def is_visible_person(self, sense: int) -> bool:
        return sense in _PLAIN_PEOPLE or not _VISIBLE_DOERS.keys().isdisjoint(self._wordnet.lineage(sense))

    def is_plain_person(self, sense: int) -> bool:
        return sense in _PLAIN_PEOPLE or sense in _VISIBLE_DOERS

    def is_specialist(self, sense: int) -> bool:
        """An athlete can be seen to be a ballplayer, but hardly to be a shortstop."""
        parents = self._wordnet.senses[sense].kinds
        near = [sense, *parents, *(each for parent in parents for each in self._wordnet.senses[parent].kinds)]
        return self.is_visible_person(sense) and not any(map(self.is_plain_person, near))

    def _is_visible(self, sense: int) -> bool:
        file = self._wordnet.senses[sense].file
        if file in _VISIBLE_FILES or (file in _VISIBLE_IF_PICTURED and sense in self._pictured):
            return True
        return self.is_visible_person(sense) or not _VISIBLE_KINDS.keys().isdisjoint(self._wordnet.lineage(sense))

    def _is_sensitive(self, sense: int) -> bool:
        entry = self._wordnet.senses[sense]
        is_of_sensitive_kind = not _SENSITIVE_KINDS.keys().isdisjoint([*self._wordnet.lineage(sense), *entry.usages])
        return is_of_sensitive_kind or _SENSITIVE_WORDS.search(entry.definition) is not None

    def _may_offend(self, name: str) -> bool:
        """Whether it is used in a sensitive sense more often than for any visible thing: `rape` is, and `dog` is not.

        Most senses were never counted. A tie goes against a single word, which is far likelier to be an insult.
        """
        uses = self._wordnet.uses[name]
        sensitive = max((count for sense, count in uses.items() if self._is_sensitive(sense)), default=-1)
        harmless = max(count for sense, count in uses.items() if self.is_harmless(sense))
        return sensitive > harmless if " " in name else sensitive >= harmless

    def _is_loaded(self, word: str) -> bool:
        """Whether a word's commonest sense is sensitive, so that it taints a longer name."""
        uses = self._wordnet.uses.get(word, {})
        return any(uses.values()) and self._is_sensitive(max(uses, key=uses.__getitem__))
