"""What every reader offers, and what it may refuse."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from PIL import Image

from video.errors import Unreadable
from video.sampling import FrameTimes

# 16K video and 200-megapixel photographs fit.
MAX_PIXELS = 2**28
MAX_ASPECT = 100

# Called often during slow work, so that the watcher can tell slow from stuck.
Heartbeat = Callable[[], None]


class Reader(Protocol):
    times: FrameTimes

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        """One upright RGB picture for each frame number. Numbers must not fall."""
        ...


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Unreadable(f"frames of {width}x{height} exceed the limit of {MAX_PIXELS:,} pixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise Unreadable(f"frames of {width}x{height} are more than {MAX_ASPECT} times as long as wide")


def on_white(picture: Image.Image) -> Image.Image:
    """A transparent picture as RGB."""
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")
