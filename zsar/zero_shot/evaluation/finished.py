"""The splits that an evaluation has finished, which are kept until all of them have."""

from contextlib import suppress
from pathlib import Path

from zsar.core.checkpoint import run_identity
from zsar.zero_shot.evaluation.metrics import Outcome
from zsar.zero_shot.evaluation.protocols import Trial
from zsar.zero_shot.evaluation.trials import TrialResult
from zsar_base.archive import Format
from zsar_base.errors import ZsarError
from zsar_base.files import home

_FORMAT = Format("finished split", 1)


class FinishedSplits:
    """`identity` stands for everything but the trial that decides a result. Splits are given by number."""

    def __init__(self, identity: str, trials: list[Trial]) -> None:
        names = (run_identity(identity, number, *vars(trial).values()) for number, trial in enumerate(trials))
        self._files: list[Path] = [home() / "evaluations" / f"{name}.npz" for name in names]

    def load(self) -> dict[int, TrialResult]:
        results = {}
        for number, file in enumerate(self._files):
            with suppress(ZsarError):  # absent or damaged, so it is run again
                header, arrays = _FORMAT.read(file)
                outcomes = {
                    method: Outcome(**{field: arrays[f"{method}.{field}"] for field in Outcome.__annotations__})
                    for method in header["methods"]
                }
                results[number] = TrialResult(outcomes, header["epochs"])
        return results

    def keep(self, number: int, result: TrialResult) -> None:
        arrays = {
            f"{method}.{field}": array
            for method, outcome in result.outcomes.items()
            for field, array in vars(outcome).items()
        }
        _FORMAT.write(self._files[number], {"methods": list(result.outcomes), "epochs": result.epochs}, arrays)

    def discard(self) -> None:
        for file in self._files:
            file.unlink(missing_ok=True)
