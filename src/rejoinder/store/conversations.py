"""Storing and fetching conversations. `saving.py` decides what is stored under which id."""

import json
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store import bulk
from rejoinder.store.identity import Stored
from rejoinder.store.tables import conversations as table


def save(connection: sa.Connection, conversations: Iterable[Conversation]) -> None:
    """Add conversations whose ids are free."""
    for batch in bulk.batches(conversations):
        rows = [_row(Stored(conversation)) for conversation in batch]
        connection.execute(table.insert().values(id=sa.bindparam("key")), rows)


def update(connection: sa.Connection, conversations: Iterable[Stored]) -> None:
    for rows in bulk.batches(map(_row, conversations)):
        connection.execute(table.update().where(table.c.id == sa.bindparam("key")), rows)


def with_gaps(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Stored]:
    """Return those of the conversations that are stored, as merging needs them."""
    found = {}
    for batch in bulk.batches(ids):
        query = sa.select(table.c.id, table.c.record).where(table.c.id.in_(batch))
        for id, text in connection.execute(query):
            record = json.loads(text)
            found[id] = Stored(Conversation.from_record(record), frozenset(record.get("gaps", ())))
    return found


def _row(stored: Stored) -> dict[str, str | None]:
    conversation = stored.conversation
    record = conversation.to_record(raw=True) | (
        {"gaps": sorted(stored.gaps)} if stored.gaps else {}
    )
    text = json.dumps(record, ensure_ascii=False)
    return {"key": conversation.id, "started": conversation.started, "record": text}


def delete(connection: sa.Connection, ids: Sequence[str]) -> None:
    bulk.delete(connection, table.c.id, ids)


def by_id(connection: sa.Connection) -> Iterator[Conversation]:
    return _fetch(connection, table.c.id)


def oldest_first(connection: sa.Connection) -> Iterator[Conversation]:
    """Order by time, else by import. Undated conversations come before dated ones."""
    return _fetch(connection, table.c.started.nulls_first(), table.c.position)


def _fetch(connection: sa.Connection, *order: sa.ColumnElement[str]) -> Iterator[Conversation]:
    for (record,) in bulk.streamed(connection, sa.select(table.c.record).order_by(*order)):
        yield Conversation.from_record(json.loads(record))
