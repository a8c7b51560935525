import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.privacy.details import find_details
from rejoinder.text.meaning import (
    asks_yes_or_no,
    content_stems,
    is_pleasantry,
    negations_and_numbers,
    polarity,
)
from rejoinder.text.ngrams import features, tokens
from rejoinder.text.overlap import f1, numbered, similar_pairs, word_f1
from rejoinder.text.tokens import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where's MY parcel?", ["where", "s", "my", "parcel"]),
        ("订单ABC在哪", ["订", "单", "abc", "在", "哪"]),
        ("मेरा ऑर्डर", ["मेरा", "ऑर्डर"]),
        ("Ｇｒößｅ", ["grösse"]),
        ("🙂", []),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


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


@pytest.mark.parametrize(
    ("text", "kind", "detail"),
    [
        ("Write to ana.r@example.com.", "email address", "ana.r@example.com"),
        ("See https://example.com/t?k=9f3a.", "link", "https://example.com/t?k=9f3a"),
        ("Call (202) 555-0142 today", "phone number", "(202) 555-0142"),
        ("Call +44 20 7946 0958.", "phone number", "+44 20 7946 0958"),
        ("It is 4111 1111 1111 1111", "card number", "4111 1111 1111 1111"),
        ("the card ending in 4242", "card number", "4242"),
        ("Your order #48213377 left", "order number", "48213377"),
        ("Order 112-3456789-1234567 left", "order number", "112-3456789-1234567"),
        ("您的订单48213377已发货", "order number", "48213377"),
        ("Account AFG5674G is open", "account number", "AFG5674G"),
        ("to 12 Elm Street, Dover, DE 19901 now", "address", "12 Elm Street, Dover, DE 19901"),
        ("an Lindenstraße 4 geschickt", "address", "Lindenstraße 4"),
        ("I refunded $19.24.", "amount", "$19.24"),
        ("Son 19,90 €", "amount", "19,90 €"),
        ("It comes on March 3rd.", "date", "March 3rd"),
        ("a 30-day trial", "number", "30"),
    ],
)
def test_details_are_found_whole(text, kind, detail):
    assert [(found.kind, found.text) for found in find_details(text)] == [(kind, detail)]


def test_negations_and_numbers_are_claims():
    assert negations_and_numbers("We can refund it in 5 days") == (0, ("5",))
    assert negations_and_numbers("We can't refund it in [number] days") == (1, ())
    assert negations_and_numbers("No problem, we can") == negations_and_numbers("We can")
    assert negations_and_numbers("我们不能退款") != negations_and_numbers("我们能退款")


def test_gist_ignores_politeness_but_not_substance():
    assert content_stems("thanks [first name].") == content_stems("Thank you [first name]")
    assert (
        content_stems("Have a great day!")
        == content_stems("Okay, have a good day.")
        != content_stems("Anything else?")
    )
    assert content_stems("May I have your name?") != content_stems("May I have your email?")
    assert is_pleasantry("Thank you, one moment please")
    assert not is_pleasantry("Thank you, what is the order number?")


def test_yes_no_questions_and_their_answers():
    assert all(map(asks_yes_or_no, ["can i return it", "Hi. Is it in stock?", "有货吗"]))
    assert not any(map(asks_yes_or_no, ["Where is it?", "It broke.", "¿Dónde está?"]))
    replies = ["Yes, no fee.", "We ship there.", "Sorry, we don't.", "Which one?", "Thanks!"]
    assert [*map(polarity, replies)] == [1, 1, -1, 0, 0]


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
