"""Where Chatwoot differs from other desks."""

import json

import pytest
from support.desk_clients import note, pull
from support.fake_desks import only
from support.fake_desks.base import AGENT, CUSTOMER, iso
from support.helpers import changeable, write

from rejoinder.core.conversation import Suggestion
from rejoinder.core.errors import InputError
from rejoinder.helpdesks import chatwoot
from rejoinder.helpdesks.exchanges import CleanedTicket
from rejoinder.text.markdown import markdown_to_text

pytestmark = only(["chatwoot"])

QUESTION = "Where is my parcel? It has not arrived."
WRITTEN = "Hi Ben,\\\nsee <https://shop.example/me> or [the **guide**](https://shop.example/guide)."
SEEN = "Hi Ben,\nsee https://shop.example/me or the guide (https://shop.example/guide)."
ECHO = {"sender": None, "content_attributes": {"external_echo": True}}
IN_WIDGET = {"sender": CUSTOMER, "assignee": AGENT, "channel": "Channel::WebWidget"}


def said(ticket):
    return [(message.role, message.text) for message in ticket.conversation.messages]


def waits(desk, key):
    return bool(CleanedTicket.of(desk.ticket(key)).waiting)


def test_only_what_the_editor_wrote_is_markdown(fake, desk):
    cases = {
        WRITTEN: SEEN,
        "One.\n\n\\\n\\\nTwo.\\\n\nSteps:\\\n* Unplug": "One.\n\nTwo.\n\nSteps:\n\n- Unplug",
        "[@Tom Bell](mention://user/9/Tom%20Bell) 2 \\* 3 &amp; <b>": "@Tom Bell 2 * 3 & <b>",
        "**https://x.example/_a_/b** <https://x.example/ä%20b>": (
            "https://x.example/_a_/b https://x.example/ä%20b"
        ),
        "Open `a\\*b` in C:\\Temp\\": "Open a\\*b in C:\\Temp\\",
        "*Bye*\n--\nTom ![](https://x.example/logo.png)": "Bye\n--\nTom",
        "[1]: https://x.example": "[1]: https://x.example",
    }
    key, plain = fake.add_ticket(), "C:\\new\\\n__init__ *and* <https://x.example>"
    for written in cases:
        fake.agent_says(key, written)
    fake.customer_says(key, plain)
    fake.say(key, "agent", plain, fields=ECHO)
    fake.say(key, "agent", plain, fields={"content_type": "incoming_email"})
    assert [text for _, text in said(desk.ticket(key))] == [*cases.values(), plain, plain, plain]


def test_canned_responses_are_markdown(fake, desk):
    fake.add_macro("a", "Hi {{contact.name}},\\\n[track it](https://x.example/{{conversation.id}})")
    fake.add_macro("b", "Type **{\u200b{name}}**")
    assert [macro.text for macro in desk.macros()] == [
        "Hi [full name],\ntrack it (https://x.example/[ticket number])",
        "Type {{name}}",
    ]


def test_a_note_shows_a_suggestion_as_it_is(fake, desk):
    text = "Delete *.tmp, *.log and __pycache__ in C:\\a\\\n# 1: https://x.example/_a_/b"
    note(desk, fake.add_ticket("Hello?"), [Suggestion("a", text, 0.5)])
    assert markdown_to_text(fake.notes()[0], is_message=True).endswith(text)


def test_a_reply_from_the_phone_answers_and_an_undelivered_one_does_not(fake, desk):
    echoed, failed = fake.add_ticket(QUESTION), fake.add_ticket(QUESTION, "On Friday.")
    fake.say(echoed, "agent", "On Friday.", fields=ECHO)
    _, position = pull(desk)
    fake.cases[failed].said[-1].fields["status"] = "failed"
    assert (waits(desk, echoed), waits(desk, failed)) == (False, True)
    assert [*pull(desk, position)[0]] == [failed]


def test_a_campaign_is_no_agents_reply(fake, desk):
    campaign, mail = keys = fake.add_ticket(), fake.add_ticket()
    fake.change(campaign, meta=IN_WIDGET)
    for key in keys:
        fake.agent_says(key, "Need help choosing?")
        fake.customer_says(key, "Yes")
        fake.agent_says(key, "Take the blue one.")
    assert [role for role, _ in said(desk.ticket(campaign))] == ["bot", "customer", "agent"]
    assert said(desk.ticket(mail))[0][0] == "agent"


def test_a_conversation_waits_once_the_bot_hands_it_over(fake, desk):
    key = fake.add_ticket(QUESTION)
    for status in "snoozed", "pending":
        fake.change(key, status=status)
        assert not waits(desk, key)
    _, position = pull(desk)
    fake.change(key, status="open")
    assert pull(desk, position)[0][key].is_open
    event = {"event": "conversation_status_changed", "id": int(key), "status": "open"}
    assert (desk.ticket_in(event), desk.ticket_in(event | {"status": "resolved"})) == (key, None)


@pytest.mark.parametrize("has_ranges", [True, False])
def test_no_message_of_a_long_conversation_is_skipped(fake, desk, monkeypatch, has_ranges):
    key = fake.add_ticket(*map(str, range(70)))
    fake.has_ranges, fake.range_size = has_ranges, 30
    monkeypatch.setattr(chatwoot, "_PER_RANGE", 30)
    for number, message in enumerate(fake.cases[key].said if has_ranges else ()):
        message.time -= 60 * (number * 37 % 70)  # as after a migration
    assert len(desk.ticket(key).message_keys) == 70


def test_a_missing_permission_is_not_blamed_on_the_token(fake, desk):
    fake.change(key := fake.add_ticket(QUESTION), inbox_id=5)
    with pytest.raises(InputError, match="Add them to the inbox") as refusal:
        desk.ticket(key)
    assert "nginx" not in str(refusal.value)


def test_an_inbox_that_is_added_later_is_named(fake, desk):
    key = fake.add_ticket(QUESTION)
    assert desk.ticket(key).conversation.inbox == "Website"
    fake.inboxes[5] = "Returns"
    fake.change(key, inbox_id=5)
    assert desk.ticket(key).conversation.inbox == "Returns"


@pytest.mark.slow
def test_pulling_again_mends_what_was_stored_as_markdown(fake, empty, tmp_path):
    fake.now = iter(range(1_772_442_000, 1_772_443_000, 60)).__next__
    key = fake.add_ticket(QUESTION, WRITTEN, "Thanks", "**Sure**")
    fake.say(key, "agent", "Bye", fields=ECHO)
    fake.say(key, "agent", "Rate us", fields={"status": "failed"})
    roles = ["customer", "agent", "customer", "agent", "bot", "agent"]
    old = [
        {"role": role, "text": each.text, "time": iso(each.time)}
        for role, each in zip(roles, fake.cases[key].said, strict=True)
    ]
    empty.import_files(write(tmp_path / "old.jsonl", [{"id": key, "messages": old}]))
    summary = empty.pull("chatwoot", fake.url, account=7)
    assert (summary.added, summary.updated, summary.notices, summary.skipped) == (0, 1, [], [])
    [stored] = empty.export()
    assert [(m["role"], m["text"]) for m in stored["messages"]][1:] == [
        ("agent", SEEN),
        ("customer", "Thanks"),
        ("agent", "Sure"),
        ("agent", "Bye"),
        ("system", "Rate us"),
    ]


@pytest.mark.slow
def test_watch_offers_what_is_limited_to_the_inbox_or_the_team(fake, shop, tmp_path):
    workspace = changeable(shop, tmp_path)
    scopes = {
        "zebra": {"inboxes": ["trade"]},
        "walrus": {"inboxes": ["4"]},
        "heron": {"teams": ["Billing"]},
        "otter": {"teams": ["12"]},
    }
    macros = [{"text": f"Your {name} is fed daily."} | scope for name, scope in scopes.items()]
    (file := tmp_path / "macros.json").write_text(json.dumps(macros))
    workspace.templates.import_file(file, approve=True)
    inside, outside = ({name: fake.add_ticket(f"My {name}?") for name in scopes} for _ in "ab")
    for key in inside.values():
        fake.change(key, inbox_id=4, meta={"team": {"id": 12, "name": "billing"}})
    workspace.watch("chatwoot", fake.url, account=7, once=True, always=True)
    assert all(f"Your {name}" in fake.notes(key)[0] for name, key in inside.items())
    assert not any("fed daily" in text for key in outside.values() for text in fake.notes(key))


@pytest.mark.slow
def test_a_pulled_inboxs_past_answers_reach_a_note_once_it_is_open(fake, shop, tmp_path):
    workspace, question = changeable(shop, tmp_path), "My kettle shows error E42 and will not boil."
    fix = "Error E42 means **limescale** on the sensor. Descale the kettle with vinegar."
    fake.close(fake.add_ticket(question, fix))
    workspace.pull("chatwoot", fake.url, account=7)
    workspace.train()
    for is_open in False, True:
        if is_open:
            workspace.rules.open_inbox("Website")
        key = fake.add_ticket(question)
        workspace.watch("chatwoot", fake.url, account=7, once=True, always=True)
        assert ("means limescale on" in fake.notes(key)[0]) == is_open
