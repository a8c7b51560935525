"""The database's history: ordered steps, each recorded by name once it has run.

A released step never changes. So before you change a table in `tables.py`, copy its definition
here for the step that creates it, as was done for `forgotten`; for a column added at the end,
`_before` does that. A test pins what each step builds.
"""

import json
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import sqlalchemy as sa

from rejoinder.core.errors import RejoinderError
from rejoinder.store import tables

Step = Callable[[sa.Connection], None]

_applied = sa.Table("migrations", sa.MetaData(), sa.Column("name", sa.Text, primary_key=True))
_first_forgotten = sa.Table(
    "forgotten",
    sa.MetaData(),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
)


def _creating(*new: sa.Table) -> Step:
    def create(connection: sa.Connection) -> None:
        for table in new:
            table.create(connection)

    return create


def _before(added: sa.Column[Any]) -> sa.Table:
    """Return a table as it was before this column, and any that follow it, were added."""
    columns = (
        sa.Column(c.name, c.type, primary_key=c.primary_key, nullable=c.nullable, unique=c.unique)
        for c in takewhile(lambda column: column is not added, added.table.columns)
    )
    return sa.Table(added.table.name, sa.MetaData(), *columns)


def _add_event_ids(connection: sa.Connection) -> None:
    for name in ("feedback", "answer_feedback"):
        connection.exec_driver_sql(f"ALTER TABLE {name} ADD COLUMN event_id TEXT")
        connection.exec_driver_sql(f"CREATE UNIQUE INDEX ix_{name}_event_id ON {name} (event_id)")


def _add_conversation_revisions(connection: sa.Connection) -> None:
    execute = connection.exec_driver_sql
    execute("ALTER TABLE conversations ADD COLUMN revision INTEGER NOT NULL DEFAULT 0")
    execute("CREATE INDEX ix_conversations_revision ON conversations (revision)")


def _create_curation(connection: sa.Connection) -> None:
    _creating(tables.templates, tables.curation)(connection)
    connection.exec_driver_sql("INSERT INTO curation (revision, rules) VALUES (0, '{}')")


def _create_erasures(connection: sa.Connection) -> None:
    """Give each digest an erasure, so that it can be lifted.

    The old table did not record which digests belong together. So each customer and each date
    becomes an erasure, and all the conversations become one.
    """
    rows = connection.execute(sa.text("SELECT kind, value FROM forgotten ORDER BY 1, 2")).all()
    _first_forgotten.drop(connection)
    _creating(tables.erasures, tables.forgotten)(connection)

    def add(kind: str, **fields: object) -> int:
        insert = tables.erasures.insert().values(kind=kind, is_lifted=False, **fields)
        return int(connection.scalars(insert.returning(tables.erasures.c.position)).one())

    ids = sum(kind == "id" for kind, _ in rows)
    conversations = add("conversation", conversations=ids) if ids else 0
    digests = []
    for kind, value in rows:
        if kind == "before":
            add(kind, before=value)
        else:
            erasure = add(kind) if kind == "customer" else 0 if kind == "salt" else conversations
            digests.append({"kind": kind, "value": value, "erasure": erasure})
    tables.insert_all(connection, tables.forgotten, digests)


def _create_usage(connection: sa.Connection) -> None:
    """Count the feedback so far. Nothing says what survived an edit, so that saved nothing."""
    _creating(tables.sent_replies, tables.suggestion_uses)(connection)
    day, whole = "substr(time, 1, 10)", "substr(suggestion, 1, 7) != 'phrase-'"
    saved = f"CASE WHEN outcome = 'used' AND {whole} THEN length(sent) ELSE 0 END"
    connection.exec_driver_sql(
        f"INSERT INTO sent_replies SELECT substr(coalesce(agent, ''), 1, 200), {day}, position, "
        f"length(sent), {saved}, 0, 0, 0, 0 FROM feedback WHERE sent IS NOT NULL"
    )
    connection.exec_driver_sql(
        f"INSERT INTO suggestion_uses SELECT substr(suggestion, 1, 64), outcome, {day}, position, "
        f"{saved} FROM feedback WHERE outcome IN ('used', 'edited') AND sent IS NOT NULL"
    )
    turns = sa.text(f"SELECT position, {day}, shown FROM feedback WHERE outcome = 'shown'")
    offers = (
        {"suggestion": id, "outcome": "shown", "day": date, "feedback": position, "saved": 0}
        for position, date, shown in tables.streamed(connection, turns)
        for id in {*json.loads(shown)}
    )
    tables.insert_all(connection, tables.suggestion_uses, offers)


MIGRATIONS: dict[str, Step] = {
    "create_conversations": _creating(_before(tables.conversations.c.revision)),
    "create_forgotten": _creating(_first_forgotten),
    "create_curation": _create_curation,
    "create_feedback": _creating(_before(tables.feedback.c.event_id), tables.precedents),
    "create_tokens": _creating(tables.tokens),
    "create_desks": _creating(tables.desks, tables.cases),
    "create_answers": _creating(tables.articles, _before(tables.answer_feedback.c.event_id)),
    "create_sessions": _creating(tables.sessions),
    "create_erasures": _create_erasures,
    "create_settings": _creating(tables.settings),
    "add_event_ids": _add_event_ids,
    "add_conversation_revisions": _add_conversation_revisions,
    "create_usage": _create_usage,
}


def pending(connection: sa.Connection) -> list[str]:
    """Return the names of the steps that this database has yet to take."""
    done: set[str] = set()
    if sa.inspect(connection).has_table(_applied.name):
        done.update(connection.scalars(sa.select(_applied.c.name)))
    if done - MIGRATIONS.keys():
        raise RejoinderError(
            "This workspace was saved by a newer Rejoinder. Upgrade Rejoinder to open it."
        )
    return [name for name in MIGRATIONS if name not in done]


def migrate(connection: sa.Connection) -> None:
    _applied.create(connection, checkfirst=True)
    for name in pending(connection):
        MIGRATIONS[name](connection)
        connection.execute(_applied.insert().values(name=name))
