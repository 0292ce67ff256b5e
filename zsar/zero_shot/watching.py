"""When each action starts and ends, as it happens."""

import logging
import math
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from video.live.feed import BATCH_SECONDS, Feed
from video.live.following import LiveFeatures, LivePeople
from video.people.estimator import LARGEST_SIDE, LIVE
from video.sources import Frame, VideoLike
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.zero_shot.classification import Classifier
from zsar.zero_shot.events import NEUTRAL_APPLIES, Switch, Switches, change_costs, evidence_of
from zsar.zero_shot.graphs import Edits, Labels
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike
from zsar_base.forks import unforked

if TYPE_CHECKING:
    from zsar.zero_shot.tsgcn.model import Model

# A fall is brief, so a step takes each movement's best score among windows that are centred this long before it.
_WINDOW_LAGS_SECONDS = np.array([0, 0.17, 0.35])

log = logging.getLogger("zsar")


@dataclass(frozen=True)
class Event:
    """`seconds` count from the first frame. `score` is the label's highest `applies` since its start, or None
    without a calibration."""

    event: Literal["start", "end"]
    label: str
    seconds: float
    score: float | None


def watch(
    source: VideoLike,
    labels: Labels | Classifier | None = None,
    *,
    threshold: float = NEUTRAL_APPLIES,
    follow: bool = False,
    frame_rate: float | None = None,
    model: "Model | PathLike | None" = None,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    edits: Edits = None,
    engine: Engine | None = None,
) -> Generator[Event, None, None]:
    """Say when each action starts and ends, as it happens. Labels do not compete, so events may overlap.

    Args:
        source: An RTSP or HTTP address, "-" for standard input, a pipe, or one video in any form that `timeline` takes.
        labels: Action names, or a `Classifier`, whose own settings then apply. By default, the model's classes.
        threshold: The `applies` above which a moment speaks for a label.
        follow: Wait at the end of a file for it to grow.
        frame_rate: The frames a second of an array or a folder of frames.
        model, preset, conceptnet, edits, engine: As for `Classifier`.

    Returns:
        An iterator of events, each with `event` ("start" or "end"), `label`, `seconds` and `score`. Every start gets
        its end, also before a `KeyboardInterrupt` is passed on. `close` lets go of the source.

    Example:
        >>> [(each.event, each.seconds) for each in zsar.watch("holiday.webm", ["a cartoon rabbit"])]
        [('start', 4.0), ('end', 6.0)]
    """
    if not 0 < threshold < 1:
        raise UsageError("the threshold is a probability, above 0 and below 1")
    feed = Feed(source, follow=follow, frame_rate=frame_rate)
    if not isinstance(labels, Classifier):
        labels = Classifier(labels, model=model, preset=preset, conceptnet=conceptnet, edits=edits, engine=engine)
    return _events(feed, labels, threshold)


def _events(feed: Feed, classifier: Classifier, threshold: float) -> Generator[Event, None, None]:
    def as_event(switch: Switch) -> Event:
        score = float(switch.peak) if classifier.is_calibrated else None
        label = classifier.labels[switch.label].text
        return Event("start" if switch.is_on else "end", label, round(float(switch.seconds), 3), score)

    sees_motion = classifier.is_movement.any() or any(each.sampling.frames > 1 for each in classifier.panel.scorers)
    batches = feed.batches(LIVE.per_second if sees_motion else 1 / BATCH_SECONDS, LARGEST_SIDE)
    with ThreadPoolExecutor(1) as helper, closing(batches):
        _load_networks(classifier, helper)
        log.info("Watching.")
        run = _Run(classifier, threshold, helper)
        try:
            for batch in batches:
                if batch:
                    yield from map(as_event, run.advance(batch))
                else:
                    finished, run = run, _Run(classifier, threshold, helper)
                    yield from map(as_event, finished.finish())
        except (KeyboardInterrupt, ZsarError):
            yield from map(as_event, run.finish())
            raise


def _load_networks(classifier: Classifier, helper: ThreadPoolExecutor) -> None:
    """Before the source is opened, so that no frame is dropped for it."""
    pattern = np.kron(np.eye(4, dtype=np.uint8)[..., None], np.full((60, 80, 3), 255, np.uint8))
    _Run(classifier, NEUTRAL_APPLIES, helper).advance([Frame(0.0, pattern)])


class _Run:
    """From one break in a source to the next. Each batch is one step, at the time of its first frame."""

    def __init__(self, classifier: Classifier, threshold: float, helper: ThreadPoolExecutor) -> None:
        self._classifier, self._threshold, self._helper = classifier, threshold, helper
        self._features = [LiveFeatures(scorer) for scorer in classifier.panel.scorers]
        self._people = LivePeople(classifier.watcher.pose_estimator, LIVE) if classifier.is_movement.any() else None
        self._switches = Switches(len(classifier.labels))
        self._last_vector: np.ndarray | None = None
        self._thorough_seconds = -math.inf
        self._latest_seconds = 0.0

    @unforked()
    def advance(self, frames: list[Frame]) -> list[Switch]:
        classifier, seconds, movements = self._classifier, frames[0].seconds, None
        self._latest_seconds = frames[-1].seconds
        # The scorers and the detector cost most, so they run side by side, in every other step.
        if is_thorough := seconds - self._thorough_seconds > 1.5 * BATCH_SECONDS:
            self._thorough_seconds = seconds
        scoring = [self._helper.submit(each.advance, frames, only_cuts=not is_thorough) for each in self._features]
        if self._people:
            tracks = self._people.advance(frames, may_detect=is_thorough)
            windows = classifier.watcher.movements_of_people(tracks, seconds - _WINDOW_LAGS_SECONDS)
            movements = windows.scores.max(axis=0, keepdims=True)
        observations = classifier.panel.from_features([each.result()[None] for each in scoring])

        (applies,), (vector,) = classifier.ranker.judge.applies(observations, movements), observations.vectors
        cost = change_costs(np.vecdot(vector, vector if self._last_vector is None else self._last_vector))
        self._last_vector = vector
        evidence = evidence_of(applies, classifier.is_movement, self._threshold)
        since = np.maximum(seconds - classifier.is_movement * _WINDOW_LAGS_SECONDS.max(), 0)
        return self._switches.step(since, applies, evidence, float(cost))

    def finish(self) -> list[Switch]:
        return self._switches.finish(self._latest_seconds)
