"""Why one file cannot be read. The other files in a batch are unaffected."""

from zsar_base.errors import ZsarError


class Unreadable(Exception):
    """The cause alone. Whoever knows the file's name makes a `VideoError` of it."""


class VideoError(ZsarError):
    def __init__(self, video: str, cause: str) -> None:
        super().__init__(video, cause)
        self.video = video
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.video}: {self.cause}"
