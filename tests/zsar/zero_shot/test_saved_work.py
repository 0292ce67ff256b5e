"""What is not scored: files that were only moved, and pictures that stay the same."""

import os
import shutil

import numpy as np
import pytest

import media
import zsar
from toys import Colours
from zsar_base.cache import FILE_NAME, Cache


def frames_scored(video):
    zsar.classify(video, "swimming, mowing", effort="full", engine=zsar.Engine([scorer := Colours()]))
    return scorer.frames


def test_only_other_contents_are_scored_again(own_home, tmp_path, monkeypatch):
    monkeypatch.setattr("zsar_base.cache.is_settled", lambda path: True)
    (folder := tmp_path / "library").mkdir()
    media.write(folder / "a.avi", media.ramp_frames(16), "rawvideo")
    assert frames_scored(folder) == 16
    moved = (folder := folder.rename(tmp_path / "moved")) / "a.avi"
    shutil.copy(moved, folder / "copy.avi")
    moved.chmod(0o600)
    assert frames_scored(folder) == frames_scored(moved.read_bytes()) == 0

    before, content = moved.stat(), bytearray(moved.read_bytes())
    content[len(content) // 2] ^= 1
    moved.write_bytes(content)
    os.utime(moved, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert frames_scored(folder) == 16


def test_the_cache_keeps_to_its_limit_and_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    random, path = np.random.default_rng(0), tmp_path / FILE_NAME

    def add(numbers):
        for number in numbers:
            cache.put("frames", {str(number): random.random(768)})

    monkeypatch.setenv("ZSAR_CACHE_GB", "0.001")
    cache, reader = Cache(path), Cache(path)
    add(range(200))
    reader.get("frames", "0")
    reader.record_uses()
    add(range(200, 300))
    kept = [number for number in range(300) if cache.get("frames", str(number)) is not None]
    assert kept == [0, *range(kept[1], 300)] and 50 < kept[1] < 100
    for each in (cache, reader):
        each.close()
    assert path.stat().st_size < 1.1e6

    monkeypatch.setenv("ZSAR_CACHE_GB", "0.0001")
    cache = Cache(path)
    add([300])
    assert path.stat().st_size < 1.1e5 and cache.get("frames", "300") is not None
    monkeypatch.setenv("ZSAR_CACHE_GB", "2 GB")
    with pytest.raises(zsar.UsageError, match="ZSAR_CACHE_GB"):
        Cache(path)


def test_the_index_that_was_searched_longest_ago_goes_first(own_home, dataset, tmp_path, monkeypatch):
    zsar.embed(still := dataset / "TalkingInCar/0.jpg")  # this opens the cache, with its usual limit
    monkeypatch.setenv("ZSAR_CACHE_GB", "0.000007")  # room for two indexes of one still
    matrices = {}
    for name in "abac":
        (tmp_path / name).mkdir(exist_ok=True)
        if name not in matrices:
            shutil.copy(still, tmp_path / name)
        zsar.search(tmp_path / name, like=still)
        matrices.setdefault(name, set(own_home.glob("libraries/*/*.f32")).difference(*matrices.values()))
    assert set(own_home.glob("libraries/*/*.f32")) == matrices["a"] | matrices["c"]


@pytest.mark.parametrize("brightness", [1, 0.15])
def test_noise_and_a_clock_are_not_scored_but_a_small_change_is(own_home, footage, brightness):
    ((_, scene),) = media.pictures_at(footage / "bikes.mp4", [0])
    random = np.random.default_rng(0)
    frames = np.repeat(np.asarray(scene, float)[None], 40, axis=0)
    frames[20:24, 100:140, 300:330] = media.RED
    frames[:, 4:16, 4:20] = random.integers(0, 255, (40, 1, 1, 1))
    frames = (brightness * frames + random.normal(0, 6, frames.shape)).clip(0, 255).astype(np.uint8)
    scorer = Colours()
    follow = {"labels": ["swimming"], "frame_rate": 2, "engine": zsar.Engine([scorer])}
    zsar.timeline(frames, **follow)
    assert scorer.frames == 3
    zsar.timeline(frames, **follow)
    assert scorer.frames == 3
    list(zsar.watch(frames, **follow))
    assert scorer.frames == 3 + 1 + 3  # one frame loads the networks
