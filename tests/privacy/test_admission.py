"""The three-customer rule, and the remarks that stay out in spite of it."""

import pytest
from support.helpers import chat, conversations
from support.redacting import CUSTOMERS, pool

from rejoinder.examples.history import History


def test_a_wording_needs_three_different_customers():
    remark = chat("Why?", "Your husband was mistaken about that", customer="Ana Ruiz")
    assert pool([remark] * 5) == set()
    assert pool([remark] * 5, min_customers=1) == {"Your husband was mistaken about that"}
    assert len(pool([chat("Why?", "It is on its way", customer=c) for c in CUSTOMERS[:3]])) == 1


def test_a_remark_cannot_ride_on_a_common_reply():
    usual = "I have sent a new parcel and it should be with you very soon"
    records = [chat("Late", usual)] * 5 + [chat("Late", f"{usual} despite the divorce")]
    records += [chat("Hi", f"{word} despite divorce") for word in ("Fine", "Good", "Well")]
    assert pool(records) == {usual}


def test_another_number_or_negation_is_no_support():
    records = [chat("Can I?", f"You {can} send the parcel back to us") for can in ("can", "can")]
    assert pool([*records, chat("Can I?", "You can not send the parcel back to us")]) == set()


def test_any_shared_clue_makes_conversations_one_customers():
    reply = "We told kowalczyk in wolverhampton"
    named = [chat("Hi", reply, customer=name) for name in ("Lena Vogt", "Vogt, Lena", "L. Vogt")]
    for record in named[1:]:
        record["messages"][0]["contact"] = "lena@example.com"
    unnamed = [chat("It is account 55512345", reply)] * 3
    for records in (named, unnamed):
        assert pool(records) == set()
        assert "kowalczyk" not in History.of(conversations(records)).non_name_words


@pytest.mark.parametrize(
    ("standard", "remark"),
    [
        (["Your flight is booked.", "Enjoy your trip!"], "I hope your surgery goes well."),
        (["The doctor can see you.", "Get well soon!"], "Enjoy your trip!"),
        (["Your prescription is ready.", "Fast before your surgery."], "Sorry about your cancer."),
        (["What is your mother's maiden name?", "Happy holidays!"], "Say hello to your mother!"),
    ],
)
def test_a_business_keeps_the_standard_replies_of_its_own_trade(standard, remark):
    assert pool([chat("Hi", reply) for reply in [*standard, remark] * 4]) == set(standard)
