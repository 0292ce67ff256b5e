"""Nothing that is tested on has been trained on."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import zsar
from zsar.zero_shot.data.splits import Split, read_splits
from zsar.zero_shot.evaluation.protocols import default_splits, make_trial, training_part

OBJECTS = {"archery": "longbow", "rowing": "oar", "typing": "keyboard", "baking": "oven", "push up": "mat"}
SPELLINGS = [str, str.title, lambda name: name.replace(" ", "_"), lambda name: name.replace(" ", "")]
TRAINED_PROTOCOLS = ["50/50", "80/20", "generalized", "few-shot", "transductive"]


def write_matrices(folder, label, count=3):
    folder.mkdir(parents=True, exist_ok=True)
    scores = np.eye(len(OBJECTS))[[list(OBJECTS).index(label)]] + 0.1
    for number in range(count):
        np.savez(folder / f"{number}.npz", scores=scores, objects=list(OBJECTS.values()))


@pytest.fixture
def matrices(tmp_path):
    for label in OBJECTS:
        write_matrices(tmp_path / "data" / label, label)
    return tmp_path / "data"


def table_of(folder, source_of):
    rows = [f"{path},{path.parent.name},{source_of(path)}" for path in sorted(folder.rglob("*.npz"))]
    (table := folder.with_name("list.csv")).write_text("\n".join(["file,label,source", *rows]))
    return table


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 14), st.booleans()), min_size=25, max_size=45
    ),
    st.sampled_from(TRAINED_PROTOCOLS),
    st.booleans(),
    st.integers(0, 99),
)
def test_no_drawn_split_has_a_file_or_a_source_on_both_sides(tmp_path_factory, videos, protocol, as_table, seed):
    """Each video is a class, a spelling of it, a source, and whether it is a link to the video before it."""
    root, rows, truth = tmp_path_factory.mktemp("drawn"), ["file,label,source"], {}
    previous = None
    for number, (label, spelling, source, is_link) in enumerate(videos):
        name = SPELLINGS[spelling](f"push up {'abcdef'[label] * 2}")
        path = root / name / f"film{source}_f_cm_np1_ri_med_{number}.avi"
        path.parent.mkdir(exist_ok=True)
        path.symlink_to(previous) if is_link and number % 4 == 1 else path.touch()
        rows.append(f"{path},{name},{source}")
        truth[str(previous := path)] = {"class": label, "source": source, "file": path.resolve()}
    assume(len({video[0] for video in videos}) >= 4)
    (root / "list.csv").write_text("\n".join(rows))
    dataset = zsar.read_dataset(root / "list.csv" if as_table else root)
    (split,) = default_splits(protocol, dataset.classes, 1, seed)
    try:
        trial = make_trial(protocol, dataset, split, np.random.default_rng(seed))
    except zsar.ZsarError as error:  # too few videos are left, which is said; a leak caught late would not do
        assume("one side" in str(error))
        raise
    for kind in ("file", "source", *(["class"] if protocol not in ("generalized", "few-shot") else [])):
        trained, tested = ({truth[dataset.examples[i].video][kind] for i in side} for side in (trial.train, trial.test))
        assert trained.isdisjoint(tested)


def test_two_spellings_of_a_folder_are_one_class(matrices):
    write_matrices(matrices / "pushup", "push up")
    dataset = zsar.read_dataset(matrices)
    assert len(dataset.classes) == 5 and sum(example.label == "push up" for example in dataset.examples) == 6


def test_every_class_keeps_videos_when_every_person_does_everything(matrices):
    dataset = zsar.read_dataset(table_of(matrices, lambda path: f"person {path.stem}"))
    trial = make_trial("50/50", dataset, default_splits("50/50", dataset.classes, 1, 0)[0], None)
    trained, tested = ({dataset.examples[index].source for index in side} for side in (trial.train, trial.test))
    assert trained.isdisjoint(tested) and len(set(dataset.targets[[*trial.train, *trial.test]])) == 5


def test_a_published_split_is_kept_and_its_overlap_reported(cli, matrices, tmp_path):
    table = table_of(matrices, lambda path: "one film" if path.stem == "0" else path)
    (splits := tmp_path / "split.json").write_text('{"seen": ["archery", "rowing"], "unseen": ["typing", "baking"]}')
    given = cli("evaluate", table, "--splits", splits, "--format", "json")
    assert (given.json["coverage"]["shared_sources"], given.json["coverage"]["videos_tested"]) == ([1], 6)
    trained = cli("train", table, "--splits", splits, "--out", tmp_path / "model", "--format", "json")
    assert trained.json["videos"] == 6 and "both sides" in given.err and "both sides" in trained.err

    drawn = cli("evaluate", table, "--max-splits", 2, "--out", saved := tmp_path / "results.json", "--format", "json")
    assert drawn.json["coverage"]["shared_sources"] == [0, 0] and "both sides" not in drawn.err
    assert cli("rerun", saved, "--format", "json").json == drawn.json


def test_one_file_on_both_sides_is_refused_even_in_a_published_split(matrices):
    (matrices / "typing" / "link.npz").symlink_to(matrices / "archery" / "0.npz")
    with pytest.raises(zsar.ZsarError, match=r"archery/0.npz and test on .*link.npz, which are one file"):
        zsar.evaluate(matrices, splits=[Split(["archery", "rowing"], ["typing", "baking"])])


@pytest.mark.parametrize("name", ["testlist01.txt", "val.txt", "ucf101_val_split_1.txt", "MyTest.txt"])
def test_a_test_list_is_not_trained_on(cli, matrices, tmp_path, name):
    (listing := tmp_path / name).write_text("archery/0.avi\nrowing/0.avi")
    assert "training list" in cli("train", matrices, "--splits", listing, "--out", tmp_path / "model", status=2).err
    training = shutil.copy(listing, tmp_path / "trainval.txt")
    assert len(training_part(zsar.read_dataset(matrices), read_splits(training, [])[0]).examples) == 2


def test_training_and_evaluating_obey_both_the_classes_and_the_lists(matrices, tmp_path):
    listed = ["archery/0.npz", "rowing/0.npz", "rowing/1.npz", "typing/0.npz"]
    entry = {"seen": ["archery", "rowing"], "unseen": ["typing", "baking"], "train_videos": listed}
    (path := tmp_path / "split.json").write_text(json.dumps(entry))
    dataset, (split,) = zsar.read_dataset(matrices), read_splits(path, [])
    assert [example.inner for example in training_part(dataset, split).examples] == list(map(Path, listed[:3]))
    for protocol, trained, tested in [
        ("50/50", listed[:3], 6),
        ("generalized", listed[:3], 9),
        ("few-shot", listed, 5),
    ]:
        trial = make_trial(protocol, dataset, split, np.random.default_rng(0))
        assert ([str(dataset.examples[index].inner) for index in trial.train], len(trial.test)) == (trained, tested)


def test_only_classes_that_were_tested_are_counted(cli, matrices):
    assert "2 of 5 classes tested" in cli("evaluate", matrices, "--max-splits", 1).err
