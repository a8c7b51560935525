"""Which conversations have changed since a model or an index was made.

Each write takes the next revision and puts it on its rows. Writers take turns, so revisions become
visible in order. The count is kept apart from the rows, so that an erasure cannot turn it back.
"""

import json

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store import settings
from rejoinder.store.tables import conversations as table

_NAME = "conversations.revision"


def revision(connection: sa.Connection) -> int:
    return int(settings.get(connection, _NAME) or 0)


def revise(connection: sa.Connection) -> int:
    """Return a new revision, for the rows that are about to be written."""
    settings.put(connection, _NAME, new := revision(connection) + 1)
    return new


def count_after(connection: sa.Connection, revision: int) -> int:
    return connection.scalars(sa.select(sa.func.count()).where(table.c.revision > revision)).one()


def latest(connection: sa.Connection, limit: int) -> list[Conversation]:
    """Return the conversations that changed last, the latest first."""
    order = table.c.revision.desc(), table.c.position.desc()
    records = connection.scalars(sa.select(table.c.record).order_by(*order).limit(limit))
    return [Conversation.from_record(json.loads(record)) for record in records]


def surviving_ids(connection: sa.Connection, revision: int) -> set[str]:
    """Return the ids of the conversations that are still as they were at a revision."""
    ids = sa.select(table.c.id)
    changed = connection.scalars(ids.where(table.c.revision > revision))
    return {*changed} ^ {*connection.scalars(ids)}  # Each is read from an index, and no row is.
