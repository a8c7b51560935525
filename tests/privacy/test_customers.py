"""Who is one customer, for counting and for erasing."""

import random

import pytest
from support.helpers import chat, conversations

from rejoinder.privacy.customers import identify_customers
from rejoinder.privacy.lookup import AmbiguousCustomerError, find_customer
from rejoinder.privacy.ownership import typed_addresses

ANA = "ana@example.com"
NAMES = ["Ana Ruiz", "Ben Cole", "Chen Wei"]


def ticket(text="Hello", author=None, contact=None):
    return {"messages": [{"role": "customer", "text": text, "author": author, "contact": contact}]}


def count(*records):
    return len({*identify_customers(conversations(records))})


def found(who, *records):
    return sorted(find_customer(who, conversations(records)).conversations)


def choices(who, *records):
    with pytest.raises(AmbiguousCustomerError) as refusal:
        found(who, *records)
    return [value for choice in refusal.value.choices for value in choice.values()]


@pytest.mark.parametrize(
    ("turns", "owner"),
    [
        (["Where will you leave it? I am {}"], "own"),
        (["I got a gift card, and my work email is {}"], "own"),
        (["You can reach me at {} any time"], "own"),
        (["Name: Ana\nEmail: {}\nMessage: my wife's lamp broke"], "own"),
        (["From: Ana Ruiz <{}>\nIt broke"], "own"),
        (["It broke.\n\nAna Ruiz\n{}"], "own"),
        (["{} is my address"], "own"),
        (["Hi, {} here"], "own"),
        (["Thanks for your help, {}"], "unknown"),
        (["Mi correo es {}"], "own"),
        (["Hi", "What is your email?", "Sure, order 12 and {} I think"], "own"),
        (["Please send the gift card to {}"], "other"),
        (["Send the gift card to:\n{}"], "other"),
        (["My sister's email is {}"], "other"),
        (["Send my invoice to my colleague, {}"], "other"),
        (["I wrote to {} and heard nothing"], "other"),
        (["My email is not {}"], "other"),
        (["{} is my boss"], "other"),
        (["Hi", "What is the recipient's email?", "{}"], "unknown"),
        (["Please add {} to the plan"], "unknown"),
        (["Send it to {}"], "unknown"),
    ],
)
def test_whose_a_typed_address_is(turns, owner):
    [conversation] = conversations([chat(*(turn.format(ANA) for turn in turns))])
    assert [found[1:] for found in typed_addresses(conversation.messages)] == [(ANA, owner)]


@pytest.mark.parametrize("authors", [["Visitor 1", "Visitor 2", "Visitor 3"], [None] * 3, NAMES])
def test_those_who_give_one_address_as_their_own_are_one(authors):
    records = [ticket(f"My email is {ANA}", author) for author in authors]
    assert (count(*records), found("Ana@Example.com", *records)) == (1, [0, 1, 2])


def test_typing_someones_address_does_not_make_you_them():
    records = [ticket(f"Send the gift card to {ANA}", f"Visitor {i}") for i in range(2)]
    records += [ticket(f"Email: {ANA}", "Ben Cole", "ben@example.com"), ticket("Hi", NAMES[0], ANA)]
    assert count(*records[:2], records[3]) == 3
    assert (found(ANA, *records), found("ben@example.com", *records)) == ([3], [2])


def test_doubt_counts_as_one_and_erases_no_one():
    records = [ticket(f"Please add {ANA} to the plan", f"Visitor {i}") for i in range(3)]
    customer = find_customer(ANA, conversations(records))
    assert (count(*records), customer.conversations, customer.doubtful) == (1, set(), {0, 1, 2})


@pytest.mark.parametrize("form", ["no-reply@shop.example", "tickets@shop.example"])
def test_a_shared_address_is_no_one(form):
    by_author = [ticket("Hello", name, form) for name in NAMES]
    by_text = [ticket(f"Name: {name}\nMessage: hello", "Web form", form) for name in NAMES]
    by_address = [ticket(f"Email: c{i}@example.com", "Web form", form) for i in range(3)]
    assert (count(*by_author), count(*by_address)) == (3, 3)
    for records in (by_author, by_text):
        assert choices(form, *records) == [f"{name} <{form}>" for name in NAMES]
        assert found("Ben Cole", *records) == found(f"Ben Cole <{form}>", *records) == [1]
    assert found("c1@example.com", *by_address) == [1]


def test_those_at_a_shared_address_who_cannot_be_told_apart_are_one():
    named = [ticket("Hello", name, "tickets@shop.example") for name in NAMES]
    assert count(*named, *[ticket("Hello", None, "tickets@shop.example")] * 3) == 4


def test_one_address_under_spellings_of_a_name_is_one():
    records = [ticket("Hi", name, ANA) for name in ("Ana Ruiz", "A. Ruiz", "Ana", "Visitor 7")]
    assert (count(*records), found("Ruiz, Ana", *records)) == (1, [0, 1, 2, 3])


def test_namesakes_are_different():
    records = [ticket("Hi", "Ana Ruiz", contact) for contact in (ANA, "ruiz@example.org", None)]
    assert count(*records[:2]) == count(*records) == 2
    assert choices("ana ruiz", *records) == [ANA, "ruiz@example.org", "c2"]
    customer = find_customer(ANA, conversations(records))
    assert (customer.conversations, customer.doubtful, customer.keys) == ({0}, {2}, {ANA})


def test_conversations_with_nothing_to_link_them_are_different_customers():
    assert count(*[ticket("I am Ana Ruiz")] * 3) == count(*[ticket("Hi", "Visitor")] * 3) == 3
    assert count() == 0
    assert found("Visitor", ticket("Hi", "Visitor")) == []


def test_joining_a_thread_does_not_make_its_other_writers_you():
    ana, ben = ticket("Hi", NAMES[0], ANA), ticket("Me too", NAMES[1], "ben@example.com")
    assert found(ANA, ana, {"messages": ana["messages"] + ben["messages"]}, ben) == [0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_no_one_is_counted_twice_and_no_one_else_is_found(seed):
    rng = random.Random(seed)
    people = [(rng.choice(NAMES), f"p{i}@example.com") for i in range(6)]
    truth = [rng.randrange(6) for _ in range(30)]

    def written(name, address):
        gift = f"Send the gift card to {rng.choice(people)[1]}."
        return rng.choice(
            [
                ticket(gift, name, address),
                ticket(f"{gift} My email is {address}", f"Visitor {rng.random()}"),
                ticket(f"Email: {address}\n{gift}", name, "forms@shop.example"),
            ]
        )

    records = [written(*people[person]) for person in truth]
    keys = identify_customers(conversations(records))
    assert keys == [f"c{truth.index(person)}" for person in truth]
    for person, (_, address) in enumerate(people):
        assert found(address, *records) == [i for i, p in enumerate(truth) if p == person]


@pytest.mark.parametrize("authors", [["Visitor 1", "Visitor 2", "Visitor 3"], [None] * 3])
@pytest.mark.parametrize(
    "text", ["my phone number is 07700 90012{}", "my order number is 771234{}", "Username: kit4{}x"]
)
def test_those_who_give_one_identifier_as_their_own_count_as_one(authors, text):
    assert count(*(ticket(text.format(3), author) for author in authors)) == 1
    assert count(*(ticket(text.format(i), author) for i, author in enumerate(authors))) == 3


@pytest.mark.parametrize("role", ["contact@shop.example", "website@shop.example"])
def test_a_role_address_is_one_customers_only_under_one_name(role):
    unnamed, per = ticket("Hi", None, role), ticket("Hi", "Per Ek", role)
    assert choices(role, unnamed, unnamed) == ["c0", "c1"]
    assert choices(role, per, unnamed) == [f"Per Ek <{role}>", "c1"]
    assert len(choices(role, per, ticket("Hi", "Greta Ek", role))) == 2
    assert found(role, per, per) == [0, 1]


def test_a_first_name_links_no_one():
    david, known = ticket("Hi", "David"), ticket("Hi", "David", "david@one.example")
    assert choices("David", known, david, david) == ["david@one.example", "c1", "c2"]
    assert choices("david", david, david) == ["c0", "c1"]
    assert found("David", known, known) == found("@david", david, david) == [0, 1]
    assert found("David", david) == [0]


def test_a_phone_number_is_one_however_it_is_written():
    spellings = ["+447700900123", "+44 7700 900123", "0044 (0)7700-900123", "07700 900123"]
    records = [ticket("Hi", None, contact) for contact in spellings]
    assert count(*records, ticket("Hi", None, "+44 7700 900124")) == 2
    for who in spellings[:3]:
        customer = find_customer(who, conversations(records))
        assert (customer.conversations, customer.doubtful) == ({0, 1, 2}, {3})
