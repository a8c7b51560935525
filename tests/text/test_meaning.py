from rejoinder.text.meaning import (
    asks_yes_or_no,
    content_prefixes,
    courtesy_kind,
    is_pleasantry,
    negations_and_numbers,
    polarity,
    stemmed_content,
)


def test_negations_and_numbers_are_counted():
    assert negations_and_numbers("We can refund it in 5 days") == (0, ("5",))
    assert negations_and_numbers("We can't refund it in [number] days") == (1, ())
    assert negations_and_numbers("No problem, we can") == negations_and_numbers("We can")
    assert negations_and_numbers("我们不能退款") != negations_and_numbers("我们能退款")


def test_stems_ignore_politeness_but_not_substance():
    assert stemmed_content("thanks [first name].") == stemmed_content("Thank you [first name]")
    assert (
        stemmed_content("Have a great day!")
        == stemmed_content("Okay, have a good day.")
        != stemmed_content("Anything else?")
    )
    assert stemmed_content("May I have your name?") != stemmed_content("May I have your email?")
    assert is_pleasantry("Thank you, one moment please")
    assert not is_pleasantry("Thank you, what is the order number?")


def test_yes_no_questions_and_their_answers():
    assert all(map(asks_yes_or_no, ["can i return it", "Hi. Is it in stock?", "有货吗"]))
    assert not any(map(asks_yes_or_no, ["Where is it?", "It broke.", "¿Dónde está?"]))
    replies = ["Yes, no fee.", "We ship there.", "Sorry, we don't.", "Which one?", "Thanks!"]
    assert [*map(polarity, replies)] == [1, 1, -1, 0, 0]


def test_a_decimal_point_or_a_bare_mark_makes_no_sentence():
    assert polarity("Is it version 11.1?") == 0
    assert not asks_yes_or_no("??")


def test_pleasantries_have_a_kind():
    texts = "Thanks [first name]!", "谢谢", "Goodbye", "OK", "Thanks for the parcel"
    assert [*map(courtesy_kind, texts)] == ["<thanks>", "<thanks>", "<farewell>", "<agreeing>", ""]


def test_the_prefixes_that_stored_feedback_holds_are_stable():
    assert content_prefixes("Hi, my deliveries were refunded") == {"deliv", "were", "refun"}
    assert content_prefixes("Thank you!") == {"<thanks>"}
