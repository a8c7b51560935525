"""Names are cut from replies, and the words that they resemble are not."""

import pytest
from support.helpers import chat
from support.redacting import pool, replies

from rejoinder.privacy.name_cues import name_asked_for


@pytest.mark.parametrize(
    ("author", "question", "reply", "expected"),
    [
        (None, "my name is priya raman", "ok priya, it shipped", "ok [first name], it shipped"),
        (None, "Hello", "Thanks, Mr. Okafor.", "Thanks, [title] [last name]."),
        ("Alexis Roe", "Hello", "Dr. Alexis is away today.", "Dr. [first name] is away today."),
        ("Alexis Roe", "Hello", "Thanks, Dr. Roe.", "Thanks, [title] [last name]."),
        (None, "Hallo", "Danke, Frau Yilmaz.", "Danke, [title] [last name]."),
        (None, "订单呢", "王先生，已发货", "[last name][title]，已发货"),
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


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ("Sure. May I have your name, please?", "first name"),
        ("Please provide your full name or account ID.", "full name"),
        ("What is your first and last name?", "full name"),
        ("Können Sie mir Ihren vollständigen Namen nennen?", "full name"),
        ("¿Cuál es su nombre?", "first name"),
        ("¿Cuál es su nombre de usuario?", None),
        ("Can I have your name and order number?", None),
        ("Can I have your name, username, order ID?", None),
        ("What is your account name?", None),
        ("Your name has been updated.", None),
    ],
)
def test_a_request_for_the_name_alone_is_told_from_other_talk_of_names(reply, asked):
    assert name_asked_for(reply) == asked
