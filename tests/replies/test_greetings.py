"""Whether a first request is answered does not depend on the greetings before it."""

import pytest
from support.helpers import conversations, numbered, trained

from rejoinder.core.conversation import Message
from rejoinder.examples.context import Context
from rejoinder.examples.history import History
from rejoinder.replies.build.silence import learn_on_topic
from rejoinder.replies.greetings import Greetings, first_request
from rejoinder.sample import invent_history

BOT = ("bot", "Welcome to the shop! I am Ava, your virtual assistant.")
HI, GREETING = ("customer", "hi"), ("agent", "Hello, how can I help you today?")
OPENINGS = [[], [BOT], [GREETING], [HI], [HI, GREETING], [BOT, ("customer", "hola"), GREETING]]


def context(*messages):
    return Context.of([Message(*message) for message in messages])


def record(*messages):
    return {"messages": [{"role": role, "text": text} for role, text in messages]}


@pytest.mark.parametrize("opening", OPENINGS)
def test_the_first_request_is_found_behind_any_greetings(opening):
    assert first_request(context(*opening, ("customer", "Refund please"))) == ("Refund please",)


def test_a_later_message_is_no_first_request():
    start = ("customer", "I want a refund"), ("agent", "One moment."), ("customer", "ok")
    assert not first_request(context(*start, ("agent", "Which item?"), ("customer", "The tent")))
    assert not first_request(context(GREETING, HI))


def test_the_usual_greeting_keeps_no_customers_details():
    records = [
        record(
            HI,
            ("bot", f"Welcome back, user{i // 3}! Ask away."),
            ("customer", "A refund"),
            GREETING,
        )
        for i in range(30)
    ]
    examples = History.of(conversations(numbered(records))).examples
    assert learn_on_topic(examples, 0).greetings == Greetings("hi", "Welcome back, Ask away.")


@pytest.mark.slow
@pytest.mark.parametrize("usual", [[], [HI, BOT]])
def test_a_question_is_at_least_as_sure_as_behind_the_usual_greetings(tmp_path, usual):
    records = [
        record(*usual, *((m["role"], m["text"]) for m in own["messages"]))
        for own in invent_history(120, seed=2)
        if own["messages"][0]["role"] == "customer"
    ]
    workspace = trained(tmp_path, records)

    def sureness(opening, text):
        return sum(s.confidence for s in workspace.suggest(record(*opening, ("customer", text))))

    expected = sureness(usual, "Where is my order?")
    assert expected > 0
    for opening in ([], [BOT], [GREETING], [HI]):
        assert sureness(opening, "Where is my order?") >= expected - 0.001
        assert sureness(opening, "Who painted the Sistine Chapel ceiling?") == 0
