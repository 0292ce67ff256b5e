"""Results as JSON, as rows and as pandas tables."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    import pandas

Item = TypeVar("Item")


def json_of(result: Any) -> Any:
    """A result's own `to_json`, or else its fields."""
    if hasattr(result, "to_json"):
        return result.to_json()
    return result if isinstance(result, dict) else dataclasses.asdict(result)


def rows_of(result: Any) -> list[dict[str, Any]]:
    """A result's own `rows`, or else one row of its fields."""
    return result.rows() if hasattr(result, "rows") else [json_of(result)]


def to_pandas(result: Any) -> "pandas.DataFrame":
    """Any result of the Python API as a table."""
    import pandas

    return pandas.DataFrame(rows_of(result))


@dataclasses.dataclass(frozen=True)
class Failure:
    """A file that was left out of a batch. `error` names it and the cause."""

    file: str
    error: str

    @classmethod
    def reported(cls, file: str, error: Exception) -> "Failure":
        logging.getLogger("zsar").error("%s", error)
        return cls(file, str(error))


@dataclasses.dataclass(frozen=True)
class LabelScore:
    """`score` is the label's probability among all that were considered."""

    label: str
    score: float


class Results(list[Item]):
    """A list of results."""

    def to_json(self) -> list[Any]:
        return [json_of(item) for item in self]

    def rows(self) -> list[dict[str, Any]]:
        return [row for item in self for row in rows_of(item)]

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)


class Tabular:
    """A single result that converts to pandas."""

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)


class Answer(Tabular):
    """A dataclass for one input of a batch. Its first field names the input; if that failed, `error` says why."""

    error: str | None

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)  # type: ignore[call-overload]
        error = fields.pop("error")
        return dict([next(iter(fields.items()))], error=error) if error else fields


@dataclasses.dataclass(frozen=True)
class Trained(Tabular, Generic[Item]):
    """What every training returns: the `model`, the `folder` it was saved in if any, and the files left out."""

    model: Item = dataclasses.field(repr=False)
    folder: Path | None
    seconds: float
    failed: list[Failure]

    def to_json(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name not in Trained.__annotations__}
        failed = list(map(json_of, self.failed))
        return {
            "model": self.folder and str(self.folder),
            **figures,
            "seconds": round(self.seconds, 1),
            "failed": failed,
        }
