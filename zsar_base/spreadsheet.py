"""Writing CSV in which text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(rows: Iterable[Mapping[str, Any]], file: TextIO) -> None:
    """The first row's keys are the header. Text that would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    header: list[str] = []
    for row in rows:
        if not header:
            header = list(row)
            writer.writerow(header)
        writer.writerow([_cell(row.get(column)) for column in header])


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = [f"{name} {item}" for name, item in value.items()]
    if isinstance(value, list | tuple):
        value = "; ".join(str(item.get("error", item) if isinstance(item, dict) else item) for item in value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
