"""Storing, fetching and searching conversations. `merging` decides what goes under which id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, Record
from rejoinder.sample import all_sample_ids, is_sample
from rejoinder.store.changes import revise
from rejoinder.store.tables import batches, count_rows, delete_where, streamed
from rejoinder.store.tables import conversations as table

_SAMPLED_FOR_INBOXES = 5000
_PAGE_SIZE = 200
_RECORDS = sa.select(table.c.record)


@dataclass(frozen=True)
class StoredConversation:
    """A conversation, with the gaps that exports which did not overlap have left in it."""

    conversation: Conversation
    gaps: frozenset[int] = frozenset()  # indices before which messages may be missing


def save(connection: sa.Connection, conversations: Iterable[Conversation]) -> None:
    """Add conversations whose ids are free."""
    for batch in batches(conversations):
        rows = [_row(StoredConversation(conversation)) for conversation in batch]
        insert = table.insert().values(id=sa.bindparam("key"), revision=revise(connection))
        connection.execute(insert, rows)


def update(connection: sa.Connection, conversations: Iterable[StoredConversation]) -> None:
    for rows in batches(map(_row, conversations)):
        own = table.update().where(table.c.id == sa.bindparam("key"))
        connection.execute(own.values(revision=revise(connection)), rows)


def with_gaps(connection: sa.Connection, ids: Iterable[str]) -> dict[str, StoredConversation]:
    """Return the stored conversations that have any of these ids, by id."""
    found = {}
    for batch in batches(ids):
        query = sa.select(table.c.id, table.c.record).where(table.c.id.in_(batch))
        for id, text in connection.execute(query):
            record = json.loads(text)
            gaps = frozenset(record.get("gaps", ()))
            found[id] = StoredConversation(Conversation.from_record(record), gaps)
    return found


def invented_ids(connection: sa.Connection) -> set[str]:
    """Return the ids of the stored conversations that the demo imported."""
    found = with_gaps(connection, all_sample_ids())
    return {id for id, each in found.items() if is_sample(id, each.conversation.tags)}


def delete(connection: sa.Connection, ids: Sequence[str]) -> None:
    delete_where(connection, table.c.id, ids)


def by_id(connection: sa.Connection) -> Iterator[Conversation]:
    """Yield every conversation, in the order of their ids."""
    return _fetch(connection, _RECORDS.order_by(table.c.id))


def oldest_first(connection: sa.Connection) -> Iterator[Conversation]:
    """Yield every conversation by time, and then by import. The undated come first."""
    return _fetch(connection, _RECORDS.order_by(table.c.started.nulls_first(), table.c.position))


def started_before(connection: sa.Connection, moment: str) -> Iterator[Conversation]:
    """Yield those whose first dated message is before a moment, in the order of their ids."""
    return _fetch(connection, _RECORDS.where(table.c.started < moment).order_by(table.c.id))


def page_after(connection: sa.Connection, position: int) -> dict[int, Conversation]:
    """Return the next few conversations in the order of import, by their positions from 1 on."""
    query = sa.select(table.c.position, table.c.record).where(table.c.position > position)
    rows = connection.execute(query.order_by(table.c.position).limit(_PAGE_SIZE))
    return {at: Conversation.from_record(json.loads(record)) for at, record in rows}


def count(connection: sa.Connection) -> int:
    return count_rows(connection, table)


def inboxes(connection: sa.Connection) -> list[str]:
    """Return the inboxes that the latest conversations name, with "" for those that name none."""
    query = sa.select(table.c.record).order_by(table.c.position.desc())
    records = connection.scalars(query.limit(_SAMPLED_FOR_INBOXES))
    heads = (record.partition(', "messages": [')[0] + "}" for record in records)  # quick to parse
    return sorted({json.loads(head).get("inbox", "") for head in heads})


def find(connection: sa.Connection, id: str) -> Conversation | None:
    record = connection.scalar(sa.select(table.c.record).filter_by(id=id))
    return Conversation.from_record(json.loads(record)) if record else None


def newest(connection: sa.Connection, words: Sequence[str], limit: int) -> list[Conversation]:
    """Return those whose id, subject, tags, senders or texts hold all the words, in any case."""
    # Neither database's LIKE folds case as Python does. Decoding is the slow part, so a record
    # is decoded only if its JSON has the words.
    wanted = [word.casefold() for word in words]
    escaped = [json.dumps(word, ensure_ascii=False)[1:-1] for word in wanted]
    likely = (json.loads(r) for r in _newest_first(connection) if _has_all(r, escaped))
    found = (record for record in likely if _has_all(_searched_text(record), wanted))
    return [*map(Conversation.from_record, islice(found, limit))]


def _newest_first(connection: sa.Connection) -> Iterator[str]:
    """Yield the records. Only their positions are sorted, so the first come without the rest."""
    order = table.c.started.desc().nulls_last(), table.c.position.desc()
    positions = connection.scalars(sa.select(table.c.position).order_by(*order))
    for batch in batches(positions):
        query = sa.select(table.c.position, table.c.record).where(table.c.position.in_(batch))
        records = {row.position: row.record for row in connection.execute(query)}
        yield from (records[position] for position in batch)


def _searched_text(record: Record) -> str:
    parts = [record["id"], record.get("subject", ""), *record.get("tags", ())]
    fields = "author", "contact", "text"
    return " ".join([*parts, *(m.get(field, "") for m in record["messages"] for field in fields)])


def _has_all(text: str, folded_words: Sequence[str]) -> bool:
    return all(map(text.casefold().__contains__, folded_words))


def _row(stored: StoredConversation) -> dict[str, str | None]:
    conversation = stored.conversation
    record = conversation.to_record(raw=True)
    if stored.gaps:
        record["gaps"] = sorted(stored.gaps)
    text = json.dumps(record, ensure_ascii=False)
    return {"key": conversation.id, "started": conversation.started, "record": text}


def _fetch(connection: sa.Connection, query: sa.Executable) -> Iterator[Conversation]:
    for (record,) in streamed(connection, query):
        yield Conversation.from_record(json.loads(record))
