import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.reports import measure
from support.helpers import changeable, chat, on_both
from support.memory_desk import MemoryDesk, failing
from support.postgres import stored_bytes
from support.serving import database_of, eventually

from rejoinder import InputError, RejoinderError
from rejoinder.core.conversation import Conversation
from rejoinder.evaluation.suggestions import cases
from rejoinder.helpdesks.contract import UnavailableError
from rejoinder.helpdesks.notes import PublicNoteError
from rejoinder.sample import invent_history
from rejoinder.server.routes.webhooks import Webhooks
from rejoinder.store import feedback
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.ticket_handler import WatchOptions
from rejoinder.workspace.watching import Poller, WatchSummary

QUESTION, NONSENSE = "Where is my parcel? It has not arrived.", "zxqv blorft wug"
OWN_WORDS = "Kindly ring the depot, whose foreman keeps a ledger."


@pytest.fixture
def workspace(shop, tmp_path):
    return changeable(shop, tmp_path)


@pytest.fixture
def desk(monkeypatch):
    desk = MemoryDesk()
    monkeypatch.setattr("rejoinder.workspace.desks.connect", lambda *_: desk)
    return desk


@pytest.fixture
def watch(workspace, desk):
    return lambda **options: workspace.watch("memory", "", **{"once": True} | options)


@pytest.fixture
def handler(workspace, desk):
    """Its clock stands at `handler.time`."""
    handler = handler_for(workspace, desk, lambda: handler.time)
    handler.time, handler.poll = 0, Poller(handler).poll
    return handler


def handler_for(workspace, desk, clock):
    served, connection = ServedWorkspace.of(workspace), DeskConnection("memory", desk)
    return served.ticket_handler(connection, WatchOptions(), lambda event: None, clock)


def outcomes(workspace):
    with database_of(workspace).reading() as connection:
        days = feedback.outcomes_by_day(connection).values()
    return sum(map(Counter, days), Counter())  # A test may run through midnight.


def noted(desk):
    return [key for key, _ in desk.notes]


def test_only_a_waiting_customer_gets_a_note_and_only_one(desk, watch):
    desk.add(QUESTION, "It left our depot.")
    desk.add(QUESTION, is_open=False)
    desk.add(NONSENSE)
    desk.say(desk.add(QUESTION, "It left our depot."), "customer", "Automatic reply: I am away")
    waiting, greeted = desk.add(QUESTION), desk.add(QUESTION)
    desk.say(greeted, "bot", "Hello! Someone will be with you soon.")
    desk.say(greeted, "note", "I will take this one.")
    assert watch() == WatchSummary(noted=2, silent=1)
    assert desk.notes[0][1] == desk.notes[1][1]
    for key in desk.tickets:
        desk.change(key, noted=frozenset())  # as if agents had deleted the notes
    assert watch() == WatchSummary()
    desk.say(waiting, "customer", "I would like a refund.")
    watch(always=True)
    assert noted(desk) == [waiting, greeted, waiting]


def test_a_note_that_another_workspace_posted_is_not_repeated(desk, watch):
    key = desk.add(QUESTION)
    desk.change(key, noted=frozenset(desk.ticket(key).message_keys))
    assert watch() == WatchSummary()


@on_both
def test_handlers_at_once_post_one_note(workspace, desk):
    ticket, barrier = desk.ticket(desk.add(QUESTION)), threading.Barrier(3)

    def handle(_):
        waits = [barrier.wait]

        def clock():
            if waits:  # It has found the message new, and is about to claim it.
                waits.pop()(120)
            return 0

        handler_for(workspace, desk, clock).handle(ticket)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(handle, range(3)))
    assert noted(desk) == [ticket.key]


@pytest.mark.parametrize("moment", ["before_post", "after_post"])
@pytest.mark.parametrize("fault", ["refusal", "timeout", "crash"])
def test_a_fault_around_a_post_ends_in_one_note(workspace, desk, handler, moment, fault):
    def hook(key):
        handler.time += 60 * (fault == "timeout")
        raise KeyboardInterrupt if fault == "crash" else UnavailableError("Down.")

    key = desk.add(QUESTION)
    setattr(desk, moment, hook)
    try:
        handler.poll()
    except KeyboardInterrupt:
        assert fault == "crash"
    setattr(desk, moment, lambda key: None)
    handler.poll()
    assert len(desk.notes) == (moment == "after_post" or fault == "refusal")
    handler.time += 3600
    handler.poll()
    assert noted(desk) == [key]
    desk.say(key, "agent", desk.notes[0][1].suggestions[0].text)
    handler.poll()
    assert outcomes(workspace)["used"] == 1


def test_a_failed_note_is_dropped_once_an_agent_has_answered(workspace, desk, watch):
    key = desk.add(QUESTION)
    desk.before_post = failing(UnavailableError("Down."))
    assert watch().failed == 1
    desk.before_post = lambda key: None
    desk.say(key, "agent", workspace.suggest(QUESTION)[0].text)
    watch()
    assert (desk.notes, outcomes(workspace)) == ([], {"shown": 1})


@pytest.mark.parametrize("error", [InputError("Locked."), KeyError("Where is my parcel?")])
def test_one_failing_ticket_does_not_stop_the_rest(desk, watch, error):
    bad, good, events = desk.add(QUESTION), desk.add(QUESTION), []
    desk.before_post = failing(error, lambda key: key == bad)
    assert watch(report=events.append) == WatchSummary(noted=1, failed=1)
    assert noted(desk) == [good]
    assert "parcel" not in events[0].problem


def test_a_desk_that_makes_a_note_public_stops_everything(desk, handler, watch):
    desk.add(QUESTION)
    desk.before_post = failing(PublicNoteError("Public!"))
    with pytest.raises(PublicNoteError):
        watch(once=False)
    desk.before_post, handler.time = lambda key: None, 2**40
    handler.poll()
    assert not desk.notes


def test_the_loop_outlives_outages_but_not_a_refused_sign_in(workspace, desk, watch, monkeypatch):
    desk.add(QUESTION)
    problems, database = [], Folder.database
    desk.before_page = failing(UnavailableError("The desk is down."))

    def report(event):
        problems.append(event.problem)
        desk.before_page = failing(InputError("Refused."), lambda at: desk.notes)
        is_next = len(problems) == 1
        down = failing(RejoinderError("The database is down."))
        monkeypatch.setattr(Folder, "database", down if is_next else database)

    with pytest.raises(InputError, match="Refused"):
        watch(once=False, every=0.001, report=report)
    assert problems == ["The desk is down.", "The database is down.", None]


def test_what_the_agent_sent_is_recorded_once(workspace, desk, watch):
    keys = [desk.add(QUESTION, contact=f"{name}@example.com") for name in "abc"]
    watch()
    text = desk.notes[0][1].suggestions[0].text
    edited = f"Well, {text.partition(' ')[2]}"
    for key, sent in zip(keys, [text, edited, OWN_WORDS], strict=True):
        desk.say(key, "agent", sent)
        desk.say(key, "agent", "Anything else?")
    assert watch() == WatchSummary(recorded=3)
    desk.log += keys
    assert watch() == WatchSummary()
    assert outcomes(workspace) == {"shown": 3, "used": 1, "edited": 1}
    with database_of(workspace).reading() as connection:
        assert {*feedback.latest_written(connection, 9).values()} == {edited, OWN_WORDS}


@on_both
@pytest.mark.parametrize("prefix", ["", "eu-"])
def test_a_reply_copied_from_the_dashboard_app_is_recorded_once(workspace, desk, watch, prefix):
    workspace.pull("memory", "", prefix=prefix)
    copied, typed = desk.add(QUESTION), desk.add(QUESTION)
    watch()
    best = desk.notes[0][1].suggestions[0]
    request = chat(QUESTION, id=copied, shown=[best.id])
    used = {"outcome": "used", "suggestion": best.id, "text": best.text}
    workspace.feedback(request | {"outcome": "shown"}, request | used)
    for key in copied, typed:
        desk.say(key, "agent", f"{best.text} Tom")
    assert watch() == WatchSummary(recorded=1)
    assert sum(outcomes(workspace).values()) == 4
    desk.say(typed, "customer", QUESTION)
    watch(always=True)
    desk.say(typed, "agent", f"{best.text} Tom")
    assert watch() == WatchSummary(recorded=1)  # The same words, but another exchange.


def test_a_note_from_a_stale_reading_does_not_count_the_answer_again(workspace, desk, handler):
    stale = desk.ticket(key := desk.add(QUESTION))
    desk.say(key, "customer", "I would like a refund.")
    handler.poll()
    desk.say(key, "agent", OWN_WORDS)
    handler.poll()
    handler.handle(stale)
    handler.poll()
    assert outcomes(workspace) == {"shown": 1}


def test_an_answer_that_a_retry_sees_first_is_recorded(workspace, desk, handler):
    key, desk.before_post = desk.add(QUESTION), failing(UnavailableError("Down."))
    handler.poll()
    desk.say(key, "agent", OWN_WORDS)
    handler.retry(*handler.overdue())
    handler.poll()
    assert (desk.notes, outcomes(workspace)) == ([], {"shown": 1})


def test_a_dry_run_prints_each_message_once_and_writes_nothing(workspace, desk, watch):
    key, events, stop = desk.add(QUESTION), [], threading.Event()
    workspace.suggest(QUESTION)
    before = stored_bytes(workspace)
    polls = iter([lambda: desk.change(key), lambda: None, stop.set])
    desk.before_page = lambda at: next(polls)()
    watch(dry_run=True, once=False, every=0.001, stop=stop, report=events.append)
    assert [(event.ticket, bool(event.note.suggestions)) for event in events] == [(key, True)]
    assert (desk.notes, stored_bytes(workspace)) == ([], before)


def test_the_shadow_measures_as_evaluate_does_and_teaches_nothing(workspace, desk, watch):
    desk.add(QUESTION, "An old answer.")
    watch(shadow=True)
    invented = [Conversation.from_record(record) for record in invent_history(6)]
    for number, conversation in enumerate(invented):
        key = desk.add()
        for message in conversation.messages:
            desk.say(key, message.role, message.text)
            if number % 2:  # The others are answered between two polls.
                watch(shadow=True)
    desk.add(NONSENSE, OWN_WORDS)
    desk.add(QUESTION)
    for _ in range(2):
        watch(shadow=True)
        desk.log += desk.tickets
    replayed = cases([ticket.conversation for ticket in desk.tickets.values()][1:])
    expected, report = measure(workspace.suggest, list(replayed)), workspace.shadow()
    assert report.close == expected.close
    assert 0 < report.close.count < report.cases
    assert (report.spoke, report.close_when_speaking) == (
        expected.spoke,
        expected.close_when_speaking,
    )
    assert report.spoke.count < report.cases
    assert report.close_interval.low < report.close.ratio < report.close_interval.high
    assert (desk.notes, outcomes(workspace)) == ([], {})
    assert watch().noted >= 1  # Leaving the shadow, it takes up who is still waiting.


def test_the_shadow_leaves_out_answers_that_the_model_may_have_learned(workspace, desk, watch):
    desk.add(QUESTION)
    watch(shadow=True)
    desk.add(QUESTION, "It left our depot.")
    workspace.pull("memory", "")
    watch(shadow=True)
    assert (workspace.shadow().cases, workspace.shadow().waiting) == (0, 1)


@on_both
@pytest.mark.parametrize("shadow", [False, True])
@pytest.mark.parametrize("what", [{"customer": "Zelda Quarrington"}, {"conversation": "1"}])
def test_forget_erases_all_that_watch_stored(workspace, desk, watch, shadow, what):
    who = {"author": "Zelda Quarrington", "contact": "zelda@example.com"}
    key = desk.add(f"{QUESTION} My card is 4111 1111 1111 1111", **who)
    watch(shadow=shadow, always=True)
    if not shadow:
        desk.say(key, "agent", OWN_WORDS)
        watch()
    assert b"Zelda" in stored_bytes(workspace)
    assert b"4111 1111" not in stored_bytes(workspace)
    assert workspace.forget(**what).erased == 1
    desk.say(key, "customer", QUESTION, **who)
    assert watch(shadow=shadow) == WatchSummary()
    assert b"zelda" not in stored_bytes(workspace).lower()


def test_forgetting_old_messages_does_not_bar_a_ticket_that_goes_on(workspace, desk, watch):
    key = desk.add(QUESTION, contact="zelda@example.com")
    watch()
    workspace.forget(before="2022-01-01")
    assert b"zelda" not in stored_bytes(workspace)
    desk.time = desk.time.replace(year=2023)
    desk.say(key, "customer", QUESTION)
    assert watch(always=True).noted == 1


def test_webhooks_queue_within_a_bound_and_outlast_an_outage(desk, handler):
    desk.is_signed, desk.ticket_in = lambda *_: True, str
    webhooks = Webhooks(handler, "secret", max_waiting=2, retry_seconds=0.01)
    keys = [desk.add(QUESTION) for _ in range(3)]
    assert [webhooks.accept(key) for key in "1123"] == [True, True, True, False]
    faults = iter([True] * 3)
    down = failing(UnavailableError("Down."), lambda: next(faults, False))
    desk.ticket = lambda key: down() or desk.tickets[key]
    webhooks.start()
    eventually(lambda: len(desk.notes) == 2)
    webhooks.stop()
    assert sorted(noted(desk)) == keys[:2]
