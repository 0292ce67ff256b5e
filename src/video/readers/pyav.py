"""The default reader: FFmpeg through PyAV, decoding only from the key frames that it needs."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from video.readers.base import Heartbeat, Unreadable, check_size
from video.readers.packets import KeyFrame, index_packets, open_video, stamp_of
from zsar_base.cores import usable_cores

# How far AVI timestamps, which FFmpeg has to guess, stray from the order in which frames come out.
_AVI_STRAY_FRAMES = 3
# How many key frames back a stream that refreshes gradually may have to be started.
_REFRESH_KEY_FRAMES = 3
# Below this, starting decoder threads costs more than they save.
_THREADED_PIXELS = 640 * 480


class PyAVReader:
    def __init__(self, path: Path, heartbeat: Heartbeat) -> None:
        self._path = path
        self._heartbeat = heartbeat
        self._index = index_packets(path, heartbeat)
        self._key_numbers = [key.number for key in self._index.key_frames]
        self._first_shown: dict[KeyFrame, int] = {}
        self._reformatter = VideoReformatter()
        self.timeline = self._index.timeline
        self._container, self._stream = self._open()
        self._at_start, self._is_on_its_side = True, False
        # The key frame being decoded from, the frames to come, and the last one with its number.
        self._position: (
            tuple[KeyFrame | None, Iterator[tuple[int, av.VideoFrame]], int, av.VideoFrame | None] | None
        ) = None

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        # Each frame is reached from its own key frame, so it is the same whichever others are asked for.
        for number in numbers:
            key = self._key_frame_before(number)
            if self._position is None or self._position[0] != key or self._position[2] > number:
                self._position = key, self._decode_from(key), -1, None
            (_, decoded, reached, frame), self._position = self._position, None
            while reached < number and (following := next(decoded, None)):
                reached, frame = following
            # Packets at the very end may hold no picture of their own; the last one stays on screen.
            if frame is None or reached < number - _AVI_STRAY_FRAMES:
                raise Unreadable(f"is damaged at {self.timeline.start_seconds[number]:.1f} s")
            self._position = key, decoded, reached, frame
            yield self._upright(frame)

    def positions(self) -> np.ndarray:
        """Each frame number's place among the pictures that decoding the whole file gives. They differ after an
        AVI packet that holds no picture."""
        numbers = np.arange(len(self.timeline))
        if self._container.format.name != "avi":
            return numbers
        self._position = None
        keys = [place for place, (_, frame) in enumerate(self._decode_from(None)) if frame.key_frame]
        if not keys or len(keys) != len(self._key_numbers):
            return numbers
        return numbers + np.subtract(keys, self._key_numbers)[np.searchsorted(self._key_numbers, numbers, "right") - 1]

    def _open(self) -> tuple[InputContainer, VideoStream]:
        container, stream = open_video(self._path)
        codec = stream.codec_context
        codec.thread_type = "AUTO"
        is_large = codec.width * codec.height > _THREADED_PIXELS
        codec.thread_count = min(usable_cores(), 8) if is_large else 1
        return container, stream

    def _key_frame_before(self, number: int) -> KeyFrame | None:
        """None stands for the start of the file.

        Streaming encoders refresh a picture over many frames, and nothing is shown from such a key frame until then.
        """
        nearest = bisect_right(self._key_numbers, number) - 1
        for position in range(nearest, 0, -1):
            if (key := self._index.key_frames[position]) not in self._first_shown:
                self._position = None
                reached, frame = next(decoded := self._decode_from(key), (len(self.timeline), None))
                self._first_shown[key], self._position = reached, (key, decoded, reached, frame)
            if self._first_shown[key] <= number or position == nearest - _REFRESH_KEY_FRAMES:
                return key
        return None

    def _packets_from(self, key: KeyFrame | None) -> Iterator[av.Packet]:
        at_start, self._at_start = self._at_start, False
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
        for packet in self._packets_from(key):
            self._heartbeat()
            for frame in self._stream.decode(packet):
                stamp = frame.best_effort_timestamp
                if stamps is None or stamp is None:
                    number += 1
                elif self._container.format.name == "avi":
                    number = max(number + 1, int(np.searchsorted(stamps, stamp)) - _AVI_STRAY_FRAMES)
                else:
                    number = int(np.searchsorted(stamps, stamp, side="right")) - 1
                yield number, frame

    def _upright(self, frame: av.VideoFrame) -> Image.Image:
        """As a player shows it: turned or mirrored by its display matrix, and with square pixels."""
        check_size(frame.width, frame.height)
        try:
            pixels = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        except OSError as error:
            raise Unreadable("has a colour space that FFmpeg cannot convert to RGB") from error
        self._is_on_its_side = False
        if matrix := frame.side_data.get(SideData.DISPLAYMATRIX):
            # A stored point (x, y) is shown at (a x + c y, b x + d y).
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            self._is_on_its_side = abs(a) < abs(b)
            across, down = (c, b) if self._is_on_its_side else (a, d)
            pixels = pixels.swapaxes(0, 1) if self._is_on_its_side else pixels
            pixels = pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
        return self.with_square_pixels(pixels)

    def with_square_pixels(self, upright: np.ndarray) -> Image.Image:
        """For a frame of this video, once one has been read."""
        picture, stretch = Image.fromarray(upright), self._stream.sample_aspect_ratio or 1
        width, height = picture.size
        size = (width, round(height * stretch)) if self._is_on_its_side else (round(width * stretch), height)
        check_size(*size)
        return picture if size == picture.size else picture.resize(size)
