import io

import numpy as np
import pytest
from PIL import Image

import media
import zsar


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    return media.write(tmp_path_factory.mktemp("ramp") / "ramp.mp4", media.ramp_frames())


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("form", [str, lambda path: path.read_bytes(), lambda path: Pipe(path.read_bytes())])
def test_frames_come_with_their_times_at_the_chosen_rate_and_size(ramp, form):
    seconds, pictures = zip(*zsar.frames(form(ramp), per_second=0.8, size=32), strict=True)
    assert seconds == (0, 1.25, 2.5, 3.75) and {picture.shape for picture in pictures} == {(32, 48, 3)}
    np.testing.assert_allclose([picture.mean() for picture in pictures], [0, 63, 127, 190], atol=3)


def test_by_default_every_frame_comes_whole_and_upright(tmp_path):
    ticks = [0, 3, 30]
    path = media.write(
        tmp_path / "a.mp4", media.ramp_frames(3), ticks=ticks, prepare=lambda s: s.set_display_rotation(90)
    )
    assert [(round(30 * seconds), pixels.shape) for seconds, pixels in zsar.frames(path)] == [
        (t, (96, 64, 3)) for t in ticks
    ]


def test_arrays_and_frame_folders_take_a_frame_rate_or_say_which_they_assume(tmp_path, caplog):
    array = np.stack(media.ramp_frames(4))
    for number, frame in enumerate(array):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    for video in (array, tmp_path):
        assert [frame.seconds for frame in zsar.frames(video, frame_rate=2)] == [0, 0.5, 1, 1.5]
        assert zsar.timeline(video, "rowing", frame_rate=2)[-1].end_seconds == 2 and not caplog.text
        assert zsar.timeline(video, "rowing")[-1].end_seconds == 0.16 and "25 frames a second" in caplog.text
        caplog.clear()


def test_bytes_and_file_objects_score_as_their_file_does(footage):
    path = footage / "carphone_pristine.mp4"
    with path.open("rb") as file:
        results = zsar.classify([path, path.read_bytes(), file, b"not a video"], "talking, rowing")
        assert zsar.classify(file, "talking, rowing") == results[2:3]
    assert results[0].predictions == results[1].predictions == results[2].predictions
    assert [result.video for result in results[1:]] == ["<bytes>", str(path), "<bytes>"]
    assert results[3].error.startswith("<bytes>: is not a video")
    with path.open() as text, pytest.raises(zsar.UsageError, match="binary file"):
        zsar.classify(text, "rowing")
