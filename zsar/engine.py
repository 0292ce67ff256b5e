"""The engine: what stays loaded between calls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from video.decoder import stop_idle_decoders
from video.runtime import Runtime
from zsar_base.files import PathLike

if TYPE_CHECKING:
    from video.people.estimator import PoseEstimator
    from zsar.zero_shot.scoring.scorer import Scorer


class Engine(Runtime):
    """Owns the loaded networks, the cache and the threads. Every call takes one as `engine`, or uses a shared one.

    An engine may be used from several threads, and after a fork. Leaving its `with` block, or `close`, frees it.

    Args:
        scorers: What to score videos with instead of the preset's scorer: each a `Scorer`, or a model's name.
            Several are fused, and their objects share one graph.
        threads: How many frames are scored at once. By default `ZSAR_THREADS`, or else the usable cores.
        pose_model: A folder with the [pose model](skeletons.md#poses-from-video), instead of the one that is fetched.

    Example:
        >>> with zsar.Engine(threads=2) as engine:
        ...     (result,) = zsar.classify("clip.mp4", ["cycling", "swimming"], engine=engine)
    """

    def __init__(
        self, scorers: Sequence["Scorer | str"] = (), *, threads: int | None = None, pose_model: PathLike | None = None
    ) -> None:
        super().__init__(threads)
        self.scorers = list(scorers)
        self._pose_model = pose_model

    @property
    def pose_estimator(self) -> "PoseEstimator":
        from video.people.estimator import PoseEstimator

        return self.once(PoseEstimator, lambda: PoseEstimator(self, self._pose_model))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the networks, the threads, the cache's file and idle decoders. A later call loads them again."""
        super().close()
        stop_idle_decoders()


SHARED_ENGINE = Engine()
