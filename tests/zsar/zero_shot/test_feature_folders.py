"""A folder of matrices follows its videos, and loses nothing."""

import shutil

import pytest

import zsar
from zsar.zero_shot.data.matrices import Matrix


@pytest.fixture(scope="module")
def graph(dataset):
    return zsar.build_graph(zsar.read_dataset(dataset).classes, conceptnet="none")


@pytest.fixture
def videos(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "drive" / "videos", ignore=shutil.ignore_patterns("*[056][05].jpg"))


def matrices(folder):
    return {path.relative_to(folder).with_suffix("") for path in folder.rglob("*.npz")}


def stills(folder):
    return {path.relative_to(folder).with_suffix("") for path in folder.rglob("*.jpg")}


def test_an_unplugged_drive_costs_no_matrix(graph, videos, tmp_path):
    rows = [f"{example.video},{example.label}" for example in zsar.read_dataset(videos).examples]
    (table := tmp_path / "list.csv").write_text("\n".join(["file,label", *rows]))
    zsar.extract(table, graph=graph, out=(out := tmp_path / "features"))
    before = matrices(out)
    videos.parent.rename(tmp_path / "unplugged")
    assert len(zsar.extract(table, graph=graph, out=out).failed) == len(rows) == len(before)
    assert matrices(out) == before


@pytest.mark.parametrize("moves_whole", [False, True])
def test_matrices_of_moved_and_deleted_videos_are_set_aside(graph, videos, tmp_path, moves_whole):
    zsar.extract(videos, graph=graph, out=(out := tmp_path / "features"))
    videos = videos.rename(tmp_path / "elsewhere") if moves_whole else videos
    (videos / "TalkingInCar" / "30.jpg").rename(videos / "ParkingBicycles" / "30.jpg")
    (videos / "TalkingInCar" / "90.jpg").unlink()
    zsar.extract(videos, graph=graph, out=out)
    assert matrices(out) == stills(videos) and len(zsar.read_dataset(out).examples) == len(stills(videos))
    assert sorted(path.name for path in out.rglob("*.stale")) == ["30.npz.stale", "90.npz.stale"]


def test_matrices_of_another_data_set_stay(graph, videos, tmp_path):
    (other := tmp_path / "other").mkdir()
    (videos / "TalkingInCar").rename(other / "TalkingInCar")
    everything = stills(videos) | stills(other)
    zsar.extract(other, graph=graph, out=(out := tmp_path / "features"))
    other.rename(tmp_path / "unplugged")
    zsar.extract(videos, graph=graph, out=out)
    assert matrices(out) == everything


def test_features_of_another_sampling_are_refused(graph, dataset, tmp_path):
    zsar.extract(dataset, graph=graph, out=tmp_path)
    with pytest.raises(zsar.ZsarError, match="--sampling middle, not all"):
        zsar.evaluate(dataset, graph=graph, features=tmp_path, preset=zsar.preset(sampling="all"))


def test_of_matrices_that_record_no_path_only_those_of_moved_videos_are_set_aside(graph, videos, tmp_path):
    zsar.extract(videos, graph=graph, out=(out := tmp_path / "features"))
    for matrix in map(Matrix.load, out.rglob("*.npz")):
        del matrix.made_from["video"], matrix.made_from["dataset"]
        matrix.save()
    elsewhere = stills(videos / "ParkingBicycles")
    shutil.move(videos / "ParkingBicycles", tmp_path)
    (videos / "TalkingInCar/30.jpg").rename(videos / "driving_in_traffic/30.jpg")
    zsar.extract(videos, graph=graph, out=out)
    assert list(out.rglob("*.stale")) == [out / "TalkingInCar/30.npz.stale"]
    assert matrices(out / "ParkingBicycles") == elsewhere != set()
