from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from support.helpers import write
from support.memory_desk import MemoryDesk, failing, stored_bytes

from rejoinder import InputError
from rejoinder.core.template import Macro
from rejoinder.helpdesks.contract import UnavailableError
from rejoinder.store.merging.lookup import MailThreads


@pytest.fixture
def pull(empty, monkeypatch):
    def pull(desk, **options):
        monkeypatch.setattr("rejoinder.workspace.desks.connect", lambda *_: desk)
        return empty.pull("memory", "", **options)

    return pull


def desk_with(count, topic="parcel", **options):
    desk = MemoryDesk(**options)
    for number in range(count):
        desk.add(f"Where is {topic} {number}?", "It left our depot.")
    return desk


def said(workspace):
    return {c["id"]: [m["text"] for m in c["messages"]] for c in workspace.export()}


def test_a_pull_goes_on_from_the_last_page_that_it_stored(empty, pull):
    desk = desk_with(5)
    desk.before_page = failing(UnavailableError("Down."), lambda at: at == 6)
    with pytest.raises(UnavailableError):
        pull(desk)
    assert len(said(empty)) == 3
    desk.before_page = lambda at: None
    summary = pull(desk)
    assert (summary.added, summary.conversations) == (2, 2)
    assert pull(desk).conversations == 0
    desk.say("2", "customer", "Thanks")
    assert pull(desk).updated == 1
    summary = pull(desk, again=True)
    assert summary.unchanged == summary.conversations >= 5


def test_a_refused_sign_in_or_a_bad_date_makes_no_workspace(empty, pull):
    desk = desk_with(1)
    with pytest.raises(InputError, match="--since"):
        pull(desk, since="last year")
    desk.before_page = failing(InputError("Refused."))
    with pytest.raises(InputError, match="Refused"):
        pull(desk)
    assert not empty.path.exists()


def test_an_earlier_date_reaches_further_back(pull):
    desk = desk_with(2)
    desk.time = datetime(2023, 1, 1, tzinfo=UTC)
    desk.add("Hello?", "Hello!")
    assert pull(desk, since="2022-01-01").added == 1
    assert pull(desk, since="2022-01-01").conversations == 0
    assert pull(desk, since="2020-01-01").added == 2


def test_what_is_pulled_is_cleaned_masked_and_not_forgotten_in_vain(empty, pull):
    desk = desk_with(1)
    key = desk.add("<p>My card is 4111 1111 1111 1111</p>", contact="zelda@example.com")
    desk.say(key, "customer", "Automatic reply: I am away", contact="zelda@example.com")
    assert {skipped.reason for skipped in pull(desk).skipped} == {"an automatic reply"}
    assert said(empty)[key] == ["My card is [card number]"]
    assert b"4111" not in stored_bytes(empty)
    empty.forget(customer="zelda@example.com")
    desk.add("Me again", contact="zelda@example.com")
    pull(desk, again=True)
    assert list(said(empty)) == ["1"]
    assert b"zelda" not in stored_bytes(empty)


def test_desks_with_the_same_numbers_stay_apart(empty, pull):
    desks = [desk_with(2), desk_with(3, "refund", address="other")]
    for desk in desks * 2:
        pull(desk, again=True)
    assert sorted(map(len, said(empty).values())) == [2] * 5
    empty.forget(conversation="1")
    desks[1].say("1", "customer", "Thanks")
    assert pull(desks[1]).updated == 1
    assert ["Where is refund 0?", "It left our depot.", "Thanks"] in said(empty).values()


def test_a_desks_export_and_its_new_address_are_recognised(empty, pull, tmp_path):
    desk = desk_with(2)
    empty.import_files(write(tmp_path / "a.jsonl", [desk.ticket("1").conversation.to_record()]))
    assert pull(desk).added == 1
    desk.address = "moved"
    assert pull(desk).unchanged == 2


def test_stored_mail_is_read_once_and_known_on_every_page(empty, pull):
    desk, real = desk_with(6), MailThreads._read
    for domain, outcome in ("old.example", "added"), ("new.example", "unchanged"):
        for key, ticket in desk.tickets.items():
            named = replace(ticket.conversation, id=f"{key}@{domain}")
            desk.tickets[key] = replace(ticket, conversation=named)
        with patch.object(MailThreads, "_read", autospec=True, side_effect=real) as read:
            summary = pull(desk, again=True)
        assert (read.call_count, getattr(summary, outcome) >= 6) == (1, True)
    assert list(said(empty)) == [f"{key}@old.example" for key in desk.tickets]


def test_a_prefix_is_remembered(empty, pull):
    desk = desk_with(1)
    pull(desk, prefix="eu-")
    desk.add("Hello?")
    pull(desk)
    assert list(said(empty)) == ["eu-1", "eu-2"]
    with pytest.raises(InputError, match="eu-"):
        pull(desk, prefix="us-")


def test_pulling_macros_again_leaves_a_leads_work_alone(empty, pull):
    desk = desk_with(1)
    names = "edited", "blocked", "removed", "retagged", "reworded"
    desk.saved_replies = [Macro(name, f"This is {name}.", ("desk",)) for name in names]
    desk.saved_replies.append(Macro("wordless", "..."))
    macros = pull(desk).macros
    assert (macros.added, macros.skipped[0].count) == (5, 1)
    ids = {template.title: template.id for template in empty.templates.list()}
    empty.templates.edit(ids["edited"], text="In the lead's words.")
    empty.templates.block(ids["blocked"])
    empty.templates.remove(ids["removed"])
    empty.templates.edit(ids["retagged"], tags=["ours"])
    curated = empty.templates.list()
    assert pull(desk, again=True).macros.unchanged == 5
    assert empty.templates.list() == curated
    desk.saved_replies[4] = Macro("reworded", "In the desk's new words.")
    assert pull(desk).macros.updated == 1
    assert "In the desk's new words." in [template.text for template in empty.templates.list()]


def test_conversations_are_kept_when_macros_are_refused(pull):
    desk = desk_with(1)
    desk.macros = failing(InputError("Not allowed."))
    summary = pull(desk)
    assert (summary.added, summary.notices) == (1, ["The macros were not pulled. Not allowed."])
