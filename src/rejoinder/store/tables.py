"""The database's tables, and helpers that read, add or delete many rows in bounded memory.

`migrations.py` creates the tables, and says how to change one.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

T = TypeVar("T")
_BATCH_SIZE = 500

metadata = sa.MetaData()

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),  # the order of first import
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("started", sa.Text),
    sa.Column("record", sa.Text, nullable=False),  # the conversation as JSON
    sa.Column("revision", sa.Integer, nullable=False, server_default="0", index=True),  # its latest
)

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("time", sa.Text),  # unknown for those that the first release made
    sa.Column("kind", sa.Text, nullable=False),  # "customer", "conversation" or "before"
    sa.Column("conversations", sa.Integer),  # how many were erased
    sa.Column("before", sa.Text),
    sa.Column("is_lifted", sa.Boolean, nullable=False),
    sa.Column("unfinished", sa.Text),  # fingerprints that the models must still lose, as JSON
)

forgotten = sa.Table(
    "forgotten",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),  # a salted digest, or the salt
    sa.Column("erasure", sa.Integer, primary_key=True),  # its position; 0 for the salt
)

templates = sa.Table(
    "templates",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),  # the template as JSON
)

curation = sa.Table(  # It has one row.
    "curation",
    metadata,
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("rules", sa.Text, nullable=False),  # as JSON
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("time", sa.Text, nullable=False),
    sa.Column("agent", sa.Text),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("shown", sa.Text, nullable=False),  # ids, as JSON
    sa.Column("suggestion", sa.Text),
    sa.Column("sent", sa.Text),
    sa.Column("record", sa.Text, nullable=False),  # the conversation as JSON
    sa.Column("situation", sa.LargeBinary, nullable=False),  # the context vector, in 16-bit floats
    sa.Column("event_id", sa.Text, index=True, unique=True),  # as its client chose it
)

precedents = sa.Table(  # The feedback events, which adapt suggestions.
    "precedents",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("feedback", sa.Integer, nullable=False, index=True),
    sa.Column("reply", sa.Text, nullable=False),  # as JSON, safe to show to any customer
    sa.Column("was_sent", sa.Boolean, nullable=False),
)

sent_replies = sa.Table(  # One for each feedback that has a reply. It holds only counts.
    "sent_replies",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),  # empty if none was named
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("feedback", sa.Integer, primary_key=True, index=True),
    sa.Column("characters", sa.Integer, nullable=False),
    sa.Column("suggestion", sa.Integer, nullable=False),  # how many of those each kind saved
    sa.Column("answer", sa.Integer, nullable=False),
    sa.Column("article", sa.Integer, nullable=False),
    sa.Column("draft", sa.Integer, nullable=False),
    sa.Column("completion", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

suggestion_uses = sa.Table(
    "suggestion_uses",
    metadata,
    sa.Column("suggestion", sa.Text, primary_key=True),  # its id, which may be a template's
    sa.Column("outcome", sa.Text, primary_key=True),  # "shown", "used" or "edited"
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("feedback", sa.Integer, primary_key=True, index=True),
    sa.Column("saved", sa.Integer, nullable=False),  # characters
    sqlite_with_rowid=False,
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),  # never the token itself
)

desks = sa.Table(
    "desks",
    metadata,
    sa.Column("desk", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

cases = sa.Table(  # `desks.WatchedMessage` explains the columns.
    "cases",
    metadata,
    sa.Column("desk", sa.Text, primary_key=True),
    sa.Column("is_shadow", sa.Boolean, primary_key=True),
    sa.Column("ticket", sa.Text, primary_key=True),
    sa.Column("message", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("owner", sa.Text, nullable=False),  # as JSON
    sa.Column("offered", sa.Text, nullable=False),  # as JSON
    sa.Column("spoke", sa.Boolean, nullable=False),
    sa.Column("was_close", sa.Boolean),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due", sa.BigInteger, nullable=False),
)

articles = sa.Table(
    "articles",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),  # the file, folder or desk that it came from
    sa.Column("record", sa.Text, nullable=False),  # the article as JSON
)

answer_feedback = sa.Table(
    "answer_feedback",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("time", sa.Text, nullable=False),
    sa.Column("agent", sa.Text),
    sa.Column("conversation", sa.Text),  # the one that the agent was answering
    sa.Column("kind", sa.Text, nullable=False),  # "answer" or "article"
    sa.Column("item", sa.Text, nullable=False),  # its id
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),  # the question's content words, hashed, as JSON
    sa.Column("event_id", sa.Text, index=True, unique=True),
)

sessions = sa.Table(  # Only those that were ended by signing out, until they expire.
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),  # of the browser's cookie
    sa.Column("token", sa.Text, nullable=False),  # the digest of the token that signed in
    sa.Column("expires", sa.Text, nullable=False),
)

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),  # as JSON
)


def streamed(connection: sa.Connection, query: sa.Executable) -> Iterator[Any]:
    """Yield a query's rows as they come. By default PostgreSQL's driver fetches them all first."""
    options = {"stream_results": True, "max_row_buffer": _BATCH_SIZE}
    return iter(connection.execute(query, execution_options=options))


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        yield batch


def insert_all(connection: sa.Connection, table: sa.Table, rows: Iterable[dict[str, Any]]) -> None:
    for batch in batches(rows):
        connection.execute(table.insert(), batch)


def delete_where(
    connection: sa.Connection, column: sa.Column[Any], values: Iterable[object]
) -> None:
    for batch in batches(values):
        connection.execute(sa.delete(column.table).where(column.in_(batch)))


def count_rows(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalars(sa.select(sa.func.count()).select_from(table)).one()
