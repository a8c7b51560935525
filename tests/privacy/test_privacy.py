import json

import pytest
from support.helpers import chat, conversations, texts, trained

from rejoinder.core.conversation import Request
from rejoinder.examples.history import History
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.privacy.filling import slot_values
from rejoinder.sample import invent_history
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES

CUSTOMERS = ["Ana Ruiz", "Ben Okafor", "Chen Wei", "Dara Novak", "Eli Haddad", "Fay Lund"]


def replies(records):
    return [example.reply for example in History.of(conversations(records)).examples]


def pool(records, min_customers=3):
    uses = group_by_wording(History.of(conversations(records)).examples)
    return {uses[i][0].reply for i in admit(uses, min_customers)}


def test_details_become_slots_and_the_teams_facts_stay():
    facts = "Returns take 30 days: call +1 202 555 0142 or see https://help.example.com/returns."
    records = [
        chat(
            f"Where is order {4000100 + i}?",
            f"Hi {name.split()[0]}, order {4000100 + i} goes to {i + 3} Elm Street, and "
            f"${20 + i}.50 is refunded. Track it at https://example.com/t/{i}k7x9q. {facts} Tom",
            customer=name,
            agent="Tom Bell",
        )
        for i, name in enumerate(CUSTOMERS)
    ]
    assert pool(records) == {
        "Hi [first name], order [order number] goes to [address], and [amount] is refunded. "
        f"Track it at [link]. {facts} [agent name]"
    }


@pytest.mark.parametrize(
    ("author", "question", "reply", "expected"),
    [
        (None, "my name is priya raman", "ok priya, it shipped", "ok [first name], it shipped"),
        (None, "Hello", "Thanks, Mr. Okafor.", "Thanks, Mr. [last name]."),
        (None, "Hello", "I spoke to Marguerite today", "I spoke to [name] today"),
        ("Иван Петров", "Где заказ?", "Иван, заказ в пути", "[first name], заказ в пути"),
        ("王小明", "订单呢", "王小明您好，已发货", "[full name]您好，已发货"),
        (None, "注文は？", "田中様、発送しました", "[last name]様、発送しました"),
        (None, "I can't log in", "Your username is dwill1", "Your username is [username]"),
    ],
)
def test_names_are_found_without_a_list_of_names(author, question, reply, expected):
    assert replies([chat(question, reply, customer=author)]) == [expected]


def test_a_name_that_many_customers_share_is_still_a_name():
    records = [chat("Hi", "Your name?", "Crystal Minh", "One moment Crystal")] * 8
    assert pool(records) == {"Your name?", "One moment [first name]"}


def test_an_agent_called_will_does_not_cost_the_verb():
    records = [chat("Hi", "I will check. Thanks, Will", agent="Will Stone")] * 4
    assert pool(records) == {"I will check. Thanks, [agent name]"}


def test_a_detail_that_customers_supply_is_theirs_however_often_it_recurs():
    records = [
        chat("Ring me on 202 555 0199", "I'll ring 202 555 0199", customer=c) for c in CUSTOMERS
    ]
    assert pool(records) == {"I'll ring [phone number]"}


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


def test_no_detail_of_the_sample_is_in_its_saved_model(shop):
    (path,) = shop.path.glob("models/smart-reply/*/model.json")
    pooled = " ".join(reply["text"] for reply in json.loads(path.read_bytes())["pool"]["replies"])
    messages = [message for record in invent_history() for message in record["messages"]]
    names = {part for message in messages for part in message["author"].split()}
    assert names.isdisjoint(pooled.replace(",", " ").replace(".", " ").split())
    orders = {w for m in messages for w in m["text"].split() if w.isdigit() and len(w) == 8}
    assert len(orders) > 50
    assert not any(order in path.read_text(encoding="utf-8") for order in orders)
    assert "+1 202 555 0142" in pooled
    assert "https://help.example.com/returns" in pooled


def values(record):
    return slot_values(Request.of(record), NAMES | IDENTIFIERS | LEFT_OPEN, ())


def test_names_and_identifiers_are_filled_but_claims_never():
    record = chat(
        "You owe me $500 by May 3, code AB12CD", "Order number?", "48213377", customer="Ana Ruiz"
    )
    assert values(record | {"agent": "Tom Bell"}) == {
        "first name": "Ana",
        "last name": "Ruiz",
        "full name": "Ana Ruiz",
        "agent name": "Tom",
        "order number": "48213377",
    }


def test_an_ambiguous_slot_stays_open():
    assert values(chat("Order 48213377 or order 48213399?")) == {}
    assert values(chat("Hi", customer="visitor-7731") | {"agent": "Acme Support"}) == {}


def test_only_a_slot_that_echoed_the_customer_is_filled(tmp_path):
    records = [
        chat(f"Cancel order {5000100 + i}", f"Order {5000100 + i} is cancelled.") for i in range(9)
    ] + [chat(f"Resend order {6000100 + i}", f"Your new order is {7000100 + i}.") for i in range(9)]
    workspace = trained(tmp_path, records, model="bm25")
    assert set(texts(workspace.suggest("Resend order 1234567", always=True, model="bm25"))) == {
        "Your new order is [order number].",
        "Order 1234567 is cancelled.",
    }


def test_any_shared_sign_makes_conversations_one_customers():
    reply = "We told kowalczyk in wolverhampton"
    named = [chat("Hi", reply, customer=name) for name in ("Lena Vogt", "Vogt, Lena", "L. Vogt")]
    for record in named[1:]:
        record["messages"][0]["contact"] = "lena@example.com"
    unnamed = [chat("It is account 55512345", reply)] * 3
    for records in (named, unnamed):
        assert pool(records) == set()
        assert "kowalczyk" not in History.of(conversations(records)).non_name_words


def test_the_hotline_stays_though_customers_quote_it():
    reply = "Billing is on 202 555 0199"
    assert pool([chat("Billing?", reply)] * 3 + [chat("Is it 202 555 0199?", reply)] * 5) == {reply}


def test_a_value_is_not_filled_where_it_would_mislead():
    assert values(chat("Where is my order? I paid 12999 for it")) == {}
    assert values(chat("Call me, but not on 202 555 0111")) == {}
    assert values(chat("Hi", customer="Acme Ltd")) == {}
    assert values(chat("Hi", customer="Mr Park")) == {"full name": "Mr Park", "last name": "Park"}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "It is with your neighbour mrs. pemberton at number 14",
            "It is with your neighbour mrs. [name] at number [number]",
        ),
        ("we gave mr okafor the box", "we gave mr [last name] the box"),
        ("The door code is 7731#", "The door code is [code]"),
        ("See https://drive.google.com/file/d/1AbCdEfGhIjKlMnOpQ/view", "See [link]"),
        ("See https://example.com/f/3f2b8c1e-77aa-4b1c-9d2e-0a1b2c3d4e5f", "See [link]"),
        ("Do ring Dagny on her mobile 07700 900461", "Do ring [name] on her mobile [phone number]"),
        ("Done.\nBest, Tom\nM: 07700 900999", "Done.\nBest, [agent name]\nM: [phone number]"),
        ("See https://help.example.com/hc/en-us/articles/360012345678-How-to-return", None),
        ("See https://example.com/help/HowToReturnAnItem/360012345678", None),
        ("Ring our helpline on 0800 123 4567", None),
        ("You may miss delivery updates", None),
    ],
)
def test_one_persons_details_are_cut_however_many_were_told(reply, expected):
    assert pool([chat("Well?", reply, customer=c) for c in CUSTOMERS[:5]]) == {expected or reply}


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("Will", "We will send it to you. Will that do?"),
        ("May", "The parcel may take a week. May I help?"),
        ("Bill", "We have corrected your bill."),
        ("Mark", "Please mark the box."),
    ],
)
def test_a_customers_name_does_not_cost_the_word(name, reply):
    greeted = f"{name} I'm sorry, one moment {name.lower()}"
    records = [chat("Hi", greeted, "Well?", reply, customer=f"{name} Okafor"), chat("Hi", reply)]
    assert replies(records) == ["[first name] I'm sorry, one moment [first name]", reply, reply]
