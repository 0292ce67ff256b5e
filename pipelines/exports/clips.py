"""Each moment as a video file of its own."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from pipelines.exports.moments import Moment
from video.cutting import cut
from video.sources import Video
from video.writing import check_video_output
from zsar_base import progress
from zsar_base.files import PathLike, claim_folder

_MOST_LETTERS = 24  # of up to four bytes each, where a file's name may have 255


def cut_clips(moments: Sequence[Moment], folder: PathLike) -> list[Path]:
    """MP4 files with their sound, numbered in order. The folder must be new, empty, or one that this made."""
    paths = [claim_folder(folder, "clips") / _file_name(number, each) for number, each in enumerate(moments, 1)]
    for path in paths:
        check_video_output(path)
    with progress.step("Cutting", len(moments)) as advance:
        for source, pairs in groupby(zip(moments, paths, strict=True), lambda pair: pair[0].source):
            with Video(source, "pyav") as video:
                for moment, path in pairs:
                    cut(video, moment.start_seconds, moment.end_seconds, path)
                    advance(1)
    return paths


def _file_name(number: int, moment: Moment) -> str:
    words = (
        re.sub(r"\W+", "-", text)[:_MOST_LETTERS].strip("-") for text in (Path(moment.source.name).stem, moment.text)
    )
    return "_".join([f"{number:03}", *words, f"{moment.start_seconds:.0f}s.mp4"])
