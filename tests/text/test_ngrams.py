import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.text.ngrams import features, tokens
from rejoinder.text.overlap import f1, numbered, similar_pairs, word_f1


def test_identifiers_are_reduced_to_their_shape():
    found = tokens("Order 48213377, code X9Z, 30 days? a@example.com [first name]")
    assert found == [
        "order", "<8 digits>", "code", "<code>", "30", "days", "?", "<address>", "[first name]"
    ]  # fmt: skip


@given(st.text(st.characters(max_codepoint=127, exclude_characters="@"), max_size=40))
@settings(derandomize=True)
def test_the_ascii_shortcut_gives_the_same_tokens(text):
    assert tokens(f"{text} é") == [*tokens(text), "é"]


def test_hashes_are_stable():
    assert zlib.crc32(b"parcel") in features("My parcel", pieces=False)
    text = "Hi Ana, order 48213377 isn't here! 包裹在哪里"
    assert sum(features(text, pieces=True)) == 89436396779


def test_word_f1_counts_repeats_and_skips_open_slots():
    assert word_f1("a a b", "a b c") == pytest.approx(2 / 3)
    assert word_f1("Thanks [first name]", "thanks") == 1
    assert word_f1("", "") == 0


@given(
    st.lists(
        st.lists(st.integers(0, 400).map(lambda n: str(n**2 // 400)), max_size=30), max_size=30
    )
)
@settings(derandomize=True, deadline=None, max_examples=30)
def test_similar_pairs_agrees_with_comparing_each_pair(wordings):
    sets = [numbered(wording) for wording in wordings]
    found = similar_pairs(sets, sets[::2], 0.21).toarray()
    for i, a in enumerate(sets):
        expected = [score * (score >= 0.21) for score in (f1(a, b) for b in sets[::2])]
        assert found[i].tolist() == pytest.approx(expected, abs=1e-4)
