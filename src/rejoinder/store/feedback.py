"""Storing what agents did with suggestions, and the precedents that this sets."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.feedback import Feedback
from rejoinder.privacy.customers import identify_customers
from rejoinder.store import bulk
from rejoinder.store.tables import feedback as table
from rejoinder.store.tables import precedents

_RETRIED_WITHIN, _RECENT = 500, 5000  # rows
_ANONYMOUS = "anonymous-feedback"  # the contact that they all share
_USES_PER_CUSTOMER = 100  # that are read to find enough customers


class Recorded(NamedTuple):
    position: int
    time: str
    conversation: Conversation  # ending with what the agent sent, if that is known

    @property
    def named(self) -> Conversation:
        """The conversation, with an id even if the request gave none."""
        own = f"feedback-{self.position}-{self.time}"  # An erased one's position may come again.
        return replace(self.conversation, id=self.conversation.id or own)


class Sent(NamedTuple):
    """A precedent of a reply that was sent."""

    position: int  # of its feedback
    agent: str | None
    reply: dict[str, Any]
    situation: bytes
    text: str | None  # as it was sent


def as_customers(rows: Iterable[Recorded]) -> list[Conversation]:
    """Return the conversations, in such a form that all the anonymous are one customer's.

    One is anonymous if its request had no id and nothing in it says who the customer is. The id
    that `named` makes up shows nothing, since one conversation may be pasted many times.
    """
    listed = list(rows)
    found = [row.named for row in listed]
    unsure = [place for place, row in enumerate(listed) if not row.conversation.id]
    # A conversation says who the customer is if its copy is taken for the same customer's.
    copies = [replace(found[place], id=f"{place}{copy}") for place in unsure for copy in "ab"]
    keys = identify_customers(copies) if copies else []
    for place, key, key_of_copy in zip(unsure, keys[::2], keys[1::2], strict=True):
        if key != key_of_copy:
            found[place] = _from_anonymous(found[place])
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
    situation: bytes,
) -> int:
    """Return its position. `conversation` must be masked: none of the feedback's text is stored."""
    last = conversation.messages[-1] if conversation.messages else None
    insert = table.insert().values(
        time=time,
        agent=feedback.request.agent,
        outcome=feedback.outcome,
        shown=json.dumps(feedback.shown),
        suggestion=feedback.suggestion,
        sent=last.text if last and last.role == "agent" else None,
        record=json.dumps(conversation.to_record(), ensure_ascii=False),
        situation=situation,
    )
    return int(connection.scalars(insert.returning(table.c.position)).one())


def is_retry(
    connection: sa.Connection, feedback: Feedback, conversation: Conversation, situation: bytes
) -> bool:
    """Say whether all that `add` would store was just stored, for a conversation with an id."""
    if not feedback.request.id:
        return False
    latest = sa.select(sa.func.max(table.c.position)).scalar_subquery()
    query = sa.select(table.c.record).where(
        table.c.position > latest - _RETRIED_WITHIN,
        table.c.situation == situation,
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
    latest = sa.select(sa.func.max(table.c.position)).scalar_subquery()
    query = sa.select(table.c.record).where(
        table.c.position > latest - _RECENT,
        table.c.sent.is_not(None),
        table.c.record.contains(json.dumps(id, ensure_ascii=False), autoescape=True),
    )
    found = (Conversation.from_record(json.loads(record)) for record in connection.scalars(query))
    return [conversation for conversation in found if conversation.id == id]


def sent_precedents(connection: sa.Connection) -> Iterator[Sent]:
    """Yield the newest first."""
    columns = table.c.position, table.c.agent, table.c.situation, table.c.sent
    query = sa.select(*columns, precedents.c.reply)
    query = query.where(precedents.c.feedback == table.c.position, precedents.c.was_sent)
    for row in bulk.streamed(connection, query.order_by(table.c.position.desc())):
        yield Sent(row.position, row.agent, json.loads(row.reply), row.situation, row.sent)


def add_precedent(
    connection: sa.Connection, position: int, reply: Mapping[str, Any], *, was_sent: bool
) -> None:
    """A feedback has one reply that was sent, however often that is found."""
    known = precedents.select().where(precedents.c.feedback == position, precedents.c.was_sent)
    if not (was_sent and connection.execute(known).first()):
        record = json.dumps(reply, ensure_ascii=False)
        insert = precedents.insert().values(feedback=position, reply=record, was_sent=was_sent)
        connection.execute(insert)


def latest_written(connection: sa.Connection, count: int) -> dict[int, str]:
    """Return, by position, the latest replies that were not a suggestion as it stood."""
    query = sa.select(table.c.position, table.c.sent).order_by(table.c.position.desc())
    query = query.where(table.c.sent.is_not(None), table.c.outcome != "used").limit(count)
    return {row.position: row.sent for row in connection.execute(query)}


def recorded(
    connection: sa.Connection, positions: Collection[int] | None = None
) -> Iterator[Recorded]:
    query = sa.select(table.c.position, table.c.time, table.c.record).order_by(table.c.position)
    if positions is not None:
        query = query.where(table.c.position.in_(positions))
    for position, time, record in bulk.streamed(connection, query):
        yield Recorded(position, time, Conversation.from_record(json.loads(record)))


def outcomes_by_day(connection: sa.Connection) -> dict[str, dict[str, int]]:
    day = sa.literal_column("substr(time, 1, 10)", sa.Text)  # PostgreSQL groups by no parameter.
    query = sa.select(day, table.c.outcome, sa.func.count()).group_by(day, table.c.outcome)
    days: dict[str, dict[str, int]] = {}
    for date, outcome, count in connection.execute(query.order_by(day)):
        days.setdefault(date, {})[outcome] = count
    return days


def delete(connection: sa.Connection, positions: Collection[int], min_customers: int) -> None:
    """Also drop the precedents of a wording that is left with too few customers."""
    weakened: set[str] = set()
    for batch in bulk.batches(positions):
        own = sa.select(precedents.c.reply).where(precedents.c.feedback.in_(batch))
        weakened.update(json.loads(reply)["text"] for reply in connection.scalars(own))
    bulk.delete(connection, precedents.c.feedback, positions)
    bulk.delete(connection, table.c.position, positions)
    if weakened:
        _drop_unless_common(connection, weakened, min_customers)


def withdraw(connection: sa.Connection, min_customers: int) -> None:
    """Drop the precedents of every wording, but a template's, that too few customers were sent.

    The feedback stays, so a wording that goes to more customers is admitted again.
    """
    replies = (sent.reply for sent in sent_precedents(connection))
    wordings = {reply["text"] for reply in replies if not reply.get("template")}
    _drop_unless_common(connection, wordings, min_customers)


def _drop_unless_common(connection: sa.Connection, texts: set[str], min_customers: int) -> None:
    rows: defaultdict[str, list[Any]] = defaultdict(list)
    newest_first = precedents.select().order_by(precedents.c.position.desc())
    for row in bulk.streamed(connection, newest_first):
        if (text := json.loads(row.reply)["text"]) in texts:
            rows[text].append(row)
    for own in rows.values():
        uses = [row.feedback for row in own if row.was_sent][: _USES_PER_CUSTOMER * min_customers]
        sent = as_customers(
            row for part in bulk.batches(uses) for row in recorded(connection, part)
        )
        if len(sent) < min_customers or len({*identify_customers(sent)}) < min_customers:
            bulk.delete(connection, precedents.c.position, [row.position for row in own])
