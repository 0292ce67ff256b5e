"""Data sets as they are published, and as people keep them."""

import numpy as np
import pytest

import zsar
from zsar.zero_shot.data.splits import Split
from zsar.zero_shot.evaluation.protocols import make_trial


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def listed(path, **options):
    return [(example.inner.as_posix(), example.label) for example in zsar.read_dataset(path, **options).examples]


@pytest.mark.parametrize(
    "folder",
    [
        "#recycle",
        "#snapshot",
        "@Recycle",
        "@Recently-Snapshot",
        "$Recycle.Bin",
        "RECYCLER",
        "~snapshot",
        "@GMT-2024.01.02",
    ],
)
def test_recycle_bins_and_snapshots_are_no_classes(tmp_path, folder):
    write(tmp_path, "#dance/a.mp4", "recycling/b.mp4", f"{folder}/old/c.mp4", f"recycling/{folder}/d.mp4")
    assert listed(tmp_path) == [("#dance/a.mp4", "#dance"), ("recycling/b.mp4", "recycling")]


@pytest.mark.parametrize("parts", [("train", "val"), ("videos_train", "videos_val"), ("K400 Training", "K400 TestSet")])
def test_a_tree_of_parts_trains_on_one_and_tests_on_the_other(tmp_path, parts):
    write(tmp_path, *(f"{part}/{label}/1.mp4" for part in parts for label in "abcd"))
    dataset = zsar.read_dataset(tmp_path)
    assert dataset.classes == list("abcd")
    for protocol, trained, tested in [
        ("all-class", "", "abcd"),
        ("50/50", "ab", "cd"),
        ("generalized", "ab", "abcd"),
        ("few-shot", "abcd", "cd"),
    ]:
        trial = make_trial(protocol, dataset, Split(["a", "b"], ["c", "d"]), np.random.default_rng(0))
        for side, part, labels in ((trial.train, parts[0], trained), (trial.test, parts[1], tested)):
            assert [dataset.examples[index].inner.parts[:2] for index in side] == [(part, label) for label in labels]


def test_train_leaves_out_the_test_part(dataset, tmp_path):
    examples = zsar.read_dataset(dataset).examples
    rows = [f"{each.video},{each.label},{'test' if number % 4 else 'train'}" for number, each in enumerate(examples)]
    (table := tmp_path / "list.csv").write_text("\n".join(["file,label,split", *rows]))
    assert zsar.train(table).videos == 4


def test_parts_beside_another_folder_or_with_the_same_videos_are_refused(tmp_path):
    write(tmp_path / "extra", "train/a/1.mp4", "train/b/1.mp4", "val/a/2.mp4", "replacement/3.mp4")
    for part in ("videos_train", "videos_val"):
        write(tmp_path / "copies" / part, "a/1.mp4", "b/1.mp4")
    for root in tmp_path.iterdir():
        with pytest.raises(zsar.ZsarError, match="parts, not classes"):
            zsar.read_dataset(root)


def test_classes_that_sound_like_parts_stay_classes(tmp_path):
    write(tmp_path, "weight training/day 1/1.mp4", "blood test/day 1/1.mp4", "training/1.mp4")
    assert zsar.read_dataset(tmp_path).classes == ["blood test", "training", "weight training"]


def test_a_still_and_a_video_of_one_name_are_one_source(tmp_path):
    sources = zsar.read_dataset(write(tmp_path, "a/1.jpg", "a/1.mp4", "a/1.mp4.png", "a/1.5.mp4", "b/1.mp4")).sources
    assert sorted(np.bincount(sources)[np.unique(sources)]) == [1, 1, 3]


@pytest.mark.parametrize(
    ("lines", "name", "classes"),
    [
        ("x/my clip.mp4 0\nx/2.mp4 2", "label_map.txt", "row\nrun\nswim"),
        ("x/my clip.mp4 1\r\nx\\2.mp4 3", "classes.txt", "row\nrun\nswim"),
        ("x/my clip.mp4\t4\nx/2.mp4\t9", "classInd.txt", "4 row\n7 run\n9 swim"),
        ("x/my clip.mp4,row\nx/2.mp4,swim", "notes.txt", ""),
    ],
)
def test_a_list_of_paths_and_labels_finds_its_classes_and_its_videos(tmp_path, lines, name, classes):
    write(tmp_path, "videos/x/my clip.mp4", "videos/x/2.mp4", "lists/train.txt")
    (tmp_path / "lists" / name).write_text(classes)
    (path := tmp_path / "lists/train.txt").write_text(lines)
    assert listed(path) == [("x/my clip.mp4", "row"), ("x/2.mp4", "swim")]
    assert zsar.read_dataset(path).examples[1].video == str(tmp_path / "videos/x/2.mp4")


def test_a_class_file_can_be_named_and_an_unclear_numbering_is_refused(tmp_path):
    (path := tmp_path / "list.txt").write_text("frames/a 120 1\nframes/b 98 2")
    (names := tmp_path / "mine.txt").write_text("row\nrun")
    assert listed(path, class_file=names) == [("frames/a", "row"), ("frames/b", "run")]
    names.write_text("row\nrun\nswim")
    with pytest.raises(zsar.ZsarError, match="from 0 or from 1"):
        zsar.read_dataset(path, class_file=names)


def test_kinetics_csv(tmp_path, caplog):
    write(tmp_path, "val/-aaaaaaaaaa_000007_000017.mp4", "val/swim/bbbbbbbbbbb.mp4", "annotations/val.csv")
    (path := tmp_path / "annotations/val.csv").write_text(
        "label,youtube_id,time_start,time_end,split,is_cc\n"
        '"riding a bike",-aaaaaaaaaa,7,17,val,0\nswim,bbbbbbbbbbb,0,10,val,0\nswim,ccccccccccc,0,10,val,0'
    )
    assert listed(path) == [
        ("val/-aaaaaaaaaa_000007_000017.mp4", "riding a bike"),
        ("val/swim/bbbbbbbbbbb.mp4", "swim"),
    ]
    assert "2 of the 3 clips" in caplog.text and zsar.read_dataset(path).may_test.all()


@pytest.mark.parametrize("splits", [("train", "test", "tset"), ("train", "test", "2"), ("seen", "unseen", "seen")])
def test_an_unknown_split_is_refused_and_never_trained_on(tmp_path, splits):
    rows = [f"{number}.mp4,{label},{split}" for number, (label, split) in enumerate(zip("aba", splits, strict=True))]
    (table := tmp_path / "table.csv").write_text("\n".join(["file,label,split", *rows]))
    with pytest.raises(zsar.ZsarError, match=f"the split must be train, val, test or empty, not '{splits[2]}'"):
        zsar.read_dataset(table)


def test_fold_numbers_are_no_parts_and_test_rows_are_not_trained_on(tmp_path):
    (table := tmp_path / "table.csv").write_text("file,label,split\na.mp4,row,fold 1\nb.mp4,swim,fold 2")
    assert zsar.read_dataset(table).tested_part is None
    table.write_text("file,label,split\na.mp4,row,test\nb.mp4,swim,test")
    with pytest.raises(zsar.ZsarError, match="only test videos"):
        zsar.train(table)
