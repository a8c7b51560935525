"""Storing what agents did with suggestions, past answers and articles.

Feedback on a suggestion is kept with its conversation, for training. The feedback events that come
of it hold only replies that any customer may see, and adapt suggestions at once. Votes are feedback
on past answers and articles.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, Message, now
from rejoinder.core.feedback import Feedback, Vote
from rejoinder.privacy.customers import identify_customers
from rejoinder.store import usage
from rejoinder.store.tables import answer_feedback as votes
from rejoinder.store.tables import batches, delete_where, streamed
from rejoinder.store.tables import feedback as table
from rejoinder.store.tables import precedents as events

_RETRY_WINDOW, _RECENT_WINDOW = 500, 5000  # of the latest rows
_NEWEST = sa.select(sa.func.max(table.c.position)).scalar_subquery()
_ANONYMOUS = "anonymous-feedback"  # the contact that all anonymous feedback is given
_ROWS_PER_CUSTOMER = 100  # how many rows are read for each customer that a wording needs


class StoredFeedback(NamedTuple):
    position: int
    time: str
    conversation: Conversation  # ending with what the agent sent, if that is known

    @property
    def named(self) -> Conversation:
        """The conversation, with an id even if the request gave none."""
        own = f"feedback-{self.position}-{self.time}"  # A position is reused after an erasure.
        return replace(self.conversation, id=self.conversation.id or own)


class SentEvent(NamedTuple):
    """A feedback event whose reply was sent."""

    position: int  # of its feedback
    agent: str | None
    reply: dict[str, Any]
    context_vector: bytes
    text: str | None  # as it was sent


def as_customers(rows: Iterable[StoredFeedback]) -> list[Conversation]:
    """Return the feedback's conversations, with all the anonymous ones as one customer's.

    One is anonymous if its request had no id and nothing in it says who the customer is. The id
    that `named` makes up shows nothing, since one conversation may be pasted many times.
    """
    listed = list(rows)
    found = [row.named for row in listed]
    unsure = [index for index, row in enumerate(listed) if not row.conversation.id]
    # A conversation identifies its customer if two copies of it are taken for one customer's.
    copies = [replace(found[index], id=f"{index}{copy}") for index in unsure for copy in "ab"]
    keys = identify_customers(copies) if copies else []
    for index, key, key_of_copy in zip(unsure, keys[::2], keys[1::2], strict=True):
        if key != key_of_copy:
            found[index] = _from_anonymous(found[index])
    return found


def _from_anonymous(conversation: Conversation) -> Conversation:
    messages = conversation.messages
    if not any(message.role == "customer" for message in messages):
        messages = (Message("customer", ""), *messages)
    signed = (
        replace(m, author=None, contact=_ANONYMOUS) if m.role == "customer" else m for m in messages
    )
    return replace(conversation, messages=tuple(signed))


def add(
    connection: sa.Connection,
    feedback: Feedback,
    conversation: Conversation,
    time: str,
    context_vector: bytes,
) -> int:
    """Store feedback and return its position. Its texts are taken from the masked conversation."""
    last = conversation.messages[-1] if conversation.messages else None
    insert = table.insert().values(
        time=time,
        agent=feedback.request.agent,
        outcome=feedback.outcome,
        shown=json.dumps(feedback.shown),
        suggestion=feedback.suggestion,
        sent=last.text if last and last.role == "agent" else None,
        record=json.dumps(conversation.to_record(), ensure_ascii=False),
        situation=context_vector,
        event_id=feedback.event_id,
    )
    return int(connection.scalars(insert.returning(table.c.position)).one())


def known_event_ids(connection: sa.Connection, ids: Iterable[str]) -> set[str]:
    """Return those of these ids that stored feedback has, of either kind."""
    return {
        id
        for batch in batches(ids)
        for column in (table.c.event_id, votes.c.event_id)
        for id in connection.scalars(sa.select(column).where(column.in_(batch)))
    }


def is_retry(
    connection: sa.Connection, feedback: Feedback, conversation: Conversation, context_vector: bytes
) -> bool:
    """Say whether all that `add` would store was just stored, for a conversation with an id."""
    if not feedback.request.id:
        return False
    query = sa.select(table.c.record).where(
        table.c.position > _NEWEST - _RETRY_WINDOW,
        table.c.situation == context_vector,
        table.c.agent == feedback.request.agent,
        table.c.outcome == feedback.outcome,
        table.c.suggestion == feedback.suggestion,
        table.c.shown == json.dumps(feedback.shown),
    )
    given = _undated(conversation.to_record())
    return any(_undated(json.loads(record)) == given for record in connection.scalars(query))


def _undated(record: dict[str, Any]) -> dict[str, Any]:
    """Remove the time of a record's reply, which is when it was recorded."""
    for reply in record["messages"][-1:]:
        reply.pop("time", None)
    return record


def recent_replies(connection: sa.Connection, id: str) -> list[Conversation]:
    """Return what was lately recorded of one conversation, each ending with a reply."""
    query = sa.select(table.c.record).where(
        table.c.position > _NEWEST - _RECENT_WINDOW,
        table.c.sent.is_not(None),
        table.c.record.contains(json.dumps(id, ensure_ascii=False), autoescape=True),
    )
    found = (Conversation.from_record(json.loads(record)) for record in connection.scalars(query))
    return [conversation for conversation in found if conversation.id == id]


def sent_events(connection: sa.Connection) -> Iterator[SentEvent]:
    """Yield the events whose reply was sent, the newest first."""
    columns = table.c.position, table.c.agent, table.c.situation, table.c.sent
    query = sa.select(*columns, events.c.reply)
    query = query.where(events.c.feedback == table.c.position, events.c.was_sent)
    for row in streamed(connection, query.order_by(table.c.position.desc())):
        yield SentEvent(row.position, row.agent, json.loads(row.reply), row.situation, row.sent)


def add_event(
    connection: sa.Connection, position: int, reply: Mapping[str, Any], *, was_sent: bool
) -> None:
    """Add an event to the feedback at a position, unless it would be a second sent reply."""
    known = events.select().where(events.c.feedback == position, events.c.was_sent)
    if not (was_sent and connection.execute(known).first()):
        record = json.dumps(reply, ensure_ascii=False)
        insert = events.insert().values(feedback=position, reply=record, was_sent=was_sent)
        connection.execute(insert)


def latest_written(connection: sa.Connection, count: int) -> dict[int, str]:
    """Return, by position, the latest replies that were not a suggestion as it stood."""
    query = sa.select(table.c.position, table.c.sent).order_by(table.c.position.desc())
    query = query.where(table.c.sent.is_not(None), table.c.outcome != "used").limit(count)
    return {row.position: row.sent for row in connection.execute(query)}


def recorded(
    connection: sa.Connection, positions: Collection[int] | None = None
) -> Iterator[StoredFeedback]:
    query = sa.select(table.c.position, table.c.time, table.c.record).order_by(table.c.position)
    if positions is not None:
        query = query.where(table.c.position.in_(positions))
    for position, time, record in streamed(connection, query):
        yield StoredFeedback(position, time, Conversation.from_record(json.loads(record)))


def outcomes_by_day(connection: sa.Connection) -> dict[str, dict[str, int]]:
    day = sa.literal_column("substr(time, 1, 10)", sa.Text)  # PostgreSQL groups by no parameter.
    query = sa.select(day, table.c.outcome, sa.func.count()).group_by(day, table.c.outcome)
    days: dict[str, dict[str, int]] = {}
    for date, outcome, count in connection.execute(query.order_by(day)):
        days.setdefault(date, {})[outcome] = count
    return days


def delete(connection: sa.Connection, positions: Collection[int], min_customers: int) -> None:
    """Delete feedback, and the events of any wording that is then left with too few customers."""
    weakened: set[str] = set()
    for batch in batches(positions):
        own = sa.select(events.c.reply).where(events.c.feedback.in_(batch))
        weakened.update(json.loads(reply)["text"] for reply in connection.scalars(own))
    delete_where(connection, events.c.feedback, positions)
    delete_where(connection, table.c.position, positions)
    usage.delete(connection, positions)
    if weakened:
        drop_unless_common(connection, weakened, min_customers)


def withdraw(connection: sa.Connection, min_customers: int) -> None:
    """Drop the events of every wording, but a template's, that too few customers were sent.

    The feedback stays, so a wording that goes to more customers is admitted again.
    """
    replies = (sent.reply for sent in sent_events(connection))
    wordings = {reply["text"] for reply in replies if not reply.get("template")}
    drop_unless_common(connection, wordings, min_customers)


def drop_unless_common(connection: sa.Connection, texts: set[str], min_customers: int) -> None:
    """Drop the events of those of these wordings that too few customers were sent."""
    rows: defaultdict[str, list[Any]] = defaultdict(list)
    newest_first = events.select().order_by(events.c.position.desc())
    for row in streamed(connection, newest_first):
        if (text := json.loads(row.reply)["text"]) in texts:
            rows[text].append(row)
    for own in rows.values():
        uses = [row.feedback for row in own if row.was_sent][: _ROWS_PER_CUSTOMER * min_customers]
        sent = as_customers(row for part in batches(uses) for row in recorded(connection, part))
        if len(sent) < min_customers or len({*identify_customers(sent)}) < min_customers:
            delete_where(connection, events.c.position, [row.position for row in own])


def add_votes(connection: sa.Connection, cast: Iterable[Vote]) -> None:
    for vote in cast:
        row = vote._asdict() | {"terms": json.dumps(vote.terms), "time": now()}
        connection.execute(votes.insert().values(row))


def latest_votes(connection: sa.Connection, after: int, limit: int | None) -> dict[int, Vote]:
    """Return the latest votes after a position, by position, oldest first."""
    query = sa.select(votes.c.position, *(votes.c[name] for name in Vote._fields))
    query = query.where(votes.c.position > after).order_by(votes.c.position.desc()).limit(limit)
    return {
        position: Vote._make([*fields, tuple(json.loads(terms)), event_id])
        for position, *fields, terms, event_id in reversed(connection.execute(query).all())
    }


def find_votes(
    connection: sa.Connection, matches: Callable[[Vote], bool], before: str | None
) -> set[int]:
    """Return the positions of the votes that match, or were cast before a moment."""
    old = connection.scalars(sa.select(votes.c.position).where(votes.c.time < (before or "")))
    return {*old, *(at for at, vote in latest_votes(connection, 0, None).items() if matches(vote))}


def delete_votes(connection: sa.Connection, positions: Iterable[int]) -> None:
    delete_where(connection, votes.c.position, positions)
