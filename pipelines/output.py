"""Results on standard output, as a table, JSON or CSV."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal, TextIO

from pipelines.console import printable
from zsar.results import json_of, rows_of
from zsar_base.spreadsheet import write_csv

if TYPE_CHECKING:
    from zsar.zero_shot.watching import Event

OutputKind = Literal["table", "json", "csv"]
Rows = list[dict[str, Any]]

# A chance below this is shown as "probably not".
DOUBTFUL = 0.3


def top_for(top: int | None, format: OutputKind) -> int | None:
    """Unless told otherwise, a table shows the ten best, and JSON and CSV everything."""
    return top or (10 if format == "table" else None)


def show(result: Any, format: OutputKind) -> None:
    """One result: a JSON object."""
    if format == "json":
        print(json.dumps(json_of(result)))
    elif format == "csv":
        write_csv(rows_of(result), sys.stdout)
    elif hasattr(result, "rows"):
        write_table(result.rows(), sys.stdout)
    else:
        fields = json_of(result)
        width = max(map(len, fields))
        print("\n".join(f"{name:{width}}  {_text(value)}" for name, value in fields.items()))


def show_each(results: Iterable[Any], format: OutputKind, as_text: Callable[[Any, TextIO], None] | None = None) -> None:
    """Many results: a JSON list. They wait in a file, so that memory stays flat and a failed run prints none."""
    with tempfile.SpooledTemporaryFile(1 << 20, "w+", encoding="utf-8", errors="surrogatepass", newline="") as spool:
        file: TextIO = spool  # type: ignore[assignment]
        if format == "json":
            file.write("[")
            for number, result in enumerate(results):
                file.write((",\n" if number else "") + json.dumps(json_of(result)))
            file.write("]\n")
        elif format == "csv":
            write_csv(_rows(results), file)
        elif as_text:
            for result in results:
                as_text(result, file)
        else:
            write_table(list(_rows(results)), file)
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout)


def show_at_once(events: Generator["Event", None, None], format: OutputKind) -> None:
    """A line for each, as it comes."""
    with closing(events):
        if format == "csv":
            write_csv(_flushing(_rows(events)), sys.stdout)
            return
        for event in _flushing(events):
            score = "" if event.score is None else f"  ({event.score:.2f})"
            line = f"{clock(event.seconds):>10}  {event.event:5}  {printable(event.label)}{score}"
            print(json.dumps(json_of(event)) if format == "json" else line)


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)) + f":{tenths / 10:04.1f}"


def _flushing(results: Iterable[Any]) -> Iterator[Any]:
    for result in results:
        yield result
        sys.stdout.flush()


def write_table(rows: Rows, file: TextIO, title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000
    console = Console(file=file, width=width, force_terminal=sys.stdout.isatty(), highlight=False)
    if title:
        console.print(Text(printable(title), style="bold"), soft_wrap=True)
    is_unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    table = Table(box=box.SIMPLE_HEAD if is_unicode else box.ASCII2, show_edge=False, pad_edge=False)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    for column in columns:
        is_number = isinstance(rows[0].get(column), int | float)
        table.add_column(Text(column), justify="right" if is_number else "left", overflow="fold", no_wrap=is_number)
    for row in rows:
        table.add_row(*(Text(_text(row.get(column))) for column in columns))
    with console.capture() as captured:
        console.print(table if rows else "(none)")
    file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def _rows(results: Iterable[Any]) -> Iterator[dict[str, Any]]:
    return (row for result in results for row in rows_of(result))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_text(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(_text(item.get("file", item) if isinstance(item, dict) else item) for item in value) or "-"
    return "" if value is None else printable(str(value))
