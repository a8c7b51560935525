"""Storing and fetching conversations."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import sqlalchemy as sa

from rejoinder.conversation import Conversation
from rejoinder.store.tables import conversations as table

_BATCH = 500


def save(connection: sa.Connection, conversations: Iterable[Conversation]) -> Counter[str]:
    """Store conversations by id, and count those "added", "updated" and "unchanged"."""
    outcomes: Counter[str] = Counter()
    remaining = iter(conversations)
    while batch := list(islice(remaining, _BATCH)):
        query = sa.select(table.c.id, table.c.record).where(table.c.id.in_([c.id for c in batch]))
        stored = {row.id: row.record for row in connection.execute(query)}
        rows: dict[str, list[dict[str, str | None]]] = {"added": [], "updated": [], "unchanged": []}
        for conversation in batch:
            record = json.dumps(conversation.to_record(), ensure_ascii=False)
            before = stored.get(conversation.id)
            outcome = "added" if before is None else "unchanged" if before == record else "updated"
            rows[outcome].append(
                {"key": conversation.id, "started": conversation.started, "record": record}
            )
            stored[conversation.id] = record
            outcomes[outcome] += 1
        if rows["added"]:
            connection.execute(table.insert().values(id=sa.bindparam("key")), rows["added"])
        if rows["updated"]:
            update = table.update().where(table.c.id == sa.bindparam("key"))
            connection.execute(update, rows["updated"])
    return outcomes


def by_id(connection: sa.Connection) -> Iterator[Conversation]:
    return _fetch(connection, table.c.id)


def oldest_first(connection: sa.Connection) -> Iterator[Conversation]:
    """Order by time, else by import. Undated conversations come before dated ones."""
    return _fetch(connection, table.c.started.nulls_first(), table.c.position)


def _fetch(connection: sa.Connection, *order: sa.ColumnElement[str]) -> Iterator[Conversation]:
    for record in connection.scalars(sa.select(table.c.record).order_by(*order)):
        yield Conversation.from_record(json.loads(record))
