import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.text.tokens import clauses, links_in, sentences, unaccented, words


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


@given(st.text(st.characters(max_codepoint=127), max_size=40))
@settings(derandomize=True)
def test_the_ascii_shortcut_gives_the_same_words(text):
    assert words(f"{text} é") == [*words(text), "é"]


def test_sentences_end_at_a_stop_and_a_space_unless_they_run_on():
    text = "It is 4.50.Is it? 好的。Yes\nBye"
    assert sentences(text) == ["It is 4.50.Is it? ", "好的。", "Yes\n", "Bye"]
    assert sentences(text, run_on=True) == ["It is 4.50.", "Is it? ", "好的。", "Yes\n", "Bye"]


@given(st.text("a1 .?。\n", max_size=20), st.booleans())
@settings(derandomize=True)
def test_sentences_join_up_to_the_text(text, run_on):
    assert "".join(sentences(text, run_on=run_on)) == text


def test_no_clause_ends_within_a_number_a_link_or_a_labelled_value():
    found = clauses("Hi, see a.example - total: $1,200. Note: done")
    assert [*map(str.strip, found)] == ["Hi", "see a.example", "total: $1,200", "Note:", "done"]


def test_accents_go_but_letters_stay():
    assert unaccented("błąd café ёлкой") == "blad cafe елкой"


def test_links_are_found_without_their_punctuation():
    assert links_in("See (a.example/x), or ana@example.com.") == {"a.example/x", "ana@example.com"}
