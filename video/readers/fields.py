"""H.264 may code a frame's two fields as two packets. Only the headers say so; section numbers are the standard's."""

import re
from typing import NamedTuple

_HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_SLICE_TYPES = (1, 5)
_SEQUENCE_PARAMETERS = 7
_HEADER_BYTES = 512


class _Bits:
    def __init__(self, unit: bytes) -> None:
        payload = unit[1:_HEADER_BYTES].replace(b"\0\0\3", b"\0\0")
        self._bits = "".join(f"{byte:08b}" for byte in payload)
        self._position = 0

    def fixed(self, count: int) -> int:
        self._position += count
        return int(self._bits[self._position - count : self._position], 2)

    def golomb(self) -> int:
        zeros = self._bits.index("1", self._position) - self._position
        return self.fixed(2 * zeros + 1) - 1


class _Sequence(NamedTuple):
    has_colour_planes: bool
    frame_number_bits: int


class FieldPairs:
    """Is shown each packet of a stream in turn, and says which are a frame's second field."""

    def __init__(self, extradata: bytes) -> None:
        # In MP4 and Matroska each unit follows its length. Elsewhere it follows a start code.
        self._length_bytes = (extradata[4] & 3) + 1 if extradata[:1] == b"\1" and len(extradata) > 8 else 0
        units = [extradata[8:]] if self._length_bytes else extradata.split(b"\0\0\1")
        parameters = next((unit for unit in units if unit and unit[0] & 31 == _SEQUENCE_PARAMETERS), b"")
        try:
            self._sequence = _interlaced_sequence(_Bits(parameters))
        except ValueError:  # cut short or absent, which the decoder will report if it matters
            self._sequence = None
        self._first_field: tuple[int, int] | None = None

    @property
    def are_possible(self) -> bool:
        return self._sequence is not None

    def is_second_field(self, packet: bytes) -> bool:
        try:
            field = self._field(packet)
        except (ValueError, IndexError):
            field = None
        is_second = field is not None and self._first_field == (field[0], 1 - field[1])
        self._first_field = None if is_second else field
        return is_second

    def _field(self, packet: bytes) -> tuple[int, int] | None:
        """The frame number, and 1 for a bottom field; None for a whole frame (7.3.3)."""
        assert self._sequence
        start = self._first_slice(packet)
        bits = _Bits(packet[start : start + 32])
        for _ in ("first macroblock", "slice type", "picture parameters"):
            bits.golomb()
        if self._sequence.has_colour_planes:
            bits.fixed(2)
        frame_number = bits.fixed(self._sequence.frame_number_bits)
        return (frame_number, bits.fixed(1)) if bits.fixed(1) else None

    def _first_slice(self, packet: bytes) -> int:
        if not self._length_bytes:
            starts = (match.end() for match in re.finditer(b"\0\0\1", packet))
            return next((start for start in starts if packet[start] & 31 in _SLICE_TYPES), len(packet))
        start = self._length_bytes
        while packet[start] & 31 not in _SLICE_TYPES:
            start += int.from_bytes(packet[start - self._length_bytes : start]) + self._length_bytes
        return start


def _interlaced_sequence(bits: _Bits) -> _Sequence | None:
    """None if the stream holds only whole frames (7.3.2.1.1)."""
    profile = bits.fixed(24) >> 16
    bits.golomb()  # its id
    has_colour_planes = False
    if profile in _HIGH_PROFILES:
        is_444 = bits.golomb() == 3
        has_colour_planes = is_444 and bool(bits.fixed(1))
        for _ in ("luma depth", "chroma depth"):
            bits.golomb()
        has_scaling_lists = bits.fixed(2) & 1
        for number in range((12 if is_444 else 8) if has_scaling_lists else 0):
            if bits.fixed(1):
                _skip_scaling_list(bits, 16 if number < 6 else 64)
    frame_number_bits = bits.golomb() + 4
    order_type = bits.golomb()
    if order_type == 0:
        bits.golomb()
    elif order_type == 1:
        bits.fixed(1)
        for _ in ("offset of pictures that are no reference", "offset between fields"):
            bits.golomb()
        for _ in range(bits.golomb()):
            bits.golomb()
    bits.golomb()  # the number of reference frames
    bits.fixed(1)
    for _ in ("width", "height"):
        bits.golomb()
    has_only_frames = bits.fixed(1)
    return None if has_only_frames else _Sequence(has_colour_planes, frame_number_bits)


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return
