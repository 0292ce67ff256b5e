"""The default reader: FFmpeg through PyAV, decoding only from the key frames that it needs."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from PIL import Image

from video.errors import Unreadable
from video.readers.base import Heartbeat
from video.readers.display import Display
from video.readers.packets import KeyFrame, index_packets, open_container, stamp_of
from zsar_base.cores import usable_cores

# How far AVI timestamps, which FFmpeg has to guess, stray from the order in which frames come out.
_AVI_STRAY_FRAMES = 3
# How many key frames back a stream that refreshes gradually may have to be started.
_REFRESH_KEY_FRAMES = 3
# Below both of these, starting decoder threads costs more than they save.
_THREADED_PIXELS, _THREADED_FRAMES = 640 * 480, 1000
# WebM keeps transparency beside the picture, and only libvpx reads it.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


def choose_threads(codec: VideoCodecContext, *, is_long: bool = False) -> None:
    codec.thread_type = "AUTO"
    is_large = codec.width * codec.height > _THREADED_PIXELS
    codec.thread_count = min(usable_cores(), 8) if is_large or is_long else 1


@dataclass
class _Cursor:
    """A place in one run of decoding, which began at `key`. `frame` is the latest picture, and `number` its number."""

    key: KeyFrame | None
    upcoming: Iterator[tuple[int, av.VideoFrame]]
    number: int = -1
    frame: av.VideoFrame | None = None

    def advance_to(self, number: int) -> None:
        while self.number < number and (following := next(self.upcoming, None)):
            self.number, self.frame = following


class PyAVReader:
    def __init__(self, path: Path, heartbeat: Heartbeat) -> None:
        self._path = path
        self._heartbeat = heartbeat
        self._index = index_packets(path, heartbeat)
        self._key_numbers = [key.number for key in self._index.key_frames]
        self._first_shown: dict[KeyFrame, int] = {}
        self.times = self._index.times
        self._container, self._stream = self._open()
        self._is_at_start = True
        self.display = Display(self._stream)
        self._cursor: _Cursor | None = None

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        # Each frame is reached from its own key frame, so it is the same whichever others are asked for.
        for number in numbers:
            key = self._key_frame_before(number)
            cursor = self._cursor
            if cursor is None or cursor.key != key or cursor.number > number:
                cursor = self._cursor_from(key)
            self._cursor = None  # after an error, decoding has to start afresh
            cursor.advance_to(number)
            # Packets at the very end may hold no picture of their own; the last one stays on screen.
            if cursor.frame is None or cursor.number < number - _AVI_STRAY_FRAMES:
                raise Unreadable(f"is damaged at {self.times.start_seconds[number]:.1f} s")
            self._cursor = cursor
            yield self.display.upright(cursor.frame)

    def positions(self) -> np.ndarray:
        """Each frame number's place among the pictures that decoding the whole file gives. They differ after an
        AVI packet that holds no picture."""
        numbers = np.arange(len(self.times))
        if self._container.format.name != "avi":
            return numbers
        keys = [place for place, (_, frame) in enumerate(self._cursor_from(None).upcoming) if frame.key_frame]
        if not keys or len(keys) != len(self._key_numbers):
            return numbers
        return numbers + np.subtract(keys, self._key_numbers)[np.searchsorted(self._key_numbers, numbers, "right") - 1]

    def _open(self) -> tuple[InputContainer, VideoStream]:
        container, stream = open_container(self._path)
        choose_threads(stream.codec_context, is_long=len(self.times) > _THREADED_FRAMES)
        return container, stream

    def _key_frame_before(self, number: int) -> KeyFrame | None:
        """None stands for the start of the file.

        Streaming encoders refresh a picture over many frames, and nothing is shown from such a key frame until then.
        """
        nearest = bisect_right(self._key_numbers, number) - 1
        for position in range(nearest, 0, -1):
            if (key := self._index.key_frames[position]) not in self._first_shown:
                cursor = self._cursor_from(key)
                cursor.advance_to(0)
                self._first_shown[key] = len(self.times) if cursor.frame is None else cursor.number
                self._cursor = cursor
            if self._first_shown[key] <= number or position == nearest - _REFRESH_KEY_FRAMES:
                return key
        return None

    def _cursor_from(self, key: KeyFrame | None) -> _Cursor:
        """The container has one read position, so a new cursor ends the last."""
        self._cursor = None
        return _Cursor(key, self._decode_from(key))

    def _packets_from(self, key: KeyFrame | None) -> Iterator[av.Packet]:
        at_start = self._is_at_start
        self._is_at_start = False
        if key:
            try:
                self._container.seek(key.decode_stamp, stream=self._stream)
                packets = self._container.demux(self._stream)
                for packet in packets:
                    if packet.is_keyframe and stamp_of(packet) == key.stamp:
                        return itertools.chain([packet], packets)
                    if packet.dts is not None and packet.dts > key.stamp:
                        break
            except av.FFmpegError:
                pass
        # Some containers cannot seek, or overshoot. Skipping packets from the start always works.
        if key or not at_start:
            self._container.close()
            self._container, self._stream = self._open()
        packets = self._container.demux(self._stream)
        if not (first := key or next(iter(self._index.key_frames), None)):
            return packets
        return itertools.dropwhile(lambda p: not (p.is_keyframe and stamp_of(p) == first.stamp), packets)

    def _decode_from(self, key: KeyFrame | None) -> Iterator[tuple[int, av.VideoFrame]]:
        """Frames with their numbers in display order."""
        stamps = self._index.stamps
        number = key.number - 1 if key else -1
        packets = self._packets_from(key)
        decoder: VideoCodecContext | VideoStream = self._stream
        has_alpha = "1" in (value for tag, value in self._stream.metadata.items() if tag.lower() == "alpha_mode")
        if has_alpha and (name := _ALPHA_DECODERS.get(self._stream.codec_context.name)):
            decoder = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
        for packet in packets:
            self._heartbeat()
            for frame in decoder.decode(packet):
                stamp = frame.best_effort_timestamp
                if stamps is None or stamp is None:
                    number += 1
                elif self._container.format.name == "avi":
                    number = max(number + 1, int(np.searchsorted(stamps, stamp)) - _AVI_STRAY_FRAMES)
                else:
                    number = int(np.searchsorted(stamps, stamp, side="right")) - 1
                yield number, frame
