"""Names as people write them, in one spelling."""

import unicodedata
from collections.abc import Iterable


def plain_words(text: str) -> str:
    """`PlayingGuitar`, `playing_guitar` and ` Playing  guitar ` all become `playing guitar`."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    pieces = []
    for before, letter, after in zip(f" {text}", text, f"{text[1:]} ", strict=False):
        starts_word = letter.isupper() and (before.islower() or (before.isupper() and after.islower()))
        is_sign = letter == "-" and after.isdigit() and not before.isalnum()
        is_gap = (letter in "_-‐–()" and not is_sign) or unicodedata.category(letter) in ("Cc", "Cf", "Cs")
        pieces.append(" " if is_gap else f" {letter}" if starts_word else letter)
    return " ".join("".join(pieces).lower().split())


def label_key(text: str) -> str:
    """The one rule for sameness: names with equal keys are the same label, as `push up` and `PushUp` are."""
    return plain_words(text).replace(" ", "")


def first_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each spelling of a label, the one that came first."""
    by_key: dict[str, str] = {}
    return {label: by_key.setdefault(label_key(label), label) for label in dict.fromkeys(labels)}
