"""Looking conversations up without reading them all."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import islice

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store import bulk
from rejoinder.store.tables import conversations as table

_SAMPLED = 5000


def count(connection: sa.Connection) -> int:
    return connection.scalars(sa.select(sa.func.count()).select_from(table)).one()


def inboxes(connection: sa.Connection) -> list[str]:
    """Return the inboxes that the latest conversations name, with "" for those that name none."""
    query = sa.select(table.c.record).order_by(table.c.position.desc()).limit(_SAMPLED)
    return sorted({json.loads(record).get("inbox", "") for record in connection.scalars(query)})


def find(connection: sa.Connection, id: str) -> Conversation | None:
    record = connection.scalar(sa.select(table.c.record).filter_by(id=id))
    return Conversation.from_record(json.loads(record)) if record else None


def newest(connection: sa.Connection, words: Sequence[str], limit: int) -> list[Conversation]:
    """Return those whose id, subject, tags, authors or texts hold all the words, in any case."""
    wanted = [word.casefold() for word in words]

    def matches(record: str) -> bool:
        fields = json.loads(record)
        parts = [fields["id"], fields.get("subject", ""), *fields.get("tags", ())]
        parts += [f"{m.get('author', '')} {m['text']}" for m in fields["messages"]]
        text = " ".join(parts).casefold()
        return all(word in text for word in wanted)

    order = table.c.started.desc().nulls_last(), table.c.position.desc()
    query, driver = (
        sa.select(table.c.record).order_by(*order),
        connection.connection.dbapi_connection,
    )
    # Neither database's LIKE folds case as Python does. SQLite can call Python before it sorts.
    if not wanted:
        found = [*connection.scalars(query.limit(limit))]
    elif isinstance(driver, sqlite3.Connection):
        driver.create_function("matches", 1, matches)
        found = [*connection.scalars(query.where(sa.func.matches(table.c.record)).limit(limit))]
    else:
        found = [*islice((r for (r,) in bulk.streamed(connection, query) if matches(r)), limit)]
    return [Conversation.from_record(json.loads(record)) for record in found]
