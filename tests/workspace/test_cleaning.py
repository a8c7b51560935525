"""Cleaning the stored history again."""

import json

import pytest
from support.helpers import chat, invoke, on_both
from support.memory_desk import stored_bytes

from rejoinder.core.conversation import Conversation
from rejoinder.store import conversations as stored
from rejoinder.workspace import cleaning
from rejoinder.workspace.cleaning import clean_again

CUT = {"text": "Hello,", "raw": "<div>Hello,</div><div>My lamp flickers.</div>"}
SIGNED = {"text": "It ships today.\n-- \nShop Ltd"}
CARD = {"text": "Please use 4111 1111 1111 1111"}


def ticket(*messages, id="1"):
    listed = [{"role": "customer"} | message for message in messages]
    return Conversation.from_record({"id": id, "messages": listed})


def store(workspace, *conversations):
    """Store them as they are, as other rules might have."""
    with workspace._folder.database(create=True).writing() as connection:
        stored.save(connection, conversations)


def texts(workspace):
    return [[m["text"] for m in record["messages"]] for record in workspace.export()]


@on_both
def test_the_history_is_cleaned_once_and_the_changes_are_reported(empty):
    store(empty, ticket(CUT, SIGNED), ticket({"text": "Hi"}, id="2"), ticket(CARD, id="3"))
    before = list(empty.export(raw=True))
    preview = json.loads(invoke("-w", empty.path, "clean", "--dry-run", "--json").stdout)
    assert list(empty.export(raw=True)) == before

    summary = empty.clean()
    assert vars(summary) == preview
    assert (summary.conversations, summary.changed, summary.ids) == (3, 2, ["1", "3"])
    assert (summary.messages, summary.lengthened, summary.shortened, summary.masked) == (3, 1, 2, 1)
    assert "Run `rejoinder train`" in str(summary)
    assert texts(empty) == [
        ["Hello,\nMy lamp flickers.", "It ships today."],
        ["Hi"],
        ["Please use [card number]"],
    ]
    assert next(empty.export(raw=True))["messages"][1]["raw"] == SIGNED["text"]
    assert empty._folder.address or b"4111 1111" not in stored_bytes(empty)
    again = empty.clean()
    assert (again.changed, again.is_training_due) == (0, False)


@pytest.mark.parametrize(
    "message",
    [
        {"text": "Use the red one", "raw": "Use the <i>red</i> one"},
        {"text": "Use the red one", "raw": "Use the **red** one"},
        {"text": "Use <i> or **this**", "raw": "Use <i> or **this**\n-- \nShop Ltd"},
        {"text": "My lamp flickers", "raw": "Something else altogether"},
        {"text": "Yes, [code] works", "raw": "<p>Yes, 7391<b>54</b> works</p>"},
        {"text": "This is an automatic reply. I am out of the office until Monday."},
    ],
)
def test_no_markup_or_secret_comes_back_and_no_text_goes(message):
    assert clean_again(ticket(message)) == ticket(message)


def test_a_security_code_beside_a_masked_card_is_masked():
    [message] = clean_again(ticket({"text": "Please use [card number] 12/26 737"})).messages
    assert message.text == "Please use [card number] 12/26 [code]"


@on_both
def test_what_another_command_does_meanwhile_holds(empty, monkeypatch):
    store(empty, ticket(CUT), ticket(SIGNED, id="2"))

    def interrupted(conversation):
        if conversation.id == "2":
            monkeypatch.setattr(cleaning, "clean_again", clean_again)
            empty.forget(conversation="1")
            empty.conversations.add(chat(SIGNED["text"], "Thanks for that.", id="2"))
        return clean_again(conversation)

    monkeypatch.setattr(cleaning, "clean_again", interrupted)
    empty.clean()
    assert texts(empty) == [["It ships today.", "Thanks for that."]]


def test_a_run_that_stops_keeps_its_work_and_the_next_goes_on(empty, monkeypatch):
    def stop(stage, share):
        raise KeyboardInterrupt

    monkeypatch.setattr(stored, "_PAGE_SIZE", 2)
    store(empty, *(ticket(SIGNED, id=id) for id in "123"))
    with pytest.raises(KeyboardInterrupt):
        empty.clean(progress=stop)
    assert empty.clean().ids == ["3"]


def test_text_that_an_erasure_covers_is_not_brought_out(empty):
    empty.conversations.add(chat("Hello, my email is ana@post.example", id="0"))
    empty.forget(customer="ana@post.example")
    store(empty, ticket({"text": "Hello,", "raw": "Hello,\nmy email is ana@post.example"}))
    [notice] = empty.clean().notices
    assert "an erasure covers them: 1." in notice
    assert texts(empty) == [["Hello,"]]
