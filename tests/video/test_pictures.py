"""Pictures and video whose pixels are easy to misread."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import field_coded
import media
import zsar
from video.paths import find_videos


def pixels(path, **options):
    return np.stack([frame.pixels for frame in zsar.frames(path, **options)]).astype(int)


def remuxed(raw, path):
    with av.open(raw) as source, av.open(path, "w") as target:
        stream, tick = target.add_stream_from_template(source.streams.video[0]), 0
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            fields = round(packet.duration * packet.time_base * 50)
            packet.stream, packet.time_base = stream, Fraction(1, 50)
            packet.pts, packet.dts, packet.duration = tick, tick, fields
            target.mux(packet)
            tick += fields
    return path


@pytest.mark.parametrize("name", ["raw.h264", "a.mp4", "a.ts", "a.mkv", "joined.ts"])
@pytest.mark.parametrize("reader", ["pyav", "decord"])
def test_two_fields_are_one_frame(tmp_path, name, reader):
    path = field_coded.write(tmp_path / "raw.h264")
    path, copies = path if name == path.name else remuxed(path, tmp_path / name), 1 + (name == "joined.ts")
    path.write_bytes(path.read_bytes() * copies)
    try:
        seconds, pictures = zip(*zsar.frames(path, reader=reader), strict=True)
    except zsar.ZsarError as error:
        assert reader == "decord" and "--reader pyav" in str(error)
        return
    greys = [(field_coded.luma(frame) - 16) * 255 / 219 for frame in range(field_coded.FRAMES)] * copies
    np.testing.assert_allclose([picture.mean() for picture in pictures], greys, atol=1.6)
    np.testing.assert_allclose(seconds, np.arange(len(greys)) / 25, atol=1e-3)


@pytest.mark.parametrize("reader", ["pyav", "decord"])
@pytest.mark.parametrize(("size", "luma_weights"), [((1280, 720), (0.2126, 0.0722)), ((640, 480), (0.299, 0.114))])
def test_untagged_video_has_the_colours_usual_at_its_size(tmp_path, size, luma_weights, reader):
    (red, green, blue), (kr, kb) = np.array(colour := (70, 170, 90)) / 255, luma_weights
    y = kr * red + (1 - kr - kb) * green + kb * blue
    values = 16 + 219 * y, 128 + 112 * (blue - y) / (1 - kb), 128 + 112 * (red - y) / (1 - kr)
    planes = np.concatenate(
        [np.full(size[0] * size[1] // part, round(v), np.uint8) for v, part in zip(values, (1, 4, 4), strict=True)]
    )
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "1", "preset": "ultrafast"}, width=size[0], height=size[1])
        container.mux(
            stream.encode(av.VideoFrame.from_ndarray(planes.reshape(-1, size[0]), "yuv420p")) + stream.encode()
        )
    np.testing.assert_allclose(pixels(path, size=8, reader=reader)[0, 4, 4], colour, atol=3)


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.mov", "png", "rgba"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.gif", "", ""),
    ],
)
def test_transparent_video_is_on_white_as_a_picture_is(tmp_path, name, codec, form):
    (frame := np.zeros((64, 64, 4), np.uint8))[:32] = (255, 0, 0, 255)
    if not codec:
        Image.fromarray(frame).save(tmp_path / name)
    else:
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(codec, 30, width=64, height=64, pix_fmt=form)
            for _ in range(3):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgba")))
            container.mux(stream.encode())
    np.testing.assert_allclose(pixels(tmp_path / name)[-1, [8, 56], 32], [media.RED, (255, 255, 255)], atol=25)


@pytest.mark.parametrize(
    ("name", "kind", "white"),
    [
        ("a.png", np.uint16, 65535),
        ("a.png", np.uint16, 4095),
        ("a.tif", np.uint16, 1023),
        ("a.tif", np.int32, 65535),
        ("a.tif", np.float32, 1),
        ("a.tif", np.float32, 255),
        ("a.tif", np.float32, 12.5),
    ],
)
def test_deep_and_float_stills_keep_their_greys(tmp_path, name, kind, white):
    greys = np.tile(np.arange(256), (8, 1))
    Image.fromarray((greys / 255 * white).astype(kind)).save(tmp_path / name)
    np.testing.assert_allclose(pixels(tmp_path / name)[0, :, :, 1], greys, atol=1)


def test_twelve_bit_colour_in_a_sixteen_bit_file_is_not_black(tmp_path):
    frame = av.VideoFrame.from_ndarray(np.full((8, 8, 3), (4095, 2048, 0), np.uint16), "rgb48le")
    with av.open(path := tmp_path / "a.png", "w") as container:
        stream = container.add_stream("png", width=8, height=8, pix_fmt="rgb48be")
        container.mux(stream.encode(frame) + stream.encode())
    np.testing.assert_allclose(pixels(path)[0, 0, 0], (255, 128, 0), atol=16)


def write_series(folder, pattern, grey, count=4):
    for number in range(count):
        Image.fromarray(media.flat(grey)).save(folder / pattern.format(number))


@pytest.mark.parametrize(
    "others", [("flow_x_{}.png", "flow_y_{}.png"), ("x_{}.png", "y_{}.png"), ("{}-Flow.png",), ("cover.png",)]
)
def test_optical_flow_and_a_cover_are_not_frames(tmp_path, others):
    write_series(tmp_path, "img_{}.png", 10)
    for pattern in others:
        write_series(tmp_path, pattern, 128)
    assert pixels(tmp_path, frame_rate=25)[:, 0, 0, 0].tolist() == [10] * 4


def test_two_series_of_frames_are_refused(tmp_path):
    write_series(tmp_path, "left_{}.png", 10)
    write_series(tmp_path, "depth_{}.png", 10)
    with pytest.raises(zsar.ZsarError, match=r"2 series.*depth_0.png and left_0.png"):
        pixels(tmp_path)


def test_media_with_other_suffixes_are_read_or_mentioned(tmp_path, caplog):
    video = media.write(tmp_path / "a.mp4", media.ramp_frames(2)).read_bytes()
    for name in ("b.insv", "c.360", "d.lrv", "e"):
        (tmp_path / name).write_bytes(video)
    for name in ("a.srt", "Thumbs.db", "README"):
        (tmp_path / name).write_text("some words")
    assert len(find_videos([tmp_path])) == 3
    assert "(.lrv, none)" in caplog.text or "(none, .lrv)" in caplog.text
