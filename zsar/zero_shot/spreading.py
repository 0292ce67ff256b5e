"""What jobs need of a cluster. `pipelines.cluster.ray_cluster` gives one."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from zsar.engine import Engine
from zsar.presets import Preset
from zsar_base.devices import Device
from zsar_base.errors import UsageError

if TYPE_CHECKING:
    from video.errors import VideoError
    from zsar.zero_shot.extraction import VideoFeatures

Result = TypeVar("Result")


class Spread(Protocol):
    def score(self, preset: Preset, videos: Sequence[str]) -> "Iterator[VideoFeatures | VideoError]":
        """Runs `score_videos` on other machines, and yields its outcomes in order."""

    def call(
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], device: Device
    ) -> Iterator[tuple[int, Result]]:
        """Calls the function with each of these arguments. Yields each call's position and result as it finishes."""


def check_spread(spread: Spread | None, engine: Engine | None) -> None:
    if spread and engine and engine.scorers:
        raise UsageError("a cluster loads the preset's scorer, so it cannot use an engine's own")
