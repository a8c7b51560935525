"""Storing what agents did with past answers and articles."""

import json
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from rejoinder.conversation import now
from rejoinder.feedback import Vote
from rejoinder.store import bulk, curation
from rejoinder.store.tables import answer_feedback as table


def add(connection: sa.Connection, votes: Iterable[Vote]) -> None:
    for vote in votes:
        row = vote._asdict() | {"terms": json.dumps(vote.terms), "time": now()}
        connection.execute(table.insert().values(row))


def latest(connection: sa.Connection, after: int, limit: int) -> dict[int, Vote]:
    """Return the latest votes after a position, by position, oldest first."""
    query = sa.select(table.c.position, *(table.c[name] for name in Vote._fields))
    query = query.where(table.c.position > after).order_by(table.c.position.desc()).limit(limit)
    return {
        position: Vote._make([*fields, tuple(json.loads(terms))])
        for position, *fields, terms in reversed(connection.execute(query).all())
    }


def erase(connection: sa.Connection, conversations: Collection[str], before: str | None) -> bool:
    """Delete the votes cast in these conversations or before a moment. Say if there were any."""
    cast_in = (table.c.conversation.in_(batch) for batch in bulk.batches(conversations))
    doomed = [*cast_in, table.c.time < (before or "")]
    if deleted := sum(connection.execute(table.delete().where(each)).rowcount for each in doomed):
        curation.revise(connection)
    return bool(deleted)
