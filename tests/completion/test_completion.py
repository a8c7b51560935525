import random

import numpy as np
import pytest

from rejoinder.completion.completer import Completer
from rejoinder.reply import Reply
from rejoinder.text.slots import fill_slots

REPLIES = [
    "Thanks [first name], let me look that up.",
    "Could you send me the order number?",
    "Your refund will arrive within 5 days.",
    "We cannot exchange sale items by post.",
    "",
    "All done. Is there anything else I can help with?",
    "I have written to [email address] about it.",
    "The parcel for [full name] left today.",
    "Delivery takes 3.5 hours on average.",
    "I'm sorry to hear that.",
    "您的退款将在五天内到账。",
    "Спасибо, сейчас проверю заказ.",
]


def complete(typed, replies=REPLIES, chances=None, values=None):
    chances = np.ones(len(replies)) if chances is None else np.array(chances, float)
    return Completer([*map(Reply, replies)]).complete(
        typed, chances, lambda reply: fill_slots(reply.text, values or {})
    )


def texts(*args, **kwargs):
    return [completion.text for completion in complete(*args, **kwargs)]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Could y", "Could you send me the order number?"),
        ("could YOU ", "could YOU send me the order number?"),
        ("Cuold you sned m", "Could you send me the order number?"),
        ("Your refn", "Your refund will arrive within 5 days."),
        ("Im sor", "Im sorry to hear that."),
        ("I’m sor", "I’m sorry to hear that."),
        ("All done, is th", "All done, is there anything else I can help with?"),
        ("Thanks Ana, ", "Thanks Ana, let me look that up."),
        ("Thanks Ana!", "Thanks Ana! let me look that up."),
        ("Thanks [first name], l", "Thanks [first name], let me look that up."),
        ("The parcel for Ana Ruiz ", "The parcel for Ana Ruiz left today."),
        ("I have written to ana@example.com ", "I have written to ana@example.com about it."),
        ("Fixed it. Is th", "Fixed it. Is there anything else I can help with?"),
        (
            "To begin with please just send me the",
            "To begin with please just send me the order number?",
        ),
        ("refund days", "Your refund will arrive within 5 days."),
        ("days refnud", "Your refund will arrive within 5 days."),
        ("您的退", "您的退款将在五天内到账。"),
        ("到账 退款", "您的退款将在五天内到账。"),
        ("спасибо сейчас прв", "спасибо сейчас проверю заказ."),
    ],
)
def test_what_was_typed_is_completed(typed, expected):
    assert texts(typed)[0] == expected


@pytest.mark.parametrize("typed", ["Th", "Thanks ", "Thanks A", "Thanks Ana"])
def test_slots_are_filled_from_the_conversation(typed):
    assert "Thanks Ana, let me look that up." in texts(typed, values={"first name": "Ana"})


def test_a_typed_name_stands_though_the_conversation_has_another():
    assert texts("Thanks Dan, ", values={"first name": "Ana"}) == [
        "Thanks Dan, let me look that up."
    ]


def test_the_conversation_decides_between_replies_that_begin_alike():
    replies = ["Your order has shipped.", "Your order was cancelled."]
    assert texts("Your o", replies, [9, 1]) == replies
    assert texts("Your o", replies, [1, 9]) == replies[::-1]


@pytest.mark.parametrize("typed", ["Your ref", "Well. Your refund w", "refund days", "Yuor refund"])
def test_a_reply_without_a_chance_is_never_drawn_on(typed):
    assert texts(typed)
    assert not texts(typed, chances=[place != 2 for place in range(len(REPLIES))])


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("Of course we will exchange sale items", "We cannot exchange sale items by post."),
        ("Sadly we will never exchange sale items", "We exchange sale items by post."),
        ("You have 60 days to send it", "There are 30 days to send it back."),
        ("Hi. We can exchange sale", "We can't exchange sale items."),
        ("Hi. It is not in st", "It is now in stock."),
        ("Hi. Delivery takes 3 ", "Delivery takes 3.5 hours."),
        ("Hi. Delivery takes 300 ", "Delivery takes 30 hours."),
    ],
)
def test_no_negation_or_number_is_lost_or_changed(typed, reply):
    assert not texts(typed, [reply])


def test_a_suggestion_stops_where_the_likely_replies_part():
    endings = ["Let me check.", "What happened?", "Which item?", "When was it?", "Who sent it?"]
    assert (
        texts("So", [f"Sorry to hear that. {end}" for end in endings])[0] == "Sorry to hear that."
    )


def test_suggestions_differ_in_more_than_case_and_their_last_mark():
    replies = ["One moment please.", "One moment Please!", "One more thing."]
    assert texts("One m", replies, [5, 4, 1]) == [replies[0], replies[2]]


def test_a_suggestion_does_not_stop_short_of_its_sentences_negation():
    replies = [f"We take returns, but not {kind}." for kind in ("hats", "socks", "food", "soap")]
    assert {*texts("We t", replies)} < {*replies}


@pytest.mark.parametrize(
    "typed",
    ["", "   ", "[", "[[]](", "\0", "Zzyzx ", "I'm sorry to hear that", "I'm sorry to hear that. "],
)
def test_nothing_is_offered_where_nothing_can_be_added(typed):
    assert not texts(typed)


def test_a_very_long_text_is_continued_from_its_end():
    typed = "word " * 200_000 + "end. Could you s"
    assert texts(typed) == [typed + "end me the order number?"]
    assert not texts("a" * 1_000_000)
    assert not texts("refund" + " " * 1_000_000 + "days")


@pytest.mark.parametrize("replies", [[], [""], ["?!"]])
def test_a_pool_without_words_offers_nothing(replies):
    assert not texts("Hello", replies)


def test_every_beginning_of_a_reply_is_continued_exactly():
    for reply in REPLIES[1:4] + REPLIES[9:]:
        for cut in range(1, len(reply) - 1):
            assert reply in texts(reply[:cut], [reply]), reply[:cut]


def test_any_input_gets_at_most_three_distinct_completions():
    rng, completer = random.Random(0), Completer([*map(Reply, REPLIES)])
    bits = [*" ".join(REPLIES).split(), *"[]'@.,\n\0ßİ😀 ", "́"]
    for _ in range(1000):
        typed = rng.choice(["", " "]).join(rng.choices(bits, k=rng.randint(1, 4)))
        found = completer.complete(typed, np.ones(len(REPLIES)), lambda reply: reply.text)
        assert len({typed, *(completion.text for completion in found)}) == len(found) + 1 <= 4
        chances = [completion.confidence for completion in found]
        assert all(0 < chance <= 1 for chance in chances)
        assert chances == sorted(chances, reverse=True)
