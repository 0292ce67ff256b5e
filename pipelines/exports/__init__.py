"""The moments of a timeline or a search, for other programs: subtitles, edit decision lists and clips."""

from pipelines.exports.clips import cut_clips
from pipelines.exports.edit_lists import to_edl
from pipelines.exports.moments import Moment, of_search, of_timeline
from pipelines.exports.subtitles import to_srt, to_vtt

__all__ = ["Moment", "cut_clips", "of_search", "of_timeline", "to_edl", "to_srt", "to_vtt"]
