import shutil

import av
import numpy as np
import opentimelineio
import pytest

import media
import zsar
from pipelines import exports
from video.sources import Source

AWKWARD = "<b>a</b> --> {\\an8} b &amp; \\N c"


def cues(path):
    """As FFmpeg reads them."""
    with av.open(path) as container:
        return [
            (float(packet.pts * packet.time_base), float(packet.duration * packet.time_base), each.dialogue.decode())
            for packet in container.demux()
            if packet.size
            for each in packet.decode()
        ]


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_subtitles_have_the_spans_and_text_stays_text(cli, joined, tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    path.write_text(cli("timeline", joined, "--labels", "a cartoon rabbit", "--format", kind).out, "utf-8")
    assert cues(path) == [(4, 2, "a cartoon rabbit")]
    moments = [exports.Moment(Source(name), 3599.9996, 3601.25, AWKWARD) for name in ("a\n\n1.mp4", "b.mp4")]
    path.write_text(getattr(exports, f"to_{kind}")(moments), "utf-8")
    assert [cue[:2] for cue in cues(path)] == [(3600, 1.25)] * 2
    assert "<b>a</b> --> " in cues(path)[1][2].replace("\u2060", "") and "&amp;" in cues(path)[1][2].replace(
        "\u2060", ""
    )


def test_an_edit_list_has_each_hit_with_its_file_and_sound(cli, joined, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    path = shutil.copy(joined, folder / "a b.webm")
    listed = cli("search", folder, "talking in a car", "--top", 2, "--format", "edl").out
    (track,) = opentimelineio.adapters.read_from_string(listed, "cmx_3600", rate=30).tracks
    ranges = sorted((clip.source_range.start_time.to_seconds(), clip.duration().to_seconds()) for clip in track)
    assert ranges == [(0, 2), (8, 2)] and "30 fps" in listed
    assert {(clip.name, clip.media_reference.target_url) for clip in track} == {("a b.webm", str(path))}

    heard = Source(media.write_with_sound(tmp_path / "heard.mp4", media.ramp_frames(60)))
    listed = exports.to_edl([exports.Moment(heard, 0.5, 1.5, "a\n002  AX")])
    tracks = opentimelineio.adapters.read_from_string(listed, "cmx_3600", rate=30).tracks
    assert [(track.kind, len(track)) for track in tracks] == [("Video", 1), ("Audio", 1), ("Audio", 1)]


@pytest.mark.parametrize(
    ("name", "codec", "start_seconds"), [("a.mp4", "libx264", 0), ("a.ts", "libx264", 100), ("a.avi", "mpeg4", 0)]
)
def test_a_clip_starts_on_its_frame_and_keeps_its_sound_in_step(tmp_path, name, codec, start_seconds):
    frames = [media.flat(media.RED if number < 105 else media.BLUE) for number in range(180)]
    frames[104] = media.flat((0, 255, 0))
    video = media.write_with_sound(tmp_path / name, frames, codec, start_seconds=start_seconds, beep_seconds=4)
    (clip,) = exports.cut_clips([exports.Moment(Source(video), 3.467, 5, "../a: b")], tmp_path / "clips")
    assert clip == tmp_path / "clips" / "001_a_a-b_3s.mp4"
    assert [frame.pixels[0, 0].argmax() for frame in zsar.frames(clip)] == [1] + [2] * 45
    with av.open(clip) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        assert container.duration / av.time_base == pytest.approx(1.533, abs=0.04)
    assert np.argmax(np.abs(samples) > 0.1) / 48_000 == pytest.approx(0.533, abs=1 / 30)


def test_clips_go_into_no_folder_of_the_users(cli, joined, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    video = shutil.copy(joined, folder)
    assert "later searches" in cli("search", folder, "a rabbit", "--cut", folder / "clips", status=2).err
    assert "not empty" in cli("timeline", video, "--labels", "a cartoon rabbit", "--cut", folder, status=1).err
    cli("timeline", video, "--labels", "a cartoon rabbit, talking in a car", "--cut", tmp_path / "clips")
    assert [len(list(zsar.frames(clip))) for clip in tmp_path.glob("clips/*.mp4")] == [60] * 3
