import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.label_files import read_labels
from kg.labels import MAX_LABELS, Label, as_labels
from kg.matching import part_terms, whole_terms
from zsar_base.errors import UsageError, ZsarError
from zsar_base.words import plain_words

WORDS = st.lists(st.text("abcdefé", min_size=2, max_size=6), min_size=1, max_size=4)


@given(WORDS)
def test_spellings_of_a_name_agree(words):
    spellings = ["".join(map(str.title, words)), "_".join(words), f" {'  '.join(words).upper()} ", "-".join(words)]
    assert {plain_words(spelling) for spelling in spellings} == {" ".join(words)}


@given(
    st.lists(WORDS.map(" ".join), min_size=1, max_size=6, unique=True),
    st.sampled_from(["\n", "\r\n", " \r\n\r\n", "\r"]),
    st.booleans(),
    st.booleans(),
)
def test_a_label_file_reads_the_same_however_it_was_saved(tmp_path_factory, labels, ending, has_mark, is_numbered):
    lines = [f"{number} {label}" if is_numbered else label for number, label in enumerate(labels, 1)]
    path = tmp_path_factory.getbasetemp() / "labels.txt"
    path.write_bytes(ending.join(lines).encode("utf-8-sig" if has_mark else "utf-8"))
    assert read_labels(path) == labels


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("mixing, then baking\ncafé\n跳舞", ["mixing, then baking", "café", "跳舞"]),
        ('"mixing, then baking"\nrowing,,', ["mixing, then baking", "rowing"]),
        ('"mixing, then baking"', ["mixing, then baking"]),
        ("fencing (a sport, with swords)", ["fencing (a sport, with swords)"]),
        ("# My labels\nid,name\n0,abseiling\n1,air drumming", ["abseiling", "air drumming"]),
        ("100 metre sprint\n400 metre hurdles", ["100 metre sprint", "400 metre hurdles"]),
        ("180 Spin\n360 Flip", ["180 Spin", "360 Flip"]),
        ("36 HammerThrow\n47 JumpingJack", ["HammerThrow", "JumpingJack"]),
    ],
)
def test_labels_are_kept_whole(tmp_path, text, labels):
    (path := tmp_path / "labels.txt").write_text(text, encoding="utf-8")
    assert read_labels(path) == labels


@pytest.mark.parametrize(
    ("text", "message"), [("cycling, swimming\n", "several labels"), ('[\n  "cycling",\n  "swimming"\n]', "is JSON")]
)
def test_a_list_in_another_form_is_not_taken_for_labels(tmp_path, text, message):
    (path := tmp_path / "labels.txt").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_labels(path)


def test_a_minus_sign_is_not_a_hyphen():
    assert [label.phrase for label in as_labels("turn -90, turn-90")] == ["turn -90", "turn 90"]


def test_another_encoding_is_named(tmp_path):
    (path := tmp_path / "labels.txt").write_text("café", encoding="cp1252")
    with pytest.raises(ZsarError, match="UTF-8"):
        read_labels(path)


def test_a_description_is_not_split_and_is_not_the_name():
    assert len(as_labels("cycling, swimming, smile :)")) == 3
    fencing, rowing = as_labels("fencing (a sport, with swords), rowing")
    assert (fencing.name, fencing.phrase, rowing) == ("fencing", "fencing a sport, with swords", Label("rowing"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("PlayingGuitar, playing guitar", "'playing guitar' is given twice.*PlayingGuitar"),
        ("cycling; swimming", "commas"),
        ([1, 2], "text, not 1"),
        (" , ", "no labels"),
        (["x" * 301], "limit of 300"),
        ([f"label {number}" for number in range(MAX_LABELS + 1)], "limit of 10,000"),
    ],
)
def test_unusable_lists_are_refused(labels, message):
    with pytest.raises(UsageError, match=message):
        as_labels(labels)


def test_inflections_reach_the_same_concepts():
    assert whole_terms("playing guitars") == whole_terms("playing guitar")
    assert {"play_guitar", "guitar_playing"} <= set(whole_terms("playing the guitar"))
    assert "skydiving" in whole_terms("sky diving")
    assert "warm_up" in whole_terms("warmup")
    assert [part[0] for part in part_terms("walking with dogs")] == ["walk", "dog"]


THREE = ["archery", "ride a bike", "swim"]


@pytest.mark.parametrize(
    "text",
    [
        "1: archery\n3: ride a bike\n7: swim",
        "1 archery\n3 ride a bike\n7 swim",
        "A12. archery\nA3. ride a bike\nA77. swim",
        "c000 archery\nc001 ride a bike\nc002 swim",
        "archery 0\nride a bike 1\nswim 2",
        "action\narchery\nride a bike\nswim",
        '"Labels"\n"archery"\n"ride a bike"\n"swim"',
        "0\narchery\nride a bike\nswim",
        ",0\n0,archery\n1,ride a bike\n2,swim",
        'class_id,class_name\n4,archery\n9,"ride a bike"\n11,swim',
        "My classes;;\n\nName;ID;Note\narchery;4;x\n;;\nride a bike;9;\nswim;11;",
        "nr\tSportart\n4\tarchery\n9\tride a bike\n11\tswim",
        "category,label\nsport,archery\nsport,ride a bike\nsport,swim",
        '"4","archery"\n"9","ride a bike"\n"11","swim"',
        "".join(f'label {{\n  name: "{name}"\n  label_id: {3 * n + 1}\n}}\n' for n, name in enumerate(THREE)),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_headers_ids_and_other_columns_are_not_labels(tmp_path, text, encoding):
    (path := tmp_path / "labels.csv").write_text(text, encoding, newline="\r\n")
    assert read_labels(path) == THREE


def test_a_subset_of_numbered_class_names_loses_its_numbers(tmp_path):
    (path := tmp_path / "classInd.txt").write_text("3 Archery\n11 Biking\n26 Diving")
    assert read_labels(path) == ["Archery", "Biking", "Diving"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 point shot\n8 ball pool", "may be an id"),
        ("archery,sport\nswim,water sport", "which column"),
        ('"archery\nswim\nrow', "not closed"),
        ('id,name\n1,"archery\n2,swim', "not closed"),
        ("My sports\nlabel\narchery", "below a title"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_remedy(tmp_path, text, message):
    (path := tmp_path / "labels.txt").write_text(text)
    with pytest.raises(ZsarError, match=f"labels.txt.*{message}"):
        read_labels(path)


def test_other_scripts_commas_separate_labels():
    assert [label.name for label in as_labels("骑车，击剑（运动，剑）、游泳")] == ["骑车", "击剑", "游泳"]
