"""Small videos of the kinds that users bring, written with PyAV's own encoders."""

from fractions import Fraction

import av
import numpy as np

from video.decoder import open_video
from video.framing import Framing

RED, BLUE = (255, 0, 0), (0, 0, 255)


def flat(colour, width=96, height=64):
    return np.full((height, width, 3), colour, np.uint8)


def ramp_frames(count=150):
    """Flat grey that rises evenly with time, so that a frame shows when it is."""
    return [flat(255 * number // count) for number in range(count)]


def write(path, frames, codec="libx264", *, ticks=None, pixels="yuv420p", options=None, muxer=None, prepare=None):
    """`ticks` are the frames' times in thirtieths of a second."""
    with av.open(f"file:{path}", "w", container_options=muxer) as container:
        stream = container.add_stream(codec, 30, options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        if prepare:
            prepare(stream)
        for tick, picture in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_audio(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    return path


def write_truncated(path, codec="libx264"):
    noise = list(np.random.default_rng(0).integers(0, 255, (90, 64, 96, 3), np.uint8))
    write(path, noise, codec, muxer={"movflags": "faststart"} if path.suffix == ".mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    return path


def read(path, segments, reader="pyav"):
    """Each segment's middle frame, at 32 x 32."""
    with open_video(str(path), reader) as video:
        return np.concatenate(list(video.read(video.times.middle_frames(segments), Framing(32, 32))))


def pictures_at(path, numbers):
    with av.open(path) as container:
        return [(n, frame.to_image()) for n, frame in enumerate(container.decode(video=0)) if n in numbers]


def write_with_sound(path, frames, codec="libx264", *, start_seconds=0, beep_seconds=0):
    """Silent but for a tenth of a second. Both clocks start at `start_seconds`."""
    samples = np.zeros((1, 44_100 * len(frames) // 30), np.float32)
    samples[0, round(44_100 * beep_seconds) :][:4410] = np.sin(np.arange(4410) / 5) / 2
    with av.open(f"file:{path}", "w") as container:
        pictures = container.add_stream(codec, 30)
        pictures.codec_context.height, pictures.codec_context.width = frames[0].shape[:2]
        sound = container.add_stream("mp2" if path.suffix == ".avi" else "aac", 44_100, layout="mono")
        packets = []
        for tick, picture in enumerate(frames, 30 * start_seconds):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            packets += pictures.encode(frame)
        whole = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        whole.sample_rate, whole.pts, whole.time_base = 44_100, 44_100 * start_seconds, Fraction(1, 44_100)
        packets += pictures.encode() + sound.encode(whole) + sound.encode()
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
