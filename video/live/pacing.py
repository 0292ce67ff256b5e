"""Keeping up with a stream, by the arithmetic of a queue:

lateness += the time spent on a packet, or blocked in passing it on - the playing time that it holds
"""

# Later than this, frames are decoded but not passed on. Later than that, decoding itself is too slow.
_DROP_SECONDS, _SKIP_SECONDS = 1.5, 4.0
# Reading takes this long only if there was nothing to read.
_WAIT_SECONDS = 0.005


class Pace:
    """Once it drops frames, it goes on until it has caught up, so that those that are kept show unbroken motion."""

    def __init__(self) -> None:
        self._late_seconds = 0.0
        self.drops_frames = False
        self.skips_packets = False

    def update(self, *, read_seconds: float, worked_seconds: float, played_seconds: float, is_key: bool) -> None:
        self._late_seconds += worked_seconds - played_seconds
        if read_seconds < _WAIT_SECONDS:
            self._late_seconds += read_seconds
        else:  # there is no backlog, so time that was gained on one no longer counts
            self._late_seconds = max(self._late_seconds, 0)
        self.drops_frames = self._late_seconds > (0 if self.drops_frames else _DROP_SECONDS)
        if self.skips_packets:
            self.skips_packets = not is_key or self._late_seconds > _DROP_SECONDS
        else:
            self.skips_packets = self._late_seconds > _SKIP_SECONDS
