"""WordNet 3.0's nouns, from its database files."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sense:
    file: int  # WordNet's broad class, such as 6 for artefacts
    words: list[str]
    kinds: list[int]  # what it is a kind of
    usages: list[int]  # such as "ethnic slur"
    definition: str

    @property
    def gist(self) -> str:
        return self.definition.split(";")[0]


class WordNet:
    """`uses` has each name's senses, commonest first, with how often each occurred in WordNet's tagged texts."""

    def __init__(self, folder: Path) -> None:
        tagged = (line.split() for line in (folder / "cntlist.rev").read_text().splitlines())
        counts = Counter({key: int(count) for key, _, count in tagged})
        self.uses: dict[str, dict[int, int]] = defaultdict(dict)
        for word, entry in re.findall(r"^(\S+) n (.*)$", (folder / "index.noun").read_text(), re.MULTILINE):
            self.uses[word.replace("_", " ")] = dict.fromkeys(map(int, re.findall(r"\d{8}", entry)), 0)

        self.senses: dict[int, Sense] = {}
        for entry, gloss in re.findall(r"^(\d.*?) \| (.*)$", (folder / "data.noun").read_text(), re.MULTILINE):
            number, file, _, word_count, *rest = entry.split()
            words = rest[0 : 2 * int(word_count, 16) : 2]
            kinds, usages = ([int(n) for n in re.findall(rf" {mark} (\d{{8}}) n", entry)] for mark in ("@", ";u"))
            spaced = [word.replace("_", " ") for word in words]
            self.senses[int(number)] = Sense(int(file), spaced, kinds, usages, gloss.split('; "')[0])
            for word, name, serial in zip(words, spaced, rest[1::2], strict=False):
                self.uses[name.lower()][int(number)] = counts[f"{word.lower()}%1:{file}:{int(serial, 16):02}::"]

    def lineage(self, sense: int) -> set[int]:
        return {sense}.union(*map(self.lineage, self.senses[sense].kinds))
