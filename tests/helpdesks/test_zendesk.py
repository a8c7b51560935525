"""Where Zendesk has ways of its own: chats, merges, tokens, dynamic content and webhooks."""

import json
import time
from itertools import count
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from support.desk_clients import note, pull
from support.fake_desks import only
from support.fake_desks.zendesk import BRAND, GROUP
from support.mailboxes import said
from support.serving import copied

from rejoinder.helpdesks import zendesk
from rejoinder.helpdesks.exchanges import CleanedTicket
from rejoinder.server.refusals import explain_errors
from rejoinder.server.routes import webhooks

pytestmark = only(["zendesk"])

QUESTION = "Where is my parcel? It has not arrived."
OPENING = ("note", "Conversation with Ana Ruiz")
MERGED = 'Request #2 "Again" was closed and merged into this request.'
NOTICE = f"{MERGED} Last comment in request #2:\n\nI live at 4 Elm Road."


@pytest.fixture(autouse=True)
def _ticking(fake):
    """Date each change a second after the one before."""
    fake.now = count(int(time.time()) - 100).__next__


def waits(desk, key):
    return bool(CleanedTicket.of(desk.ticket(key)).waiting)


def stored(workspace, fake, **options):
    workspace.pull("zendesk", fake.url, **options)
    [conversation] = workspace.conversations.newest()
    return said(conversation)


def test_a_live_chat_is_read_and_keeps_its_keys_once_it_has_a_transcript(fake, desk):
    key = fake.start_chat(QUESTION)
    turns = [("bot", "One moment."), ("agent", "Which order?")]
    turns += [("customer", "(09:14:09) Tom Bell: You get a refund.")]
    turns += [("customer", f"Line {number}") for number in range(10)]
    for turn in turns:
        fake.chat(key, *turn)
    live = desk.ticket(key)
    assert said(live.conversation) == [OPENING, ("customer", QUESTION), *turns]
    assert {m.contact for m in live.conversation.messages if m.role == "customer"} == {
        "ana@example.com"
    }
    fake.end_chat(key)
    ended = desk.ticket(key)
    assert (ended.conversation, ended.message_keys) == (live.conversation, live.message_keys)


@pytest.mark.parametrize("refusal", [None, 403, 404])
def test_nobody_waits_in_an_ended_chat_until_the_customer_is_back(fake, desk, refusal):
    key = fake.start_chat(QUESTION)
    if refusal:
        fake.fail(refusal, "conversation_log", times=9)
    fake.end_chat(key)
    assert said(desk.ticket(key).conversation) == [OPENING, ("customer", QUESTION)]
    assert not waits(desk, key)
    fake.customer_says(key, "Any news?") if refusal else fake.chat(key, "customer", "Any news?")
    assert waits(desk, key)


@pytest.mark.slow
def test_watch_follows_a_chat_that_the_export_does_not_show(fake, shop, tmp_path):
    workspace, key = copied(shop, tmp_path), fake.start_chat(QUESTION)

    def watch():
        summary = workspace.watch("zendesk", fake.url, once=True, always=True)
        return summary.noted, summary.recorded

    assert [watch(), watch()] == [(1, 0), (0, 0)]
    fake.chat(key, "agent", "It is on its way.")
    asked = fake.chat(key, "customer", "Can I have a refund instead?")
    assert watch() == (1, 1) and f"message {asked}:" in fake.notes()[-1]
    fake.chat(key, "customer", "Hello?")
    fake.end_chat(key)
    assert watch() == (0, 0) and not fake.tokens


@pytest.mark.parametrize("end", ["transcript", "silence", "deletion", "fault"])
def test_a_chat_is_not_followed_for_ever(fake, desk, monkeypatch, end):
    key = fake.start_chat(QUESTION)
    tickets, position = pull(desk, pull(desk)[1])
    assert key in tickets
    if end == "silence":
        monkeypatch.setattr(zendesk.chats, "time", lambda: time.time() + 3600)
    elif end == "fault":
        fake.fail(500, "/tickets/1", times=99)
    else:
        fake.end_chat(key) if end == "transcript" else fake.delete(key)
    position = pull(desk, position)[1]
    fake.calls.clear()
    assert not pull(desk, position)[0] and len(fake.calls) == 1


def test_a_chat_that_was_stored_from_its_transcript_is_not_doubled(fake, empty):
    key, turns = fake.start_chat(QUESTION), [("agent", "Which order?"), ("customer", "8841")]
    for turn in turns:
        fake.chat(key, *turn)
        fake.now = count(fake.now() + 300).__next__
    fake.end_chat(key)
    fake.fail(404, "conversation_log")
    expected = [OPENING, ("customer", QUESTION), *turns]
    assert stored(empty, fake) == expected == stored(empty, fake, again=True)


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_merge_notice_is_no_answer_and_loses_what_it_quotes(fake, desk, is_marked):
    key, german = fake.add_ticket(QUESTION), "Anfrage Nr. 2 wurde zusammengeführt."
    if is_marked:
        fake.merge_into(key, f"{german}\n\nI live at 4 Elm Road.")
    else:
        fake.agent_says(key, NOTICE)
    role, text = said(desk.ticket(key).conversation)[-1]
    assert role == "system" and "Elm" not in text and waits(desk, key)
    fake.customer_says(key, NOTICE)
    assert said(desk.ticket(key).conversation)[-1] == ("customer", NOTICE)


def test_pulling_again_mends_a_merge_notice_that_was_stored_as_a_reply(fake, empty):
    key = fake.add_ticket(QUESTION)
    fake.agent_says(key, "Anfrage Nr. 2 wurde zusammengeführt. Letzter Kommentar:\n\nHallo?")
    assert [role for role, _ in stored(empty, fake)] == ["customer", "agent"]
    reply = fake.cases[key].said.pop()
    fake.now = lambda: reply.time
    fake.merge_into(key, reply.text)
    assert [role for role, _ in stored(empty, fake, again=True)] == ["customer", "system"]


def test_tokens_expire_and_none_is_left_behind(fake, desk):
    note(desk, fake.add_ticket(QUESTION))
    assert [*fake.lifetimes.values()] == [1800, 1800] and len(fake.tokens) == 1
    desk.close()
    assert not fake.tokens


@pytest.mark.parametrize("status", [None, 403, 503])
def test_a_token_that_cannot_be_revoked_is_left_to_expire(fake, desk, status):
    fake.fail(status, "DELETE", times=9)
    note(desk, fake.add_ticket(QUESTION))
    desk.close()
    assert len(fake.notes()) == 1 and [call.method for call in fake.calls].count("DELETE") == 2


def test_a_ticket_has_its_group_and_brand(fake, desk):
    key = fake.add_ticket(QUESTION)
    for ticket in desk.ticket(key), pull(desk)[0][key], *desk.open_tickets(1).tickets:
        assert (ticket.team, ticket.team_id) == (GROUP["name"], str(GROUP["id"]))
        assert (ticket.conversation.inbox, ticket.inbox_id) == (GROUP["name"], BRAND["name"])


@pytest.mark.slow
def test_watch_offers_the_templates_of_a_tickets_group_and_brand(fake, shop, tmp_path):
    workspace = copied(shop, tmp_path)
    scopes = {
        "Vinegar": {"teams": [GROUP["name"]]},
        "Lemon": {"inboxes": [BRAND["name"]]},
        "Soda": {"teams": ["Sales"]},
    }
    for remedy, scope in scopes.items():
        text = f"{remedy} will descale a kettle."
        workspace.templates.add(text, title="Descale a kettle", approve=True, **scope)
    fake.add_ticket("How do I descale a kettle?")
    workspace.watch("zendesk", fake.url, once=True, always=True)
    assert [remedy for remedy in scopes if remedy in fake.notes()[0]] == ["Vinegar", "Lemon"]


def test_dynamic_content_is_filled_in_with_its_default_variant(fake, desk):
    fake.dynamic_content = {
        "refund": ["Erstattet.", "Hi {{ticket.requester.first_name}},\nit is refunded. {{dc.bye}}"],
        "bye": ["Bye!"],
        "loop": ["{{dc.loop}}"],
    }
    for name in "refund", "loop", "deleted":
        fake.add_macro(name, "{{ dc." + name + " }}")
    assert [macro.text for macro in desk.macros()] == ["Hi [first name],\nit is refunded. Bye!"]
    assert "{{ dc.refund }}" in str(desk.macros()[0].original.record)


def test_dynamic_content_keeps_its_lines_in_a_rich_macro(fake, desk):
    fake.dynamic_content = {"plain": ["1 < 2\nBye"], "rich": ["<b>Hello</b>"]}
    action = {"field": "comment_value_html", "value": "<p>{{dc.rich}}</p><p>{{dc.plain}}</p>"}
    fake.fail(200, "/macros", body={"macros": [{"title": "A", "actions": [action]}]})
    assert [macro.text for macro in desk.macros()] == ["Hello\n\n1 < 2\nBye"]


def test_a_chats_webhook_names_its_ticket(desk):
    event = {"type": "zen:event-type:messaging_ticket.message_added", "detail": {"id": "141"}}
    assert desk.ticket_in(event | {"event": {"actor": {"type": "end_user"}}}) == "141"


@pytest.fixture
def post(fake, desk):
    """Post a webhook to a server that has room for one ticket."""
    app = FastAPI()
    app.include_router(webhooks.router)
    explain_errors(app)
    handler = SimpleNamespace(desk=SimpleNamespace(name="zendesk", client=desk))
    app.state.webhooks = webhooks.Webhooks(handler, fake.secret, max_waiting=1)

    def post(**how):
        headers, body = fake.webhook(fake.add_ticket(QUESTION), **how)
        return TestClient(app).post("/webhooks/zendesk", headers=headers, content=body)

    return post


def test_a_full_queue_asks_for_a_retry_within_a_minute(post):
    accepted, refused = post(), post()
    assert (accepted.status_code, refused.status_code) == (200, 503)
    assert 0 < int(refused.headers["retry-after"]) < 60


def test_the_test_of_an_unsaved_webhook_is_refused_with_the_reason(post):
    test, wrong = post(secret="dGhpc19zZWNyZXRfaXNfZm9yX3Rlc3Rpbmdfb25seQ=="), post(secret="x")
    assert test.status_code == wrong.status_code == 401
    assert "Save the webhook" in json.loads(test.text)["error"] and "Save" not in wrong.text
