"""Tables that users type or save from a spreadsheet."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, read_text

SEPARATORS = ",;\t|"
_TITLE_LINES = 10
_UNCLOSED_QUOTE = 'a quote is not closed where its cell ends; close it, or write a quote inside a cell as ""'


class TableHeader(NamedTuple):
    line: int  # counting from 0
    separator: str
    columns: list[str]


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
    lines = read_text(path).split("\n")
    found = find_header(lines, lambda header: set(required) <= set(header))
    if found is None:
        raise ZsarError(f"{path}: needs a header row with the columns {', '.join(required)}")
    wanted = [*required, *optional]
    if repeated := [column for column in wanted if found.columns.count(column) > 1]:
        raise ZsarError(f"{path}: has two columns named {repeated[0]!r}")
    rows = []
    for place, cells in read_cells(path, lines, found.separator, found.line + 1):
        if as_header(cells) == found.columns:
            continue
        if any(cells[len(found.columns) :]):
            raise ZsarError(f"{place}: has more cells than the header; quote a cell that holds {found.separator!r}")
        given = dict(zip(found.columns, cells, strict=False))
        for column, cell in given.items():
            # A note may run over several lines, but not over lines that could be rows of their own.
            later_lines = cell.split("\n")[1:]
            if any(column in wanted or line.count(found.separator) >= len(required) - 1 for line in later_lines):
                raise ZsarError(f"{place}: {_UNCLOSED_QUOTE}")
        if empty := [column for column in required if not given.get(column)]:
            raise ZsarError(f"{place}: its {empty[0]} is empty")
        rows.append(Row(place, {column: given.get(column, "") for column in wanted}))
    return rows


def find_header(lines: Sequence[str], fits: Callable[[list[str]], bool]) -> TableHeader | None:
    """The first of the opening lines whose column names fit, under any separator."""
    filled = (number for number, line in enumerate(lines) if line.strip())
    for number in itertools.islice(filled, _TITLE_LINES):
        for separator in SEPARATORS:
            columns = as_header(next(csv.reader([lines[number][:10_000]], delimiter=separator, skipinitialspace=True)))
            if fits(columns):
                return TableHeader(number, separator, columns)
    return None


def read_cells(path: PathLike, lines: Sequence[str], separator: str, first: int = 0) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each row that is not empty, from line number `first` on."""
    # People type a space after a closing quote, which a strict reader would refuse.
    tidied = (re.sub(f'(?<=[^"{separator}])" +(?=[{separator}]|$)', '"', line) + "\n" for line in lines[first:])
    reader = csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=True)
    start = first + 1
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                yield f"{path}, line {start}", cells
            start = first + reader.line_num + 1
    except csv.Error as error:
        raise ZsarError(f"{path}, line {start}: {_UNCLOSED_QUOTE}") from error


def as_header(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"^\W+|\W+$", "", cell).lower() for cell in cells]
