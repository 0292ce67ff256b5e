"""From a decoded frame to the picture that a player shows."""

import math

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import Colorspace, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from video.errors import Unreadable
from video.readers.base import check_size, on_white

_HD_WIDTH = 1280
_SD_HEIGHT = 576
_UNSPECIFIED = 2  # FFmpeg's number for a colour space that is not stated


class Display:
    """For one video. Frames whose shorter side is over `largest_side` are scaled down to it."""

    def __init__(self, stream: VideoStream, largest_side: float = math.inf) -> None:
        self._stretch = stream.sample_aspect_ratio or 1
        self._largest_side = largest_side
        self._reformatter = VideoReformatter()
        self._is_on_its_side = False
        self.assumes_bt709 = False

    def upright(self, frame: av.VideoFrame) -> Image.Image:
        """As a player shows it: turned or mirrored by its display matrix, and with square pixels."""
        check_size(frame.width, frame.height)
        try:
            pixels = self._as_rgb(frame)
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

    def _as_rgb(self, frame: av.VideoFrame) -> np.ndarray:
        has_alpha = frame.format.has_palette or any(component.is_alpha for component in frame.format.components)
        # Players take high definition to be BT.709 unless it says otherwise. FFmpeg alone would take it for BT.601.
        is_hd = frame.width >= _HD_WIDTH or frame.height > _SD_HEIGHT
        self.assumes_bt709 = is_hd and frame.colorspace == _UNSPECIFIED and frame.format.name.startswith(("yuv", "nv"))
        colours = Colorspace.ITU709 if self.assumes_bt709 else None
        scale = min(self._largest_side / min(frame.width, frame.height), 1)
        width, height = round(scale * frame.width), round(scale * frame.height)
        converted = self._reformatter.reformat(
            frame, width, height, format="rgba" if has_alpha else "rgb24", src_colorspace=colours, threads=1
        )
        return np.asarray(on_white(Image.fromarray(converted.to_ndarray()))) if has_alpha else converted.to_ndarray()

    def with_square_pixels(self, upright: np.ndarray) -> Image.Image:
        """For a frame of this video, once one has been read."""
        picture, stretch = Image.fromarray(upright), self._stretch
        width, height = picture.size
        size = (width, round(height * stretch)) if self._is_on_its_side else (round(width * stretch), height)
        check_size(*size)
        return picture if size == picture.size else picture.resize(size)
