"""Labels that deny something. A text model reads "not cycling" as it reads "cycling", so the denial is parsed out."""

import re
from typing import NamedTuple

from kg.labels import Label

_AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would)"
_DENIAL = re.compile(
    rf"(?:\b(?:not|no(?! one\b)|non|never|without|neither|cannot|can't|won't|{_AUXILIARY}n'?t)"
    r"|(?P<nobody>\b(?:nobody|no one)))(?: |$)"
)
# Words that only lead up to a denial, or away from it: "there is (no fire)", "a worker who is (not ...)".
# That there is a person is taken for granted, as it is in "cycling".
_ANYONE = "(?:an? |the )?(?:person|people|man|woman|men|women)|someone|somebody|he|she|they"
_LINKING = "there|there's|it|it's|this|that|who|which|and|but|with|while"
_LEAD_IN = re.compile(rf"(?:^(?:{_ANYONE}))?(?:(?:^| )(?:{_AUXILIARY}|{_LINKING}))*$")
_LEAD_OUT = re.compile(rf"^(?:(?:{_AUXILIARY}|any|being) )*")
# A hyphen makes it part of another word: a no-look pass, non-contact sparring.
_COMPOUND = re.compile(r"\b(?:no|non|not)-\w+\s+\w", re.IGNORECASE)


class Claim(NamedTuple):
    """A label says that `affirmed` is there and that `denied` is not. Either may be empty."""

    affirmed: str
    denied: str = ""


def claim_of(label: Label) -> Claim:
    """Only the name can deny: "tying a knot (not on a tie)" is a plain label."""
    denial = _DENIAL.search(label.name)
    if not denial or _COMPOUND.search(label.text):
        return Claim(label.phrase)
    before, after = label.name[: denial.start()].strip(), label.name[denial.end() :]
    denied = _LEAD_OUT.sub("", after).replace(" nor ", " or ") or ("a person" if denial["nobody"] else "")
    if not re.search(r"[^\W\d]", denied):  # "shaking the head no", "drill no 5"
        return Claim(label.phrase)
    return Claim(_LEAD_IN.sub("", before, count=1), denied + label.phrase.removeprefix(label.name))
