"""Writing frames as a video that players and browsers can play."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from video.sampling import SAMPLE_RATE
from video.sources import Frame
from zsar_base.errors import UsageError
from zsar_base.files import PathLike, replacing, writable

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)
_MARK = "Written by zsar"
_LEAST_BITS = 2000  # x264 counts in thousands


class Quality(NamedTuple):
    """`loss` is x264's constant rate factor. Bits are for each second; `picture_bits` is a limit, or 0 for none."""

    loss: int
    picture_bits: int
    sound_bits: int


FAITHFUL = Quality(loss=18, picture_bits=0, sound_bits=192_000)


def check_video_output(path: PathLike) -> None:
    """Only a video that zsar wrote may be replaced."""
    if Path(path).suffix.lower() not in _CONTAINERS:
        raise UsageError(f"{path}: a video's name must end in {', '.join(_CONTAINERS)}")
    if writable(path).exists() and not _is_ours(path):
        raise UsageError(f"{path} exists, and would be overwritten")


def write_video(
    frames: Iterable[Frame],
    path: PathLike,
    frames_per_second: float,
    *,
    sound: Iterable[np.ndarray] = (),
    end_seconds: float | None = None,
    quality: Quality = FAITHFUL,
) -> None:
    """H.264 and AAC, with each frame at its own time and at the first one's size. `sound` is as `sound_of` gives it."""
    first_sound = list(islice(sound := iter(sound), 1))
    with replacing(path) as draft, av.open(f"file:{draft}", "w", _CONTAINERS[Path(path).suffix.lower()]) as container:
        container.metadata["comment"] = _MARK
        pictures = _picture_packets(container, iter(frames), frames_per_second, quality, end_seconds)
        sounds = _sound_packets(container, chain(first_sound, sound), quality) if first_sound else iter(())
        for packet in heapq.merge(pictures, sounds, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0)):
            container.mux(packet)


def _picture_packets(
    container: OutputContainer,
    frames: Iterator[Frame],
    frames_per_second: float,
    quality: Quality,
    end_seconds: float | None,
) -> Iterator[av.Packet]:
    first = next(frames)
    options = {"preset": "veryfast", "crf": str(quality.loss)}
    if quality.picture_bits:
        options |= dict.fromkeys(("maxrate", "bufsize"), str(max(quality.picture_bits, _LEAST_BITS)))
    rate = Fraction(frames_per_second).limit_denominator(1001)
    stream = container.add_stream("libx264", rate, options, time_base=_TICK)
    # The colour planes are half as large, so the sides must be even.
    stream.codec_context.height, stream.codec_context.width = (side + side % 2 for side in first.pixels.shape[:2])
    stream.codec_context.colorspace = 6  # BT.601, which the conversion from RGB uses
    stream.codec_context.max_b_frames = 0  # with them, uneven times would give the file a wrong length
    last_tick = -1
    for seconds, pixels in chain([first], frames):
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame.pts = last_tick = max(round(seconds / _TICK), last_tick + 1)
        frame.time_base = _TICK
        yield from stream.encode(frame)
    for packet in stream.encode():
        if end_seconds and packet.pts == last_tick:
            packet.duration = max(round(end_seconds / _TICK) - last_tick, 1)
        yield packet


def _sound_packets(container: OutputContainer, sound: Iterator[np.ndarray], quality: Quality) -> Iterator[av.Packet]:
    stream = container.add_stream("aac", SAMPLE_RATE, layout="stereo", bit_rate=quality.sound_bits)
    position = 0
    for samples in sound:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
        frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, position, Fraction(1, SAMPLE_RATE)
        position += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode()


def _is_ours(path: PathLike) -> bool:
    try:
        with av.open(f"file:{path}") as container:
            return _MARK in container.metadata.values()
    except av.FFmpegError:
        return False
