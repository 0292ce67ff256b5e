"""A video's frame times and key frames, from its packets. Headers misstate both, so none is trusted."""

import math
import uuid
from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from video.errors import Unreadable
from video.readers.base import Heartbeat, check_size
from video.readers.fields import FieldPairs
from video.sampling import ASSUMED_FRAME_RATE, FrameTimes

# FFmpeg would draw text files as video, and follow playlists to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat"}
# In joined broadcast and camcorder streams the clock restarts or leaps, and players go by the frames alone.
_LONGEST_GAP_SECONDS = 10
_ASF_FILE_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le


@dataclass(frozen=True)
class KeyFrame:
    number: int  # in display order
    stamp: int  # when it is shown, which identifies its packet
    decode_stamp: int


@dataclass(frozen=True)
class PacketIndex:
    times: FrameTimes
    stamps: np.ndarray | None  # each frame's timestamp; None in a raw stream, and where the clock jumps
    key_frames: list[KeyFrame]


def open_container(path: Path) -> tuple[InputContainer, VideoStream]:
    # Named as a file, with no other protocol, so that neither name nor contents can reach the network.
    options = {"protocol_whitelist": "file", "pattern_type": "none"}
    container = av.open(f"file:{path.resolve()}", container_options=options)
    if container.format.name in _NOT_VIDEO:
        raise Unreadable("is text or a playlist, not a video")
    return container, main_video_stream(container)


def main_video_stream(container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise Unreadable("has no video stream")
    if not (stream := max(streams, key=lambda s: bool(s.disposition & Disposition.default))).codec_context:
        raise Unreadable("uses a video codec that FFmpeg cannot decode")
    check_size(stream.codec_context.width, stream.codec_context.height)
    return stream


def stamp_of(packet: av.Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


def index_packets(path: Path, heartbeat: Heartbeat) -> PacketIndex:
    container, stream = open_container(path)
    with container:
        tick = float(stream.time_base or 1)
        frame_seconds = 1 / float(stream.guessed_rate or stream.average_rate or ASSUMED_FRAME_RATE)
        shown, keys = array("q"), []
        unstamped = second_fields = 0
        end_seconds = last_seconds = 0.0
        last_is_cut = has_jumped = False
        may_jump = container.format.name in ("mpegts", "mpeg")
        last_decoded = None
        codec = stream.codec_context
        codec_rate = stream.codec_rate
        fields = FieldPairs(bytes(codec.extradata or b"") if codec.name == "h264" else b"")
        for packet in container.demux():
            heartbeat()
            stamp = stamp_of(packet)
            if stamp is not None and packet.time_base:
                end_seconds = max(end_seconds, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index != stream.index or not packet.size:
                continue
            last_is_cut = packet.is_corrupt
            if may_jump and packet.dts is not None:
                has_jumped |= (
                    last_decoded is not None and not -1 < (packet.dts - last_decoded) * tick < _LONGEST_GAP_SECONDS
                )
                last_decoded = packet.dts
            if fields.are_possible and fields.is_second_field(bytes(packet)):
                second_fields += 1
                last_seconds += (packet.duration or 0) * tick
                continue
            if stamp is None:
                unstamped += 1
                continue
            if packet.is_keyframe:
                keys.append((stamp, stamp if packet.dts is None else packet.dts))
            if not packet.is_discard:
                shown.append(stamp)
                last_seconds = (packet.duration or 0) * tick
        if last_is_cut or _ends_early(path, container, stream, end_seconds):
            raise Unreadable("is truncated: it ends before its header says it does")

    if has_jumped or unstamped > len(shown):
        if second_fields and codec_rate:  # the other rates may count fields
            frame_seconds = 1 / float(codec_rate)
        return PacketIndex(FrameTimes.even(unstamped + len(shown), frame_seconds), None, [])
    stamps = np.sort(shown)
    # A recording that starts between key frames cannot show what precedes the first.
    stamps = stamps[stamps >= min(keys)[0]] if keys else stamps
    if not len(stamps):
        raise Unreadable("has no frames")
    starts = (stamps - stamps[0]) * tick
    key_frames = [KeyFrame(int(np.searchsorted(stamps, stamp)), stamp, dts) for stamp, dts in sorted(keys)]
    times = FrameTimes(starts, starts[-1] + (last_seconds or frame_seconds), float(stamps[0] * tick))
    return PacketIndex(times, stamps, key_frames)


def _ends_early(path: Path, container: InputContainer, stream: VideoStream, end_seconds: float) -> bool:
    kind = container.format.name.split(",")[0]
    if kind == "mov":
        entries = stream.index_entries
        return bool(len(entries)) and entries[-1].pos + entries[-1].size > (container.size or math.inf)
    if kind == "gif":
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 64, 0))
            return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")  # the trailer
    if kind == "asf":
        with path.open("rb") as file:
            properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)[2]
        is_broadcast = int.from_bytes(properties[72:73]) & 1
        return not is_broadcast and int.from_bytes(properties[24:32], "little") > path.stat().st_size
    if kind == "avi":
        declared_seconds = float(stream.frames * (stream.time_base or 0))
    elif kind in ("matroska", "flv"):
        declared_seconds = (container.duration or 0) / av.time_base
    else:
        return False
    # Whole files overstate their length by a few frames.
    return declared_seconds - end_seconds > max(0.5, 0.02 * declared_seconds)
