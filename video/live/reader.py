"""Decoding a stream that cannot be searched. This runs in the decoding process."""

import io
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import av
import certifi
import numpy as np
from av.container import InputContainer

from video.errors import Unreadable
from video.live.pacing import Pace
from video.readers.display import Display
from video.readers.packets import main_video_stream
from video.readers.pyav import choose_threads
from video.sampling import ASSUMED_FRAME_RATE

# No playlist is among them, since one could lead to any other address.
_FORMATS = (
    "asf,avi,dhav,flv,gif,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,nut,obu,ogg,"
    "png_pipe,yuv4mpegpipe"
)
_SILENCE_SECONDS = 10.0
_LONGEST_STEP_SECONDS = 60


class StreamReader:
    """`source` is an address, or the bytes as they come."""

    def __init__(self, source: str | io.BufferedIOBase) -> None:
        try:
            self._container = _open_address(source) if isinstance(source, str) else _open_bytes(source)
        except (av.InvalidDataError, av.ArgumentError, av.EOFError):
            raise Unreadable(
                "is not a video, or is a playlist, such as HLS, which has to be piped from ffmpeg"
            ) from None
        except av.ExitError:
            raise Unreadable(f"gave no answer in {_SILENCE_SECONDS:.0f} seconds") from None
        self._stream = main_video_stream(self._container)
        choose_threads(self._stream.codec_context)
        is_rtsp = self._container.format.name == "rtsp"
        # A server that knows the length has a recording, which ends, and which waits for a slow reader.
        self.is_recording = (
            isinstance(source, str) and ((self._container.duration if is_rtsp else self._container.size) or 0) > 0
        )
        # A camera's JPEGs carry no times.
        self._goes_by_arrival = (
            self._container.format.name in ("mpjpeg", "mjpeg", "jpeg_pipe")
            and isinstance(source, str)
            and not self.is_recording
        )
        self._frame_seconds = 1 / float(self._stream.guessed_rate or ASSUMED_FRAME_RATE)

    def frames(self, per_second: float, largest_side: int) -> Iterator[tuple[float, np.ndarray | None]]:
        """At most so many a second, each with its time from the first. One that is dropped is None."""
        display, pace = Display(self._stream, largest_side), Pace()
        clock, last_slot = _Clock(self._frame_seconds), -1
        for packet in self._packets(pace):
            with suppress(av.InvalidDataError):  # a lost packet spoils the picture only until the next key frame
                for frame in () if pace.skips_packets else self._stream.decode(packet):
                    seconds = clock.at(time.monotonic() if self._goes_by_arrival else frame.time)
                    if (slot := int(seconds * per_second + 0.01)) > last_slot:
                        last_slot = slot
                        yield seconds, None if pace.drops_frames else np.asarray(display.upright(frame))

    def _packets(self, pace: Pace) -> Iterator[av.Packet]:
        clock, played = _Clock(self._frame_seconds), 0.0
        arrived = asked = time.monotonic()
        for packet in self._container.demux(self._stream):
            worked, arrived = asked - arrived, time.monotonic()
            stamp = None if packet.dts is None or not packet.time_base else float(packet.dts * packet.time_base)
            before, played = played, clock.at(stamp)
            if not self.is_recording:
                pace.update(
                    read_seconds=arrived - asked,
                    worked_seconds=worked,
                    played_seconds=played - before,
                    is_key=packet.is_keyframe,
                )
            yield packet
            asked = time.monotonic()


class _Clock:
    """Turns stamps that may be missing, restart or leap into times that rise from 0."""

    def __init__(self, frame_seconds: float) -> None:
        self._frame_seconds = frame_seconds
        self._stamp: float | None = None
        self._seconds: float | None = None

    def at(self, stamp: float | None) -> float:
        gap = self._frame_seconds if stamp is None or self._stamp is None else stamp - self._stamp
        if -1 < gap <= 0:  # frames out of order
            return self._seconds or 0.0
        self._stamp = stamp
        step = gap if 0 < gap < _LONGEST_STEP_SECONDS else self._frame_seconds
        self._seconds = 0.0 if self._seconds is None else self._seconds + step
        return self._seconds


def _open_address(address: str) -> InputContainer:
    options = {"tls_verify": "1", "ca_file": os.environ.get("SSL_CERT_FILE") or certifi.where()}
    if address.startswith("rtsp"):
        options |= {"format_whitelist": "rtsp,mpegts", "rtsp_transport": "tcp", "allowed_media_types": "video"}
    else:
        options |= {"format_whitelist": _FORMATS, "max_redirects": "0"}
    return av.open(address, container_options=options, timeout=_SILENCE_SECONDS)


def _open_bytes(pipe: io.BufferedIOBase) -> InputContainer:
    as_they_come: Any = SimpleNamespace(read=pipe.read1)
    return av.open(as_they_come, "r", container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "none"})
