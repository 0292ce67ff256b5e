import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from zsar import ZsarError, read_dataset
from zsar.zero_shot.data.splits import Split, random_splits, read_splits
from zsar.zero_shot.evaluation.metrics import Outcome, summarise
from zsar.zero_shot.evaluation.protocols import Trial, coverage, default_splits, make_trial, training_part

CLASSES = ["HammerThrow", "Hammering", "HandstandPushups", "JumpRope"]
SPLIT = Split(["hammer_throw", "Hammering"], ["HandStandPushups", "jump rope"])


@pytest.fixture(scope="module")
def ucf(tmp_path_factory):
    root = tmp_path_factory.mktemp("ucf")
    for name in CLASSES:
        (root / name).mkdir()
        for group in range(1, 10):
            for clip in (1, 2):
                (root / name / f"v_{name.replace('stand', 'Stand')}_g{group:02}_c{clip:02}.avi").touch()
    (root / "loose.avi").touch()
    return read_dataset(root)


def described(dataset, indices, part):
    return {getattr(dataset.examples[index], part) for index in indices}


def test_classes_come_from_folders_or_a_table(ucf, tmp_path):
    assert (sorted(ucf.classes), len(ucf.examples)) == (sorted(CLASSES), 72)
    (table := tmp_path / "list.csv").write_text(
        "Label;File\r\n;\r\nJump Rope;a\\1.mp4\r\njump_rope;2.mp4\r\nrow;3.mp4\r\nrow;3.mp4"
    )
    examples = read_dataset(table).examples
    assert [(Path(e.video).relative_to(tmp_path).as_posix(), e.label) for e in examples] == [
        ("a/1.mp4", "Jump Rope"),
        ("2.mp4", "Jump Rope"),
        ("3.mp4", "row"),
    ]


def test_unseen_classes_never_train(ucf):
    trial = make_trial("50/50", ucf, SPLIT, np.random.default_rng(0))
    assert described(ucf, trial.train, "label") == set(CLASSES[:2]) == set(training_part(ucf, SPLIT).classes)
    assert described(ucf, trial.test, "label") == set(CLASSES[2:]) == {ucf.classes[index] for index in trial.candidates}
    assert len(trial.test) == 36


@pytest.mark.parametrize(
    ("protocol", "trained", "tested", "candidates"), [("generalized", 24, 48, 4), ("few-shot", 46, 16, 2)]
)
def test_no_source_video_is_on_both_sides(ucf, protocol, trained, tested, candidates):
    trial = make_trial(protocol, ucf, SPLIT, np.random.default_rng(0))
    assert described(ucf, trial.train, "source").isdisjoint(described(ucf, trial.test, "source"))
    assert (len(trial.train), len(trial.test), len(trial.candidates)) == (trained, tested, candidates)


@pytest.mark.parametrize(
    ("classes", "protocol", "sizes"), [(101, "50/50", (51, 50)), (51, "50/50", (26, 25)), (101, "80/20", (81, 20))]
)
def test_split_sizes_are_the_published_ones(classes, protocol, sizes):
    (split,) = default_splits(protocol, list(map(str, range(classes))), 1, 0)
    assert (len(split.seen), len(split.unseen)) == sizes


@given(
    st.lists(
        st.text("abcé, ", min_size=1).map("x{}x".format), min_size=4, unique_by=lambda name: name.replace(" ", "")
    ),
    st.integers(0, 99),
)
def test_random_splits_partition_the_classes_and_survive_json(tmp_path_factory, classes, seed):
    splits = random_splits(classes, 3, seed, 0.5)
    assert all(sorted([*split.seen, *split.unseen]) == sorted(classes) for split in splits)
    (path := tmp_path_factory.getbasetemp() / "splits.json").write_text(
        json.dumps(list(map(vars, splits))), "utf-8-sig"
    )
    assert read_splits(path, classes) == splits


def test_split_mat_follows_label_mat_not_the_alphabet(tmp_path):
    sides = {"Train": [[1, 3], [2, 4]], "Test": [[2, 4], [1, 3]]}
    savemat(tmp_path / "Split.mat", {"Split": {"CCV": sides, "UCF101": sides}})
    names = {"CCV": list("abcd"), "UCF101": ["Hammering", "HammerThrow", "JumpingJack", "JumpRope"]}
    savemat(
        tmp_path / "Label.mat",
        {"VideoLabel": {key: {"ClassName": np.array(value, object)} for key, value in names.items()}},
    )
    assert read_splits(tmp_path / "Split.mat", CLASSES)[0] == Split(
        ["Hammering", "JumpingJack"], ["HammerThrow", "JumpRope"]
    )


def test_official_lists_choose_videos_and_gaps_are_counted(ucf, tmp_path):
    (tmp_path / "trainlist01.txt").write_bytes(
        b"Hammering/v_Hammering_g08_c01.avi 35\r\nJumpRope/v_JumpRope_g08_c01.avi 48\r\n"
    )
    tests = [
        "HandstandPushups/v_HandStandPushups_g01_c01.avi",
        "JumpRope/v_JumpRope_g01_c02.avi",
        "YoYo/v_YoYo_g01_c01.avi",
    ]
    (tmp_path / "testlist01.txt").write_bytes("\r\n".join(tests).encode())
    (split,) = read_splits(tmp_path, CLASSES)
    trial = make_trial("all-class", ucf, split, None)
    assert len(trial.test) == len(training_part(ucf, split).examples) == 2
    covered = coverage(ucf, [split], [trial])
    assert (covered.missing_classes, covered.videos_evaluated, covered.videos_listed) == (["YoYo"], 2, 3)


def test_namesakes_in_two_folders_stay_on_their_own_sides(tmp_path):
    for name in ("a/train/1.mp4", "a/test/1.mp4", "b/train/1.mp4", "b/test/1.mp4"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    part = training_part(read_dataset(tmp_path), Split([], ["a", "b"], ["a/train/1.mp4", "b/train/1.mp4"], []))
    assert [example.inner.parts[1] for example in part.examples] == ["train", "train"]


def test_hmdb_lists_use_their_flags(tmp_path):
    for name in ("catch", "ride_bike"):
        (tmp_path / f"{name}_test_split1.txt").write_text("a#1.avi 1 \nb.avi 2 \nc.avi 0 \n")
    (split,) = read_splits(tmp_path, [])
    assert (split.train_videos, split.test_videos) == (
        ["catch/a#1.avi", "ride_bike/a#1.avi"],
        ["catch/b.avi", "ride_bike/b.avi"],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"seen": ["a"], "unseen": ["A"]}', "both"),
        ('[{"seen": [1], "unseen": [2]}]', "class names"),
        ("[", "JSON"),
        ("[]", "no splits"),
        ("x y", "line 1"),
    ],
)
def test_bad_split_files_say_why(tmp_path, text, message):
    (path := tmp_path / "splits.json").write_text(text)
    with pytest.raises(ZsarError, match=message):
        read_splits(path, CLASSES)


def test_figures_worked_out_by_hand():
    trial = Trial(None, None, candidates=np.array([0, 2, 3, 4, 5, 6]), unseen=np.array([2, 3]))
    truth = np.array([0, 0, 0, 0, 2, 2, 3, 6])
    outcome = Outcome.of(np.eye(6)[[0, 0, 0, 1, 1, 0, 2, 0]], trial, truth)
    plain, generalized = summarise([outcome], "50/50", "abcdefg"), summarise([outcome], "generalized", "abcdefg")
    assert plain.by_class == {"a": 75, "c": 50, "d": 100, "g": 0}
    assert [tuple(vars(each).values()) for each in plain.confusions] == [
        ("g", "a", 100),
        ("c", "a", 50),
        ("a", "c", 25),
    ]
    assert (plain.mean, plain.per_class, plain.top5) == (62.5, 56.25, 87.5)
    assert (generalized.seen, generalized.unseen, generalized.mean) == (37.5, 75, 50)


def test_the_distributed_split_files_agree(shared):
    for name in ("ucf101", "hmdb51"):
        by_name = read_splits(shared(f"splits/xu_{name}.json"), [])
        from_mat = read_splits(shared("splits/Split.mat"), by_name[0].seen)
        assert [set(split.unseen) for split in from_mat] == [set(split.unseen) for split in by_name]
    assert [len(split.test_videos) for split in read_splits(shared("splits/ucfTrainTestlist"), [])] == [
        3783,
        3734,
        3696,
    ]
    hmdb = read_splits(next(shared("splits/hmdb51_testTrainMulti_7030_splits.tar.xz").iterdir()), [])
    assert [(len(split.train_videos), len(split.test_videos)) for split in hmdb] == [(3570, 1530)] * 3
