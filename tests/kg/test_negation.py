import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.labels import Label
from kg.negation import claim_of


@pytest.mark.parametrize(
    ("text", "affirmed", "denied"),
    [
        ("not cycling", "", "cycling"),
        ("NoFire", "", "fire"),
        ("no_fall", "", "fall"),
        ("there is no smoke", "", "smoke"),
        ("a person who isn't falling", "", "falling"),
        ("nobody is running", "", "running"),
        ("nobody", "", "a person"),
        ("cycling without a helmet", "cycling", "a helmet"),
        ("a worker who is not wearing a helmet", "a worker", "wearing a helmet"),
        ("neither sitting nor lying", "", "sitting or lying"),
    ],
)
def test_a_denial_is_parsed_out(text, affirmed, denied):
    assert claim_of(Label(text)) == (affirmed, denied)


@pytest.mark.parametrize(
    "text",
    [
        "tying a knot",
        "taking notes",
        "a no-look pass",
        "shaking the head no",
        "blowing the nose",
        "dancing (not ballet)",
    ],
)
def test_other_labels_deny_nothing(text):
    assert claim_of(Label(text)) == (Label(text).phrase, "")


@given(
    st.lists(st.sampled_from(["riding", "knot", "horse", "nose", "piano", "notice", "canoe"]), min_size=1, max_size=4),
    st.sampled_from(["not", "no", "Not", "never", "without", "someone is not", "there is no"]),
    st.sampled_from(" _"),
)
def test_any_denial_of_a_label_denies_just_that_label(words, denial, gap):
    plain = Label(gap.join(words))
    assert claim_of(plain).denied == ""
    assert claim_of(Label(f"{denial}{gap}{plain.text}")) == ("", plain.phrase)
