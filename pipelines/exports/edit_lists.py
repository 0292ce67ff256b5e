"""CMX 3600 edit decision lists: the moments end to end, for a video editor."""

from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from pipelines.console import printable
from pipelines.exports.moments import Moment
from video.sampling import ASSUMED_FRAME_RATE
from video.sources import Source, Video

# Editors take no others.
_RATES = (24_000 / 1001, 24, 25, 30_000 / 1001, 30, 50, 60_000 / 1001, 60)


def to_edl(moments: Sequence[Moment]) -> str:
    """A list has one frame rate: the usual one that is nearest to the first video's. Its title says which."""
    probe = cache(_rate_and_channels)
    own_rate = probe(moments[0].source)[0] if moments else ASSUMED_FRAME_RATE
    rate = min(_RATES, key=lambda usual: abs(usual - own_rate))
    lines, position = [f"TITLE: zsar {rate:.5g} fps", "FCM: NON-DROP FRAME"], 0
    for number, (source, start_seconds, end_seconds, text) in enumerate(moments, 1):
        first = round(start_seconds * rate)
        length = max(round(end_seconds * rate) - first, 1)
        codes = (_timecode(frame, round(rate)) for frame in (first, first + length, position, position + length))
        position += length
        lines += [
            "",
            f"{number:03}  AX       {probe(source)[1]:5} C        {' '.join(codes)}",
            f"* FROM CLIP NAME: {printable(Path(source.name).name)}",
            f"* FROM FILE: {printable(str(Path(source.name).absolute()))}",
            f"* COMMENT: {printable(text)}",
        ]
    return "\n".join(lines) + "\n"


def _rate_and_channels(source: Source) -> tuple[float, str]:
    with Video(source, "pyav") as video, closing(video.sound(0, 1)) as sound:
        return video.times.frames_per_second, "AA/V" if list(sound) else "V"


def _timecode(frame: int, per_second: int) -> str:
    seconds, frames = divmod(frame, per_second)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"
