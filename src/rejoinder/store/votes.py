"""Storing what agents did with past answers and articles."""

import json
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from rejoinder.core.conversation import now
from rejoinder.core.feedback import Vote
from rejoinder.store import bulk
from rejoinder.store.tables import answer_feedback as table


def add(connection: sa.Connection, votes: Iterable[Vote]) -> None:
    for vote in votes:
        row = vote._asdict() | {"terms": json.dumps(vote.terms), "time": now()}
        connection.execute(table.insert().values(row))


def latest(connection: sa.Connection, after: int, limit: int | None) -> dict[int, Vote]:
    """Return the latest votes after a position, by position, oldest first."""
    query = sa.select(table.c.position, *(table.c[name] for name in Vote._fields))
    query = query.where(table.c.position > after).order_by(table.c.position.desc()).limit(limit)
    return {
        position: Vote._make([*fields, tuple(json.loads(terms))])
        for position, *fields, terms in reversed(connection.execute(query).all())
    }


def find(
    connection: sa.Connection, is_meant: Callable[[Vote], bool], before: str | None
) -> set[int]:
    """Return the positions of the votes that are meant, or were cast before a moment."""
    old = connection.scalars(sa.select(table.c.position).where(table.c.time < (before or "")))
    return {*old, *(at for at, vote in latest(connection, 0, None).items() if is_meant(vote))}


def delete(connection: sa.Connection, positions: Iterable[int]) -> None:
    bulk.delete(connection, table.c.position, positions)
