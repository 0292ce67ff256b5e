import os
import signal
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import media
from media import BLUE, RED
from video import decoder
from video.decoder import open_video
from video.errors import VideoError
from video.framing import Framing
from video.paths import find_videos
from video.sampling import FrameTimes

RAMPS = {
    "h264.mp4": {"options": {"bf": "3", "g": "40"}},
    "open_gop.mkv": {"options": {"x264-params": "open-gop=1:keyint=25:scenecut=0"}},
    "intra_refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=30:scenecut=0"}},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "30"}},
    "hevc_10bit.mov": {"codec": "libx265", "pixels": "yuv420p10le", "options": {"x265-params": "log-level=none"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "b_frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "h264.avi": {"options": {"g": "30"}},
    "late_start.ts": {"ticks": range(18000, 18150), "options": {"g": "30"}},
    "no_duration.webm": {"codec": "libvpx", "muxer": {"live": "1"}, "options": {"g": "30"}},
    "dvd.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "raw.h264": {},
    "camera.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "editor.mov": {"codec": "prores_ks", "pixels": "yuv422p10le"},
    "screen.flv": {"options": {"g": "30"}},
    "old.wmv": {"codec": "wmv2"},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}, "options": {"g": "30"}},
    "http: 100%d [a] 跳舞.MP4": {},
}


@pytest.fixture(scope="module", params=RAMPS)
def ramp(request, tmp_path_factory):
    return media.write(tmp_path_factory.mktemp("ramp") / request.param, media.ramp_frames(), **RAMPS[request.param])


def assert_is_ramp(frames):
    np.testing.assert_allclose(frames.mean(axis=(1, 2, 3)), [32, 96, 159, 223], atol=4)


def test_frames_are_found_by_playing_time(ramp):
    assert_is_ramp(media.read(ramp, 4))


def test_a_frame_is_the_same_whichever_others_are_read(ramp):
    with open_video(str(ramp)) as video:
        together = np.concatenate(list(video.read(range(len(video.times)), Framing(8, 8))))
        for number in (149, 3, 77, 76, 0):
            np.testing.assert_array_equal(next(iter(list(video.read([number], Framing(8, 8)))))[0], together[number])


@pytest.mark.parametrize("tuning", [{}, {"tune": "zerolatency"}])
def test_a_stream_that_refreshes_gradually_gives_every_frame(tmp_path, footage, tuning):
    frames = [np.asarray(picture) for _, picture in media.pictures_at(footage / "bikes.mp4", range(100))]
    options = {"preset": "veryfast", "x264-params": "intra-refresh=1:keyint=30:scenecut=0", **tuning}
    path = media.write(tmp_path / "a.mp4", frames, options=options)
    with open_video(str(path)) as video:
        for number, picture in media.pictures_at(path, range(0, 100, 7))[::-1]:
            ((frame,),) = video.read([number], Framing(*picture.size))
            np.testing.assert_array_equal(frame, picture)


def test_decord_is_right_or_names_the_reader_that_is(ramp):
    try:
        assert_is_ramp(media.read(ramp, 4, "decord"))
    except VideoError as error:
        assert "--reader pyav" in str(error)
        assert ramp.name not in ("h264.mp4", "b_frames.avi")


def test_a_tag_that_is_not_utf8_is_ignored(tmp_path):
    path = media.write(
        tmp_path / "a.avi",
        media.ramp_frames(),
        "mjpeg",
        pixels="yuvj420p",
        prepare=lambda s: s.container.metadata.update(title="cafX"),
    )
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\x8c"))
    assert_is_ramp(media.read(path, 4))


@pytest.mark.parametrize("second_start", [0, 100_000])
def test_joined_transport_streams_play_in_file_order(tmp_path, second_start):
    frames, starts = media.ramp_frames(), (0, second_start)
    parts = [
        media.write(tmp_path / f"{n}.ts", frames[75 * n : 75 * n + 75], ticks=range(at, at + 75))
        for n, at in enumerate(starts)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_is_ramp(media.read(tmp_path / "joined.ts", 4))


def test_segments_are_equal_in_time(tmp_path):
    frames, ticks = [media.flat(RED)] * 60 + [media.flat(BLUE)] * 40, [*range(60), *range(60, 300, 6)]
    assert (media.read(media.write(tmp_path / "a.mp4", frames, ticks=ticks), 16)[:, 0, 0, 0] > 200).sum() == 3


@pytest.mark.parametrize("reader", ["pyav", "decord"])
@pytest.mark.parametrize(("degrees", "corner"), [(0, (0, 0)), (90, (-1, 0)), (180, (-1, -1)), (270, (0, -1))])
def test_rotation_is_applied_as_a_player_would(tmp_path, degrees, corner, reader):
    (frame := media.flat(0))[:24, :24] = RED
    path = media.write(tmp_path / "a.mp4", [frame] * 3, prepare=lambda stream: stream.set_display_rotation(degrees))
    reds = media.read(path, 1, reader)[0, :, :, 0]
    assert [place for place in ((0, 0), (-1, 0), (-1, -1), (0, -1)) if reds[place] > 200] == [corner]


def test_a_mirrored_video_and_a_turned_photograph_are_upright(tmp_path):
    (frame := media.flat(0))[:24, :24] = RED
    path = media.write(
        tmp_path / "a.mp4", [frame] * 3, prepare=lambda stream: stream.set_display_rotation(0, hflip=True)
    )
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(frame).save(tmp_path / "a.jpg", exif=exif)
    assert media.read(path, 1)[0, 0, -1, 0] > 200
    assert media.read(tmp_path / "a.jpg", 1)[0, 0, -1, 0] > 200


def test_wide_pixels_are_made_square(tmp_path):
    (frame := media.flat(BLUE, 64, 64))[:, 16:48] = RED

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    with open_video(str(media.write(tmp_path / "a.mp4", [frame], prepare=widen))) as video:
        (centre,) = video.read([0], Framing(16, 16, 16))
    assert centre[0][..., 0].mean() > 230


@pytest.mark.parametrize("count", [1, 2, 7])
def test_short_clips_fill_every_segment(tmp_path, count):
    greys = media.read(media.write(tmp_path / "a.mp4", media.ramp_frames(count)), 16)[:, 0, 0, 0]
    assert (len(greys), len(set(greys))) == (16, count)


def test_odd_sizes_animations_and_deep_images_are_read(tmp_path):
    odd = media.write(tmp_path / "odd.mkv", [media.flat(128, 97, 65)] * 3, pixels="yuv444p")
    Image.fromarray(np.full((9, 9), 128 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert abs(media.read(odd, 1).mean() - 128) < 2 and media.read(tmp_path / "deep.png", 1).mean() == 128
    pillow_heif.from_pillow(Image.fromarray(media.flat(128))).save(tmp_path / "phone.heic")
    assert abs(media.read(tmp_path / "phone.heic", 1).mean() - 128) < 2
    first, *rest = map(Image.fromarray, media.ramp_frames(64))
    for name in ("a.gif", "a.png", "a.webp"):
        first.save(tmp_path / name, save_all=True, append_images=rest, duration=40, lossless=True)
        assert_is_ramp(media.read(tmp_path / name, 4))


BAD = {
    "cut.mp4": (media.write_truncated, "truncated"),
    "cut.mkv": (media.write_truncated, "truncated"),
    "cut.avi": (lambda path: media.write_truncated(path, "mpeg4"), "truncated"),
    "cut.wmv": (lambda path: media.write_truncated(path, "wmv2"), "truncated"),
    "sound.mp4": (media.write_audio, "no video stream"),
    "empty.mp4": (lambda path: path.touch(), "empty"),
    "text.mp4": (lambda path: path.write_text("not a video"), "not a video"),
    "notes.txt": (lambda path: path.write_text("some notes\n" * 500), "not a video"),
    "absent.mp4": (lambda path: None, "no such file"),
    "pipe.mp4": (os.mkfifo, "regular file"),
    "sliver.png": (lambda path: Image.new("L", (5000, 2)).save(path), "times as long"),
}


@pytest.mark.parametrize("reader", ["pyav", "decord"])
@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, reader):
    make, cause = BAD[name]
    make(tmp_path / name)
    with pytest.raises(VideoError, match=f"{name}: .*{cause}"):
        media.read(tmp_path / name, 16, reader)


@pytest.mark.parametrize(("stop", "cause"), [(signal.SIGSTOP, "stuck"), (signal.SIGSEGV, "crashed")])
def test_a_stuck_or_crashed_decoder_costs_one_file(tmp_path, monkeypatch, stop, cause):
    path = media.write(tmp_path / "a.mp4", media.ramp_frames())
    with pytest.raises(VideoError, match=cause), open_video(str(path)) as video, monkeypatch.context() as patch:
        patch.setattr(decoder, "STUCK_SECONDS", 0.5)
        video._process.child.send_signal(stop)
        list(video.read([0], Framing(8, 8)))
    assert_is_ramp(media.read(path, 4))


def test_folders_are_searched_and_clutter_is_ignored(tmp_path):
    for name in (
        "a/b/one.MP4",
        "a/._one.mp4",
        "a/.DS_Store",
        "a/Thumbs.db",
        "a/one.srt",
        "a/__MACOSX/x.mp4",
        "far/two.jpg",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/knot").symlink_to("knot")
    (tmp_path / "a/link").symlink_to(tmp_path / "far")
    (tmp_path / "a/b/loop").symlink_to(tmp_path / "a")
    assert find_videos([f"{tmp_path}/./a"]) == [f"{tmp_path}/./a/b/one.MP4", f"{tmp_path}/./a/link/two.jpg"]


def test_a_folder_of_frames_plays_in_numeric_order(tmp_path):
    for number, frame in enumerate(media.ramp_frames(120)):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    (video,) = find_videos([tmp_path], frame_folders=True)
    assert_is_ramp(media.read(video, 4))


@given(st.lists(st.integers(1, 500), min_size=1, max_size=80), st.integers(1, 40))
def test_segments_cover_the_playing_time(durations, segments):
    ends = np.cumsum(durations)
    times = FrameTimes((ends - durations) / 100, ends[-1] / 100)
    for number, (middle, frames) in enumerate(
        zip(times.middle_frames(segments), times.segment_frames(segments), strict=True)
    ):
        assert (
            ends[middle] - durations[middle] <= Fraction(int(ends[-1]) * (2 * number + 1), 2 * segments) < ends[middle]
        )
        starting = [f for f in range(len(ends)) if (ends[f] - durations[f]) * segments // ends[-1] == number]
        assert list(frames) == (starting or [middle])


@pytest.mark.slow
def test_both_readers_give_the_same_frames_of_every_sample_clip(shared):
    for path in find_videos([shared("ucf101_clips"), shared("jhmdb")]):
        with av.open(path) as container:
            plain = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
            is_square = container.streams.video[0].sample_aspect_ratio in (None, 1)
        whole = Framing(*plain[0].shape[1::-1])
        frames = {}
        for reader in ("pyav", "decord"):
            with open_video(path, reader) as video:
                frames[reader] = np.concatenate(list(video.read(range(len(video.times)), whole)))
        # Two clips have a packet that holds no picture, for which a neighbour stands in.
        assert not is_square or len(frames["pyav"]) == len(plain) + 1 or np.array_equal(frames["pyav"], plain), path
        # The two builds of FFmpeg round a few pixels differently.
        assert (np.maximum(*frames.values()) - np.minimum(*frames.values())).max() <= 4, path


def test_a_read_that_was_left_unfinished_does_not_leak_into_the_next(tmp_path):
    with open_video(str(media.write(tmp_path / "a.mp4", media.ramp_frames()))) as video:
        next(video.read(range(20), Framing(8, 8)))
        ((last,),) = video.read([149], Framing(8, 8))
    assert last.min() > 240
