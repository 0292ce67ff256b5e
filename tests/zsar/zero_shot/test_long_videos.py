import itertools
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import media
import zsar
from video import sources
from zsar.zero_shot.smoothing import best_paths
from zsar_base.files import home


def test_a_timeline_has_labels_and_null(cli, joined):
    spans = cli("timeline", joined, "--labels", "talking in a car, a cartoon rabbit, swimming", "--format", "json").json
    assert [(span["start_seconds"], span["end_seconds"], span["label"]) for span in spans] == [
        (0, 2, "talking in a car"),
        (2, 4, None),
        (4, 6, "a cartoon rabbit"),
        (6, 8, None),
        (8, 10, "talking in a car"),
    ]
    assert all(0.5 < span["score"] <= 1 for span in spans)


@given(st.integers(1, 6), st.integers(0, 1000))
def test_the_best_path_beats_every_other(steps, seed):
    random = np.random.default_rng(seed)
    scores, costs = random.normal(size=(steps, 3)), random.random(steps)

    def total(path):
        return scores[range(steps), path].sum() - costs[1:] @ (np.diff(path) != 0)

    (found,) = best_paths(scores[:, None], costs).T
    assert total(found) == pytest.approx(max(map(total, itertools.product(range(3), repeat=steps))))


def test_search_follows_its_folder(cli, own_home, joined, footage, tmp_path, monkeypatch):
    opened, real = [], sources.open_video
    monkeypatch.setattr(sources, "open_video", lambda video, *rest: opened.append(video) or real(video, *rest))
    one, bikes = str(shutil.copy(joined, tmp_path / "one.mp4")), str(shutil.copy(footage / "bikes.mp4", tmp_path))

    first, *rest = cli("search", tmp_path, "a cartoon rabbit", "--top", 3, "--format", "json").json
    assert (first["video"], first["start_seconds"], first["end_seconds"]) == (one, 4, 6)
    assert first["score"] > 0.5 > rest[0]["score"] >= rest[1]["score"]
    assert {(hit.video, hit.start_seconds) for hit in zsar.search(tmp_path, "talking in a car", top=2)} == {
        (one, 0),
        (one, 8),
    }
    assert sorted(opened) == [bikes, one]

    shutil.copy(footage / "bigbuckbunny.mp4", bikes)
    (tmp_path / "one.mp4").unlink()
    (tmp_path / "bad.mp4").touch()
    outcome = cli("search", tmp_path, "a cartoon rabbit", "--format", "json", status=1)
    assert {hit["video"] for hit in outcome.json} == {bikes} and outcome.json[0]["score"] > 0.5
    assert "bad.mp4: is empty" in outcome.err
    indexes = set(home().glob("libraries/*/*.f32"))
    assert len(zsar.search(tmp_path, "a cartoon rabbit").failed) == 1
    assert set(home().glob("libraries/*/*.f32")) == indexes != set()


def test_one_video_does_not_crowd_out_the_rest(footage, tmp_path):
    ((_, rabbit),) = media.pictures_at(footage / "bigbuckbunny.mp4", [60])
    frames = [np.asarray(rabbit.resize((320, 180))), media.flat(0, 320, 180)] * 4
    media.write(tmp_path / "many.mp4", [frame for frame in frames for _ in range(60)])
    media.write(tmp_path / "once.mp4", frames[:1], options={"crf": "30"})
    assert len({hit.video for hit in zsar.search(tmp_path, "a cartoon rabbit", top=3)}) == 2


def test_a_picture_or_a_clip_finds_its_like(cli, dataset, footage, tmp_path):
    for example, wanted in [
        (footage / "bigbuckbunny.mp4", "Watching a cartoon rabbit"),
        (dataset / "TalkingInCar/0.jpg", "TalkingInCar"),
    ]:
        hits = cli("search", dataset, "--like", example, "--top", 4, "--format", "json").json
        assert all(wanted in hit["video"] and 0.5 < hit["score"] <= 1 for hit in hits)
    assert "--like" in cli("search", dataset, dataset / "TalkingInCar/0.jpg", status=2).err
    assert "either" in cli("search", dataset, status=2).err
    with pytest.raises(zsar.ZsarError, match="is blank"):
        zsar.search(dataset, like=media.flat(0))
