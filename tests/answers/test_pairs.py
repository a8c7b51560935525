"""What is indexed of a ticket."""

import pytest
from support.helpers import conversations
from support.tickets import ticket

from rejoinder.answers.build.pairs import read_pairs

HEATER = "The heater switches itself off."


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Change the image to hub/server:4.0.0.b3948 and restart.", None),
        ("The bug arrived with build 0.10.0+b1774 of the hub.", None),
        ("Run python migrations/0023_add_index.py on the hub.", None),
        ("The hub needs Centos 7 and the Fabric script.", None),
        ("The hub's clock is mended in https://git.example.com/a/commit/9fk27dh3s8q1x7", None),
        ("Let the hub reach 52.71.84.157 first.", "Let the hub reach [number] first."),
        ("Hi Priya, thanks for writing. Unplug the hub overnight.", "Unplug the hub overnight."),
        ("Hi Priya, you must unplug the hub overnight.", "You must unplug the hub overnight."),
    ],
)
def test_facts_stay_and_courtesies_go(written, shown):
    asked = "My hub is stuck.\n\nRegards,\nPriya Nair"
    history = conversations([ticket("hub", asked, written, customer="Priya Nair")])
    [pair] = read_pairs(history)
    assert (pair.question.text, pair.answer) == ("My hub is stuck.", shown or written)


def test_a_question_is_not_what_worked():
    record = ticket("hub", HEATER, "Which heater model and mains socket is it?", "That worked.")
    [pair] = read_pairs(conversations([record]))
    assert pair.only_asks and pair.helped is None


@pytest.mark.parametrize(
    ("said", "helped"),
    [
        ("Thanks, that did the trick!", True),
        ("Danke, das hat geklappt.", True),
        ("问题解决了", True),
        ("I hope that works.", None),
        ("That works? I can't tell.", None),
        ("It's working now, isn’t it", None),
        ("It still fails.", False),
        ("Это не помогло.", False),
        ("还是不行", False),
    ],
)
def test_the_customers_next_message_says_whether_an_answer_helped(said, helped):
    record = ticket("heater", HEATER, "Blow dust from every rear vent.", said)
    [pair] = read_pairs(conversations([record]))
    assert pair.helped is helped
