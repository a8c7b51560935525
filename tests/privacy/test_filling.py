"""A slot is filled with what is plainly the customer's own, or stays open."""

import pytest
from support.helpers import chat, conversations, texts, trained

from rejoinder.core.conversation import Request
from rejoinder.examples.history import History
from rejoinder.privacy.filling import slot_values
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES

ORDER, MAIL, PHONE = "48213377", "ana@example.com", "202 555 0199"


def values(*said, wanted=NAMES | IDENTIFIERS, **fields):
    return slot_values(Request.of(chat(*said, **fields)), wanted, ())


@pytest.mark.parametrize(
    "text",
    [
        "I ordered 1000 labels",
        "I ordered 12345 labels",
        "I want to order 25000 labels",
        "I'd like to order XR50001",
        "My order is 1000 labels short",
        "an order of 2500 envelopes",
        "My order failed with error 40312",
        "I have had this account since 2019",
        "My account is Office365",
        "My phone is SM-G991B",
        "Ich habe 1000 Etiketten bestellt",
        "Hice un pedido de 1000 etiquetas",
        "Я заказал 1000 наклеек",
        f"My wife's order is {ORDER}",
        f"Her order number is {ORDER}",
        f"Orders {ORDER} and 48213399 are late",
        f"Order {ORDER} and 48213399 are late",
        f"Send the gift card to {MAIL}",
        f"Send it to\n{MAIL}",
        f"Send it to bo@example.com, {MAIL}",
        f"It is a present for my friend.\nEmail: {MAIL}",
        f"Email {MAIL} about it",
        f"I got an email from {MAIL}",
        f"He told me to email {MAIL}",
        f"My old email is {MAIL}",
        f"{MAIL} is my husband's",
        f'The message said "my email is {MAIL}"',
        f"Schicken Sie den Gutschein an {MAIL}",
        f"Envoyez la carte à {MAIL}",
        f"My wife's number is {PHONE}",
        f"Phone: {PHONE} (my wife's)",
        f"I called {PHONE} twice",
        f"Your phone number {PHONE} is dead",
        f"Someone rang me from {PHONE}",
        f"El teléfono de mi esposa es {PHONE}",
        f"Die Nummer meiner Frau ist {PHONE}",
        "我妻子的电话是13800138000",
        "Please pay it into account 55512345",
        "I was speaking with Marcus",
        "Speaking to Marcus, I got nowhere",
        "Her name is Marta",
        "The agent's name is Marcus Lee",
        "Recipient name: Marta Ruiz",
        "It is a gift.\nName: Marta Ruiz",
        "I am Marcus' wife",
        "I'm Canadian.",
        "This is Ridiculous!",
        "This is URGENT",
        "I think this is Outlook",
        "He said my name is Marcus",
        "my name is not on the parcel",
        "I talked to your colleague - Marcus",
    ],
)
def test_what_is_not_plainly_theirs_fills_nothing(text):
    assert values(text) == {}


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many did you order?", "12000"),
        ("How much was your order?", "12999"),
        ("When did you open your account?", "20190312"),
        ("What is your order number?", "No idea, I paid 12999"),
        ("What is the recipient's email?", MAIL),
        ("Where should it go?", MAIL),
        ("What is your email?", f"Use my wife's, {MAIL}"),
        ("Which number did you dial?", PHONE),
        ("What was the name of the agent?", "Marcus"),
        ("What is your wife's name?", "Marta Ruiz"),
        ("What is your last name?", "Okafor"),
        ("My name is Tom. How can I help?", "Marcus Lee promised a refund"),
        ("What is your name?", "I already told Marcus Lee"),
        ("Hi Marcus, how can I help?", "It is late"),
    ],
)
def test_an_answer_to_another_question_fills_nothing(question, answer):
    assert values("Hi", question, answer) == {}


@pytest.mark.parametrize(
    ("said", "slot", "value"),
    [
        ([f"Where is order {ORDER}?"], "order number", ORDER),
        ([f"What happened to order no. {ORDER}"], "order number", ORDER),
        (["Order #1000 never came"], "order number", "1000"),
        ([f"I ordered 1000 labels, order {ORDER}"], "order number", ORDER),
        ([f"It is a gift for my wife. My order number is {ORDER}."], "order number", ORDER),
        ([f"Meine Bestellnummer lautet {ORDER}"], "order number", ORDER),
        ([f"Mi número de pedido es {ORDER}"], "order number", ORDER),
        ([f"Ma commande n° {ORDER} est en retard"], "order number", ORDER),
        ([f"Номер моего заказа {ORDER}"], "order number", ORDER),
        ([f"我的订单号是{ORDER}"], "order number", ORDER),
        ([f"注文番号は{ORDER}です"], "order number", ORDER),
        (["Your order ID, please?", f"Sure, it's {ORDER}"], "order number", ORDER),
        (["Username, email and order ID?", f"ana7, {MAIL}, {ORDER}"], "order number", ORDER),
        (["Username, email and order ID?", f"ana7, {MAIL}, {ORDER}"], "username", "ana7"),
        (["Your name and account ID?", "Ana Ruiz AFG5674G"], "account number", "AFG5674G"),
        ([f"My e-mail address is {MAIL}"], "email address", MAIL),
        ([f"My email is {MAIL}. Send the gift to bo@example.com"], "email address", MAIL),
        ([f"You can reach me at {MAIL}."], "email address", MAIL),
        ([f"It is late.\nEmail: {MAIL}"], "email address", MAIL),
        ([f"Where is my parcel? {MAIL}"], "email address", MAIL),
        ([f"Meine E-Mail-Adresse ist {MAIL}"], "email address", MAIL),
        (["What is your email?", MAIL], "email address", MAIL),
        ([f"Call me on {PHONE}"], "phone number", PHONE),
        ([f"My number is {PHONE}, my wife's is 202 555 0111"], "phone number", PHONE),
        (["Which number can we reach you on?", PHONE], "phone number", PHONE),
        (["Hi, I'm Ana and I was speaking with Marcus"], "first name", "Ana"),
        (["Hello this is Ana Ruiz, my parcel is late"], "first name", "Ana"),
        (["My name is Ben"], "first name", "Ben"),
        (["Me llamo Ana"], "first name", "Ana"),
        (["It is late.\n\nThanks,\nAna"], "first name", "Ana"),
        (["It is late. - Ana"], "first name", "Ana"),
        (["My name is Tom. What is your name?", "sure, it's ana ruiz"], "first name", "Ana"),
    ],
)
def test_what_they_give_as_theirs_fills_its_slot(said, slot, value):
    assert values(*["Hi"][: len(said) - 1], *said).get(slot) == value


@pytest.mark.parametrize(
    ("contact", "expected"),
    [
        (MAIL, {"email address": MAIL}),
        ("+44 20 7946 0321", {"phone number": "+44 20 7946 0321"}),
        ("no-reply@forms.example.com", {}),
        ("visitor-7731", {}),
    ],
)
def test_the_contact_field_fills_unless_it_is_nobodys(contact, expected):
    record = chat("Send the gift card to bo@example.com")
    record["messages"][0]["contact"] = contact
    assert slot_values(Request.of(record), IDENTIFIERS, ()) == expected


def test_someone_whom_the_customer_names_is_still_cut():
    records = [chat("I was speaking with Marcus", "sorry that marcus hung up")]
    assert History.of(conversations(records)).examples[0].reply == "sorry that [name] hung up"


def test_a_suggestion_leaves_open_what_it_does_not_know(tmp_path):
    records = [
        chat(f"Where is order {5000100 + i}?", f"Hi {n}, order {5000100 + i} left.", customer=n)
        for i, n in enumerate(["Priya", "Mateusz", "Siobhan", "Kwame"])
    ]
    workspace = trained(tmp_path, records, model="bm25")

    def suggested(text):
        return texts(workspace.suggest(text, always=True, model="bm25"))

    assert suggested("I ordered 1000 labels. I was speaking with Marcus.") == [
        "Hi [first name], order [order number] left."
    ]
    assert suggested(f"I'm Ana. Where is order {ORDER}?") == [f"Hi Ana, order {ORDER} left."]


@pytest.mark.parametrize(
    "text",
    [
        f"my last order {ORDER} was fine but the new one has not come",
        f"Order {ORDER} came. Where is my other parcel?",
        f"my email {MAIL} was hacked, do not use it",
        f"My email is {MAIL}, but I can't access it.",
        f"My phone number {PHONE} is out of order",
        "It is late.\nRegards,\nAccounts Payable",
        "It is late.\nRegards,\nAcme Support",
        "Hello, this is Acme Logistics.",
    ],
)
def test_a_value_in_doubt_fills_nothing(text):
    assert values(text, wanted=NAMES - {"agent name"} | IDENTIFIERS) == {}


@pytest.mark.parametrize(
    ("text", "slot", "value"),
    [
        ("my name is ana and it is late", "first name", "Ana"),
        (f"My last order {ORDER} has not come", "order number", ORDER),
        (f"My order {ORDER} is broken, send a new one", "order number", ORDER),
        (f"My email a@example.org was hacked. My new email is {MAIL}", "email address", MAIL),
    ],
)
def test_a_complaint_alone_casts_no_doubt(text, slot, value):
    assert values(text).get(slot) == value


@pytest.mark.parametrize("author", ["Acme Logistics", "Holm & Sons", "Riverside Dental", "Billing"])
def test_a_company_is_not_greeted_but_its_writer_is(author):
    assert values("It is late.", wanted={"first name"}, customer=author) == {}
    signed = values("It is late.\nThanks,\nAna", wanted={"first name"}, customer=author)
    assert signed == {"first name": "Ana"}


def every_value(record):
    return slot_values(Request.of(record), NAMES | IDENTIFIERS | LEFT_OPEN, ())


def test_names_and_identifiers_are_filled_but_claims_never():
    record = chat(
        "You owe me $500 by May 3, code AB12CD", "Order number?", "48213377", customer="Ana Ruiz"
    )
    assert every_value(record | {"agent": "Tom Bell"}) == {
        "first name": "Ana",
        "last name": "Ruiz",
        "full name": "Ana Ruiz",
        "agent name": "Tom",
        "order number": "48213377",
    }


def test_an_ambiguous_slot_stays_open():
    assert every_value(chat("Order 48213377 or order 48213399?")) == {}
    assert every_value(chat("Hi", customer="visitor-7731") | {"agent": "Acme Support"}) == {}


def test_only_a_slot_that_echoed_the_customer_is_filled(tmp_path):
    records = [
        chat(f"Cancel order {5000100 + i}", f"Order {5000100 + i} is cancelled.") for i in range(9)
    ] + [chat(f"Resend order {6000100 + i}", f"Your new order is {7000100 + i}.") for i in range(9)]
    workspace = trained(tmp_path, records, model="bm25")
    assert set(texts(workspace.suggest("Resend order 1234567", always=True, model="bm25"))) == {
        "Your new order is [order number].",
        "Order 1234567 is cancelled.",
    }


def test_a_value_is_not_filled_where_it_would_mislead():
    assert every_value(chat("Where is my order? I paid 12999 for it")) == {}
    assert every_value(chat("Call me, but not on 202 555 0111")) == {}
    assert every_value(chat("Hi", customer="Acme Ltd")) == {}
    assert every_value(chat("Hi", customer="Mr Park")) == {
        "full name": "Mr Park",
        "last name": "Park",
    }
