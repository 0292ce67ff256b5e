"""Whatever pandas or the csv module writes reads back as it was, or is refused by name."""

import csv

import pandas
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from zsar import ZsarError, read_labels
from zsar_base.tables import read_table
from zsar_base.words import label_key

# Each begins and ends with a letter, since spaces and separators around a cell are padding.
CELLS = st.text("ab 1é跳,;\t|\"'(#:", max_size=6).map("x{}y".format)
LABELS = st.lists(CELLS, min_size=1, max_size=6, unique_by=label_key)
SEPARATORS = st.sampled_from(",;\t")
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])


def check(path, read, expected, *, may_refuse):
    try:
        assert read(path) == expected
    except ZsarError as error:
        event("refused")
        assert may_refuse and str(path) in str(error)


@settings(max_examples=400)
@given(
    LABELS,
    st.sampled_from([None, 0, "label", "class_name"]),
    st.sampled_from(["", "index", "id", "both"]),
    SEPARATORS,
    ENCODINGS,
    QUOTING,
)
def test_labels_from_pandas(tmp_path_factory, labels, header, numbers, separator, encoding, quoting):
    table = pandas.DataFrame({header or 0: labels})
    if numbers in ("id", "both"):
        table.insert(0, "class_id", [3 * number + 2 for number in range(len(labels))])
    path, options = tmp_path_factory.getbasetemp() / "labels.csv", {"encoding": encoding, "quoting": quoting}
    table.to_csv(path, sep=separator, header=header is not None, index=numbers in ("index", "both"), **options)
    check(path, read_labels, labels, may_refuse=not header)


@given(LABELS, st.sampled_from(csv.list_dialects()), ENCODINGS)
def test_labels_from_the_csv_module(tmp_path_factory, labels, dialect, encoding):
    with (path := tmp_path_factory.getbasetemp() / "labels.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, dialect).writerows([label] for label in labels)
    check(path, read_labels, labels, may_refuse=True)


@settings(max_examples=200)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.booleans(), SEPARATORS, ENCODINGS, QUOTING)
def test_tables_from_pandas(tmp_path_factory, rows, index, separator, encoding, quoting):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    pandas.DataFrame(rows, columns=["file", "label"]).to_csv(
        path, sep=separator, index=index, encoding=encoding, quoting=quoting
    )
    check(
        path,
        lambda path: [(row["file"], row["label"]) for row in read_table(path, ["file", "label"])],
        rows,
        may_refuse=False,
    )


@pytest.mark.parametrize(
    "rows",
    ['a.mp4,"row\nb.mp4,swim', 'a.mp4,"row\nb.mp4,"swim', 'a.mp4,"row\nb.mp4,swim"', 'a.mp4,row,"x\nb.mp4,swim,5"'],
)
def test_an_unclosed_quote_drops_no_row(tmp_path, rows):
    (path := tmp_path / "table.csv").write_text(f"file,label,note\n{rows}\nc.mp4,run")
    with pytest.raises(ZsarError, match="line 2: a quote is not closed"):
        read_table(path, ["file", "label"])


def test_a_note_may_have_several_lines_and_a_quote_a_space_after_it(tmp_path):
    (path := tmp_path / "table.csv").write_text('file,label,note\n"a.mp4" , row,"one\ntwo"\nb.mp4,swim')
    assert [row["file"] for row in read_table(path, ["file", "label"])] == ["a.mp4", "b.mp4"]


@pytest.mark.parametrize(("text", "labels"), [('"action"\ncut', ["action", "cut"]), ('"action"\n"cut"', ["cut"])])
def test_quotes_tell_a_first_label_from_a_header(tmp_path, text, labels):
    (path := tmp_path / "labels.txt").write_text(text)
    assert read_labels(path) == labels
