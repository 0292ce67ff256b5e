"""A stretch of a video's sound. This runs in the decoding process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from video.readers.base import Heartbeat
from video.readers.packets import open_container
from video.sampling import SAMPLE_RATE

# Decoders need a run-up, and some containers overshoot in seeking.
_RUN_UP_SECONDS = 2
# A timestamp that is further than this from the count of samples marks a gap or an overlap.
_DRIFT_SECONDS = 0.05


def read_sound(
    path: Path, origin_seconds: float | None, start_seconds: float, end_seconds: float, heartbeat: Heartbeat
) -> Iterator[np.ndarray]:
    """Pieces of float32 stereo [2, n], with silence in any gaps; none if there is no sound.

    The times count from `origin_seconds` on the file's clock. Without one, they count from the first sample.
    """
    container, _ = open_container(path)
    with container:
        if not (streams := [stream for stream in container.streams.audio if stream.codec_context]):
            return
        stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
        if origin_seconds is not None and start_seconds > _RUN_UP_SECONDS:
            with suppress(av.FFmpegError):  # reading from the start works too
                container.seek(round((origin_seconds + start_seconds - _RUN_UP_SECONDS) * av.time_base))
        given, stop = round(start_seconds * SAMPLE_RATE), round(end_seconds * SAMPLE_RATE)
        for first, samples in _placed(container, stream, origin_seconds):
            heartbeat()
            while given < min(first, stop):
                yield (silence := np.zeros((2, min(first - given, stop - given, SAMPLE_RATE)), np.float32))
                given += silence.shape[1]
            if given >= stop:
                return
            if (wanted := samples[:, given - first : stop - first]).size:
                yield wanted
                given += wanted.shape[1]


def _placed(
    container: InputContainer, stream: AudioStream, origin_seconds: float | None
) -> Iterator[tuple[int, np.ndarray]]:
    """Pieces of sound, each with the number of its first sample."""
    resamplers: dict[object, av.AudioResampler] = {}  # broadcasts change between stereo and surround
    position = None
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            for frame in stream.decode(packet):
                if origin_seconds is not None and frame.time is not None:
                    stamped = round((frame.time - origin_seconds) * SAMPLE_RATE)
                    if position is None or abs(stamped - position) > _DRIFT_SECONDS * SAMPLE_RATE:
                        position = stamped
                if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) not in resamplers:
                    resamplers[kind] = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
                for piece in resamplers[kind].resample(frame):
                    yield position or 0, piece.to_ndarray()
                    position = (position or 0) + piece.samples
