"""Action names as people type them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from zsar_base.errors import UsageError
from zsar_base.words import label_key, plain_words

MAX_LABELS = 10_000
MAX_LABEL_LENGTH = 300

# Between labels that are typed on one line: the Latin, Chinese and Arabic commas.
COMMAS = ",，、،"
_BRACKETED = r"[(（][^()（）\n]{0,300}[)）]"


@dataclass(frozen=True)
class Label:
    """`text` is as the user wrote it. A closing part in brackets describes it: "fencing (the sport)"."""

    text: str

    @cached_property
    def phrase(self) -> str:
        """Name and description in plain words."""
        return plain_words(self.text)

    @cached_property
    def name(self) -> str:
        return plain_words(re.sub(rf"(?<=\S)[\s_]*{_BRACKETED}\s*$", "", self.text)) or self.phrase


def as_labels(labels: str | Iterable[str | Label]) -> list[Label]:
    """Check a list of labels. One string is split at the commas that are not in brackets."""
    texts = re.findall(f"(?:{_BRACKETED}|[^{COMMAS}\n])+", labels) if isinstance(labels, str) else labels
    by_key: dict[str, Label] = {}
    for given in texts:
        if not isinstance(given, str | Label):
            raise UsageError(f"a label is text, not {given!r}")
        text = given.text if isinstance(given, Label) else given.strip()
        if len(text) > MAX_LABEL_LENGTH:
            raise UsageError(f"the label {text[:30]!r}... exceeds the limit of {MAX_LABEL_LENGTH} characters")
        if not text:
            continue
        if not (label := Label(text)).phrase:
            raise UsageError(f"the label {text!r} has no words")
        if earlier := by_key.get(label_key(text)):
            spelling = "" if earlier.text == text else f", the first time as {earlier.text!r}"
            raise UsageError(f"the label {text!r} is given twice{spelling}")
        by_key[label_key(text)] = label
        if len(by_key) > MAX_LABELS:
            raise UsageError(f"more than the limit of {MAX_LABELS:,} labels")
    if not by_key:
        raise UsageError("no labels were given")
    checked = list(by_key.values())
    if isinstance(labels, str) and len(checked) == 1 and may_be_a_list(checked[0].text):
        raise UsageError(f"{checked[0].text!r} would be one label; separate labels with commas")
    return checked


def may_be_a_list(text: str) -> bool:
    return re.search(f"[{COMMAS};；]", re.sub(_BRACKETED, "", text)) is not None
