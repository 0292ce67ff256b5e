"""Tables that users type or save from a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, read_text

_SEPARATORS = ",;\t|"
_TITLE_LINES = 10


@dataclass(frozen=True)
class Row:
    """`place` names the file and line, for messages. Every asked-for column is in `cells`."""

    place: str
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def number(self, column: str) -> float:
        """With a decimal point or a decimal comma."""
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text := self[column]):
            raise ZsarError(f"{self.place}: the comma in the {column} {text!r} is ambiguous; use a decimal point")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise ZsarError(f"{self.place}: its {column} must be a number, not {text!r}") from None


def read_table(path: PathLike, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The header may be in any case and order, below a title; empty rows and other columns are ignored."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    skipped, separator, header = _find_header(path, lines, required)
    wanted = [*required, *optional]
    if repeated := [column for column in wanted if header.count(column) > 1]:
        raise ZsarError(f"{path}: has two columns named {repeated[0]!r}")
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for raw in reader:
            place, cells = f"{path}, line {skipped + reader.line_num}", [cell.strip() for cell in raw]
            if not any(cells) or _as_header(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise ZsarError(f"{place}: has more cells than the header; quote a cell that holds {separator!r}")
            given = dict(zip(header, cells, strict=False))
            if empty := [column for column in required if not given.get(column)]:
                raise ZsarError(f"{place}: its {empty[0]} is empty")
            rows.append(Row(place, {column: given.get(column, "") for column in wanted}))
    except csv.Error as error:
        raise ZsarError(f"{path}, line {skipped + reader.line_num}: {error}") from error
    return rows


def _find_header(path: PathLike, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    for number, line in filled[:_TITLE_LINES]:
        for separator in _SEPARATORS:
            header = _as_header(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)))
            if set(required) <= set(header):
                return number, separator, header
    raise ZsarError(f"{path}: needs a header row with the columns {', '.join(required)}")


def _as_header(cells: list[str]) -> list[str]:
    return [re.sub(r"^\W+|\W+$", "", cell).lower() for cell in cells]
