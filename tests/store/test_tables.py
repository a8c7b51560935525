"""What the store must do alike on SQLite and on PostgreSQL."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from support.helpers import chat, conversations, on_both, texts

from rejoinder import InputError, Workspace
from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import Rules
from rejoinder.store import conversations as stored
from rejoinder.store import curation, desks, feedback
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.tokens import LastLeadError, key_of

pytestmark = on_both
WRAP = "Gift wrapping costs nothing: tick the gift box at checkout."


@pytest.fixture
def store(empty):
    return empty._folder.database(create=True)


def test_ids_come_back_whole_and_in_one_order(empty):
    ids = ["a", "B", "a b", "ab", "a-c", "É", "z", "10", "9", "😀", "a\0", "a\1", "a\1\1", "a\2"]
    empty.conversations.add(*(chat("Hi", id=id) for id in ids))
    assert [record["id"] for record in empty.export()] == sorted(ids)
    assert [empty.conversations.find(id).id for id in ids] == ids
    assert empty.conversations.add(*(chat("Hi", id=id) for id in ids)).unchanged == len(ids)


def test_the_history_is_in_order_of_time_and_then_of_import(empty, store):
    def dated(id, day):
        return {"id": id, "messages": [{"role": "customer", "text": "Hi", "time": day}]}

    days = {"d": "2026-03-02", "c": None, "b": "2026-01-01", "a": None}
    empty.conversations.add(*(dated(id, day) for id, day in days.items()))
    with store.reading() as connection:
        assert [c.id for c in stored.oldest_first(connection)] == ["c", "a", "b", "d"]
    assert [c.id for c in empty.conversations.newest()] == ["d", "b", "a", "c"]


def test_searching_folds_case_and_has_no_wildcards(empty):
    said = ["Die Straße", "ПОСЫЛКА пропала", "100% sure", "a_b", "axb", "Strasse again"]
    empty.conversations.add(*(chat(text, id=str(i)) for i, text in enumerate(said)))
    wanted = {"STRASSE": ["5", "0"], "посылка": ["1"], "%": ["2"], "a_b": ["3"], "none": []}
    found = {w: [c.id for c in empty.conversations.newest(search=w)] for w in wanted}
    assert found == wanted
    assert [c.id for c in empty.conversations.newest(1, search="strasse")] == ["5"]


@pytest.mark.slow
def test_the_history_is_written_in_batches_and_read_in_bounded_memory(store):
    many, sent = conversations([chat("word " * 400)] * 5000), []
    with store.writing() as connection:
        # A driver's `executemany` counts as its rows, since it sends a statement for each.
        @sa.event.listens_for(connection, "before_cursor_execute")
        def count(connection, cursor, statement, parameters, context, is_many):
            is_remote = connection.dialect.name != "sqlite"
            sent.append(len(parameters) if is_remote and isinstance(parameters, list) else 1)

        stored.save(connection, many)
    assert sum(sent) < 50
    with store.reading() as connection:
        tracemalloc.start()
        try:
            pairs = zip(stored.oldest_first(connection), many, strict=True)
            assert all(found.id == given.id for found, given in pairs)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 4_000_000  # of ten million characters


def test_a_reader_keeps_its_snapshot(empty, store):
    with store.reading() as connection:
        assert stored.count(connection) == 0
        empty.conversations.add(chat("Hi"))
        assert stored.count(connection) == 0
    assert empty.status().conversations == 1


def test_a_failed_write_leaves_nothing_and_the_next_one_works(empty, store):
    with pytest.raises(UnicodeError), store.writing() as connection:
        stored.save(connection, conversations([chat("Hi")]))
        stored.find(connection, "\ud800")
    assert empty.conversations.add(chat("Bye", id="b")).added == 1
    assert [record["id"] for record in empty.export()] == ["b"]


def test_writers_take_turns(store):
    def count_up(_):
        with store.writing() as connection:
            old = curation.rules(connection).blocked_phrases
            curation.save_rules(connection, Rules(blocked_phrases=(*old, "x")))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_up, range(24)))
    with store.reading() as connection:
        assert len(curation.rules(connection).blocked_phrases) == 24


def test_a_writer_at_work_is_noticed(empty, store):
    served = ServedWorkspace(empty.path)
    with store.writing():
        assert served.is_locked(0.01)
    assert not served.is_locked(30)


def test_a_token_works_and_stops_working_at_once(empty):
    tokens = Workspace(empty.path).tokens
    assert not tokens.exist()
    ben, _ = empty.tokens.add("ben"), empty.tokens.add("Cy", "lead")
    assert tokens.holder(key_of(ben.token)).name == "ben"
    assert [token.name for token in tokens.list()] == ["Cy", "ben"]
    with pytest.raises(InputError, match="no token"):
        tokens.revoke("ben\0")
    empty.tokens.revoke("ben")
    assert tokens.holder(key_of(ben.token)) is None


def test_of_the_last_two_leads_revoked_at_once_one_stays(empty):
    names, together = [empty.tokens.add(name, "lead").name for name in "ab"], threading.Barrier(2)

    def revoke(name):
        together.wait(120)
        Workspace(empty.path).tokens.revoke(name, keep_a_lead=True)

    with ThreadPoolExecutor(2) as threads:
        errors = [each.exception() for each in [threads.submit(revoke, name) for name in names]]
    assert [type(error) for error in errors if error] == [LastLeadError]
    assert len(empty.tokens.list()) == 1


def test_feedback_is_counted_by_day_and_learned_after_an_erasure(empty, store):
    key, asked = empty.templates.add(WRAP).id, "Do you do gift wrapping?"

    def use(id):
        request = chat(f"{asked} It is for {id * 5}.", id=id) | {"agent": "A\0na"}
        empty.feedback(request | {"outcome": "used", "suggestion": key})

    for id in "aab":  # A retry is recorded once.
        use(id)
    assert len(empty._state.feedback().events) == 2
    with store.reading() as connection:
        assert sum(day["used"] for day in feedback.outcomes_by_day(connection).values()) == 2
        assert [sent.agent for sent in feedback.sent_events(connection)] == ["A\0na"] * 2
    assert empty.forget(conversation="b").erased == 1
    assert not empty._state.feedback().events
    use("c")
    assert len(empty._state.feedback().events) == 1
    assert texts(empty.suggest(asked, True)) == [WRAP]


def test_an_event_id_is_counted_once_whichever_process_gets_it(empty, store):
    key, together = empty.templates.add(WRAP).id, threading.Barrier(2)
    used = chat("Do you wrap gifts?") | {"outcome": "used", "suggestion": key, "event_id": "e\0"}

    def send(_):
        replica = Workspace(empty.path)
        together.wait(120)
        return replica.feedback(used, used)

    with ThreadPoolExecutor(2) as threads:
        summaries = sorted((s.recorded, s.retried) for s in threads.map(send, "ab"))
    assert summaries == [(0, 2), (1, 1)]
    assert empty.feedback(used | {"event_id": "other"}).recorded == 1
    empty.templates.remove(key)
    assert empty.feedback(used).retried == 1
    with store.reading() as connection:
        assert len([*feedback.recorded(connection)]) == 2


def test_a_watched_message_is_claimed_by_one_process(store):
    message = desks.WatchedMessage(
        "7", "m\0", "posting", Conversation("t", ()), {}, True, due=2**33
    )
    with store.writing() as connection:
        desks.remember(connection, "imap", cursor="1")
        desks.remember(connection, "imap", cursor="2")
        desks.WatchedMessages(connection, "imap", False).add(message)
    together = threading.Barrier(2)

    def take(_):
        together.wait()
        with store.writing() as connection:
            return desks.WatchedMessages(connection, "imap", False).replace(
                message, replace(message, attempts=1)
            )

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(take, "ab")) == [False, True]
    with store.reading() as connection:
        own = desks.WatchedMessages(connection, "imap", False)
        assert (own.due(2**33, 5), own.due(0, 5)) == ([replace(message, attempts=1)], [])
        assert desks.recall(connection, "imap") == {"cursor": "2"}
