"""SubRip and WebVTT. Each cue has its moment's times in its own video."""

import html
import re
from collections.abc import Iterator, Sequence

from pipelines.console import printable
from pipelines.exports.moments import Moment

# SubRip has no escapes, so an invisible joiner breaks up what players take for a tag, a style or a time.
_SRT_MARKUP, _JOINER = re.compile(r"[<{\\&]|--(?=>)"), "\u2060"


def to_srt(moments: Sequence[Moment]) -> str:
    return "".join(
        f"{number}\n{times.replace('.', ',')}\n{_SRT_MARKUP.sub(lambda found: found[0] + _JOINER, text)}\n\n"
        for number, (times, text) in enumerate(_cues(moments), 1)
    )


def to_vtt(moments: Sequence[Moment]) -> str:
    return "WEBVTT\n\n" + "".join(f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in _cues(moments))


def _cues(moments: Sequence[Moment]) -> Iterator[tuple[str, str]]:
    """In the order of time. If they are of several videos, each names its own."""
    has_several = len({moment.source for moment in moments}) > 1
    for source, start, end, text in sorted(moments, key=lambda moment: moment.start_seconds):
        yield f"{_stamp(start)} --> {_stamp(end)}", printable(f"{text} ({source.name})" if has_several else text)


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
