"""A user's own corrections: a table of links to add and to remove."""

from dataclasses import dataclass

from kg.labels import Label
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike
from zsar_base.tables import Row, read_table


@dataclass(frozen=True)
class Edit:
    """`node` is an object, another label, or a known action or movement as `kg show` names it.

    An added link without a weight equals the label's strongest of that kind.
    """

    label: Label
    node: str
    remove: bool = False
    weight: float | None = None
    place: str = "link edit"


def read_edits(path: PathLike) -> list[Edit]:
    """Columns: label, object, change (add or remove) and, optionally, weight."""
    return [_edit(row) for row in read_table(path, ["label", "object", "change"], ["weight"])]


def _edit(row: Row) -> Edit:
    change = row["change"].lower()
    if change not in ("add", "remove"):
        raise ZsarError(f"{row.place}: the change must be add or remove, not {row['change']!r}")
    weight = _weight(row) if row["weight"] and change == "add" else None
    return Edit(Label(row["label"]), row["object"], change == "remove", weight, row.place)


def _weight(row: Row) -> float:
    if not 1e-6 <= (weight := row.number("weight")) <= 1e6:
        raise ZsarError(f"{row.place}: the weight must be a positive number up to a million, not {row['weight']!r}")
    return weight
