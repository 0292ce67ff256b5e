"""Files of labels: one a line, numbered lines, a table from a spreadsheet or pandas, or a protobuf label map."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kg.labels import MAX_LABEL_LENGTH, MAX_LABELS, as_labels, may_be_a_list
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike, read_text, reading
from zsar_base.tables import SEPARATORS, find_header, read_cells
from zsar_base.words import label_key, plain_words

# A header made only of these words heads the labels; the earlier the word, the surer that is.
_LABEL_WORDS = ("name", "label", "action", "activity", "class", "category", "behaviour", "behavior", "template", "text")
_ID_WORDS = {"id", "ids", "index", "idx", "ind", "number", "num", "no", "nr", "code", "unnamed"}
# 7, 7.0 as pandas may write it, or a code such as A007.
_ID = re.compile(r"[A-Za-z]?(\d{1,9})(?:\.0)?")
_ID_THEN_NAME = re.compile(r"([A-Za-z]?)(\d{1,9})(?:\s*([:)=]|\.(?!\d)|-\s)\s*|\s+)(\S.*)")
_NAME_THEN_ID = re.compile(r"(.*?\S)(?:\s*[:=]\s*|\s+)(\d{1,9})")
_IDS_BEYOND_DOUBT = 5  # lines that each start with a rising number


class Listed(NamedTuple):
    """A file's labels in order, and their ids if it gives any."""

    names: list[str]
    ids: list[int] | None = None


def read_labels(path: PathLike) -> list[str]:
    """Read a file of labels, without its header, numbers and comments.

    Args:
        path: One label a line, or a table with a column of them. See [labels](videos.md#labels).

    Returns:
        The labels, in the file's order.

    Example:
        >>> zsar.read_labels("labels.txt")
        ['ApplyLipstick', 'Archery']
    """
    return read_label_file(path).names


def read_label_file(path: PathLike) -> Listed:
    with reading(path) as file:
        size = file.stat().st_size
    if size > 4 * MAX_LABELS * MAX_LABEL_LENGTH:
        raise UsageError(f"{path}: is too large to hold at most {MAX_LABELS:,} labels")
    text = read_text(path)
    if re.match(r'\s*[\[{]\s*["\[{]', text):
        raise UsageError(f"{path}: is JSON, but labels go one a line")
    lines = ["" if line.startswith("# ") else line for line in text.split("\n")]
    try:
        listed = _label_map(text) or _table(path, lines) or _one_column(text.split("\n"))
        if broken := [name for name in listed.names if "\n" in name]:
            raise UsageError(f"the quote before {broken[0].split()[0]!r} is not closed on its line")
        as_labels(listed.names)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return listed


def _label_map(text: str) -> Listed | None:
    """TensorFlow's `.pbtxt`, in which AVA lists its actions."""
    items = re.findall(r"^\s*(?:item|label)\s*:?\s*\{(.*?)\}", text, re.MULTILINE | re.DOTALL)
    found = [
        (re.findall(r"""name:\s*(["'])(.+?)\1""", item), re.findall(r"id:\s*(\d+)", item))  # display_name is last
        for item in items
    ]
    if not found or not all(names and ids for names, ids in found):
        return None
    return Listed([names[-1][1] for names, _ in found], [int(ids[0]) for _, ids in found])


def _table(path: PathLike, lines: list[str]) -> Listed | None:
    """None unless the file has several columns."""
    if header := find_header(lines, _is_header):
        rows = [cells for _, cells in read_cells(path, lines, header.separator, header.line + 1)]
        # In a list of labels, one line may happen to look like a header.
        if rows and all(header.separator in line for line in lines[header.line :] if line.strip()):
            return _chosen_column(rows, header.columns)
    for separator in SEPARATORS:
        try:
            rows = [cells for _, cells in read_cells(path, lines, separator)]
        except ZsarError:
            continue
        if not rows or min(map(len, rows)) < 2:
            continue
        if any(_are_ids(column) for column in zip(*rows, strict=False)):
            return _chosen_column(rows, [])
        if any(_are_ids(column[1:]) for column in zip(*rows, strict=False)):
            return _chosen_column(rows[1:], [cell.lower() for cell in rows[0]])
        # In prose a space follows a comma, and in a table it does not.
        is_prose = all(f"{separator} " in line for line in lines if line.strip())
        if len(rows) > 1 and len(set(map(len, rows))) == 1 and not is_prose:
            return _chosen_column(rows, [])
    return None


def _chosen_column(rows: list[list[str]], header: list[str]) -> Listed:
    width = max(map(len, rows))
    if header and any(any(row[len(header) :]) for row in rows):
        raise UsageError("a row has more cells than the header; put a label that holds the separator in quotes")
    columns = [[row[number] if number < len(row) else "" for row in rows] for number in range(width)]
    named = list(zip(header or [""] * width, columns, strict=False))
    ids = [(name, cells) for name, cells in named if _are_ids(cells)]
    texts = [(name, cells) for name, cells in named if any(cells) and not _are_ids(cells) and not _is_id_name(name)]
    best = max((_label_rank(name) for name, _ in texts), default=0)
    candidates = [cells for name, cells in texts if _label_rank(name) == best]
    if len(candidates) != 1:
        raise UsageError(
            "is a table, and which column holds the labels is not clear; head it `label`, "
            "or put each label in quotes if the separators are part of it"
        )
    (names,) = candidates
    if not ids:
        return Listed(list(filter(None, names)))
    # pandas' own index has no name, so a named column of ids comes first.
    _, id_cells = max(ids, key=lambda column: bool(column[0]))
    numbers = [int(re.findall(r"\d+", cell)[0]) for cell, name in zip(id_cells, names, strict=True) if name]
    return Listed(list(filter(None, names)), numbers)


def _one_column(lines: list[str]) -> Listed:
    # Spreadsheets pad a row with separators, and quote a cell that holds one.
    written = [line.strip().strip(",").strip() for line in lines if line.strip(" \t,;")]
    cells = [line for line in written if not line.startswith("# ")]
    names = list(map(_unquoted, cells))
    if _starts_with_header(cells, names):
        if any(line.startswith("# ") for line in written[written.index(cells[0]) :]):
            raise UsageError(
                "below a header, a line that starts with `# ` may be a label; delete it, or put it in quotes"
            )
        return Listed(list(filter(None, names[1:])))
    if late := [cell for cell in cells[1:4] if _label_rank(cell)]:
        raise UsageError(f"{late[0]!r} may be a header below a title; delete the title, or put that label in quotes")
    if len(cells) == 1 and names == cells and may_be_a_list(cells[0]):
        raise UsageError("its only line may be several labels; give each a line, or put the whole in quotes")
    return _numbered_lines(cells) or Listed(list(filter(None, names)))


def _starts_with_header(cells: list[str], names: list[str]) -> bool:
    """A program that quotes a header quotes every cell. pandas heads an unnamed column with 0."""
    is_quoted = [cell != name for cell, name in zip(cells, names, strict=True)]
    if len(names) < 2 or (is_quoted[0] and not all(is_quoted)):
        return False
    return _label_rank(names[0]) > 0 or (names[0] == "0" and not _are_ids(names))


def _numbered_lines(lines: list[str]) -> Listed | None:
    """None if the lines have no numbers, or if those belong to the labels, as in `100 metre sprint`."""
    trailing = [match for line in lines if (match := _NAME_THEN_ID.fullmatch(line))]
    leading = [match for line in lines if (match := _ID_THEN_NAME.fullmatch(line))]
    if len(leading) == len(lines) > 0 and len({match[1] for match in leading}) == 1:
        ids, names = [int(match[2]) for match in leading], [_unquoted(match[4]) for match in leading]
    elif len(trailing) == len(lines) > 1 and sorted(int(match[2]) for match in trailing) in _counts(len(lines)):
        ids, names = [int(match[2]) for match in trailing], [_unquoted(match[1]) for match in trailing]
    else:
        return None
    if len(set(ids)) < len(ids) or len(set(map(label_key, names))) < len(names):
        return None
    is_punctuated = len(leading) == len(lines) and all(match[3] for match in leading)
    are_single_words = all(" " not in name for name in names)
    are_identifiers = are_single_words and any(plain_words(name) != name.lower() for name in names)
    if is_punctuated or are_identifiers or sorted(ids) in _counts(len(ids)):
        return Listed(names, ids)
    if len(ids) == 1 or all(number >= 50 and number % 10 == 0 for number in ids):  # distances and angles
        return None
    if are_single_words or (ids == sorted(ids) and (ids[0] <= 1 or len(ids) >= _IDS_BEYOND_DOUBT)):
        return Listed(names, ids)
    raise UsageError(
        f"the number in {lines[0]!r} may be an id or part of the label; "
        "write a colon after each id, or put each label in quotes"
    )


def _counts(length: int) -> list[list[int]]:
    return [list(range(first, first + length)) for first in (0, 1)]


def _unquoted(line: str) -> str:
    if re.fullmatch(r'"([^"]|"")*"', line):
        return line[1:-1].replace('""', '"').strip()
    if line.count('"') % 2 and line.startswith('"'):
        raise UsageError(f"the quote in {line[:40]!r} is not closed on its line")
    return line


def _are_ids(cells: Sequence[str]) -> bool:
    return bool(cells) and all(_ID.fullmatch(cell) for cell in cells)


def _is_id_name(column: str) -> bool:
    return not _ID_WORDS.isdisjoint(plain_words(column).replace(":", " ").split())


def _is_header(columns: list[str]) -> bool:
    """`0,class` is no header, but a first row."""
    return len(columns) > 1 and any(map(_label_rank, columns)) and not any(map(_ID.fullmatch, columns))


def _label_rank(column: str) -> int:
    """Above 0 if this can head a column of labels, and the higher the likelier."""
    words = [re.sub("ies$", "y", word) for word in plain_words(column).split()]
    known = [next((w for w in _LABEL_WORDS if word in (w, f"{w}s", f"{w}es", f"{w}name")), None) for word in words]
    if not known or None in known:
        return 0
    return len(_LABEL_WORDS) - min(_LABEL_WORDS.index(word) for word in known if word)
