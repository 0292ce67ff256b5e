"""Action names as people type them and list them in files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike, read_text, reading
from zsar_base.words import label_key, plain_words

MAX_LABELS = 10_000
MAX_LABEL_LENGTH = 300

_SEPARATOR = re.compile(r"[,;](?![^()]*\))")  # outside brackets
_HEADER = re.compile(r"(id|index|number)\s*[,;\t]\s*(name|label|class|action)", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d{1,9})[.):,;]?\s+(\S.*)|(\d{1,9})[,;](\D.*)")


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
        return plain_words(re.sub(r"(?<=\S)[\s_]*\([^()]*\)\s*$", "", self.text)) or self.phrase


def as_labels(labels: str | Iterable[str | Label]) -> list[Label]:
    """Check a list of labels. One string is split at the commas that are not in brackets."""
    texts = re.findall(r"(?:\([^()\n]{0,300}\)|[^,\n])+", labels) if isinstance(labels, str) else labels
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
    if isinstance(labels, str) and len(by_key) == 1 and _SEPARATOR.search(only := next(iter(by_key.values())).text):
        raise UsageError(f"{only!r} would be one label; separate labels with commas")
    return list(by_key.values())


def read_labels(path: PathLike) -> list[str]:
    """One label a line. Numbers in front, as in UCF101's `classInd.txt`, are dropped, and so are comments."""
    with reading(path) as file:
        size = file.stat().st_size
    if size > 4 * MAX_LABELS * MAX_LABEL_LENGTH:
        raise UsageError(f"{path}: is too large to hold at most {MAX_LABELS:,} labels")
    text = read_text(path)
    if "\0" in text:
        raise ZsarError(f"{path}: not UTF-8 text; save it as UTF-8")
    if re.match(r'\s*[\[{]\s*["\[{]', text):
        raise UsageError(f"{path}: is JSON, but labels go one a line")
    written = [line for line in text.splitlines() if _unquoted(line) and not line.startswith("# ")]
    try:
        labels = [label.text for label in as_labels(_without_numbers(list(map(_unquoted, written))))]
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    if len(labels) == 1 and '"' not in written[-1] and _SEPARATOR.search(labels[0]):
        raise UsageError(f"{path}: its only line may be several labels; give each a line, or put the whole in quotes")
    return labels


def _unquoted(line: str) -> str:
    """Spreadsheets pad a column with separators, and quote a cell that holds one."""
    line = line.strip().strip(",;").strip()
    is_quoted = len(line) > 1 and line[0] == line[-1] == '"' and '"' not in line[1:-1].replace('""', "")
    return line[1:-1].replace('""', '"').strip() if is_quoted else line


def _without_numbers(lines: list[str]) -> list[str]:
    if lines and _HEADER.fullmatch(lines[0]):
        lines = lines[1:]
    matches = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    if not matches or len(matches) < len(lines):
        return lines
    numbers = sorted(int(match[1] or match[3]) for match in matches)
    names = [_unquoted(match[2] or match[4]) for match in matches]
    # "100 metre sprint" and "400 metre hurdles" keep their numbers.
    counts_up = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    class_names = all(" " not in name for name in names) and any(re.search("[a-z][A-Z]", name) for name in names)
    return names if counts_up or class_names else lines
