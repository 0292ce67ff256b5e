"""H.264 with a packet for each field. No encoder to hand writes it, so its bits are spelt out."""

import re

FRAMES, KEY_FRAME_EVERY = 40, 10


def golomb(*values):
    return "".join(f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1) for value in values)


def unit(kind, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    payload = int(bits, 2).to_bytes(len(bits) // 8)
    return b"\0\0\0\1" + bytes([0x60 | kind]) + re.sub(rb"\x00\x00(?=[\x00-\x03])", b"\0\0\3", payload)


def luma(frame):
    return 30 + 4 * frame


def picture(frame, field):
    """Flat grey, as uncompressed macroblocks. `field` is 0 for the top, 1 for the bottom, and None for both."""
    since_key = frame % KEY_FRAME_EVERY
    is_key = not since_key and not field
    bits = golomb(0, 7, 0) + f"{since_key:04b}" + ("0" if field is None else f"1{field}")
    bits += (golomb(frame) if is_key else "") + f"{2 * since_key + (field or 0):06b}" + ("00" if is_key else "0") + "1"
    for _ in range(4 if field is None else 2):
        bits += golomb(25)
        bits += "0" * (-len(bits) % 8) + f"{luma(frame):08b}" * 256 + f"{128:08b}" * 128
    return unit(5 if is_key else 1, bits)


def write(path):
    """32 x 32, at 25 frames a second, in High profile. As camcorders may, it codes some frames whole."""
    timing = "0000" + f"1{1:032b}{50:032b}1" + "0000"
    one_scaling_list = "1" + "1" + golomb(16) + "0" * 7
    sequence = f"{100:08b}{0:08b}{30:08b}" + golomb(0, 1, 0, 0) + "0" + one_scaling_list + golomb(0, 0, 2, 2)
    sequence += "0" + golomb(1, 0) + "0010" + "1" + timing
    headers = unit(7, sequence) + unit(8, golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + "111" + "000")
    with path.open("wb") as file:
        for frame in range(FRAMES):
            file.write(b"" if frame % KEY_FRAME_EVERY else headers)
            file.writelines(picture(frame, field) for field in ((None,) if frame % 7 == 3 else (0, 1)))
    return path
