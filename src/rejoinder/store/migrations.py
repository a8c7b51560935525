"""The database's history: ordered steps, each recorded once it has run.

A released step never changes. It spells out its own tables, since those in `tables.py` do change.
"""

from collections.abc import Callable

import sqlalchemy as sa

from rejoinder.core.errors import RejoinderError

_applied = sa.Table("migrations", sa.MetaData(), sa.Column("name", sa.Text, primary_key=True))


def create_conversations(connection: sa.Connection) -> None:
    sa.Table(
        "conversations",
        sa.MetaData(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("started", sa.Text),
        sa.Column("record", sa.Text, nullable=False),
    ).create(connection)


def create_forgotten(connection: sa.Connection) -> None:
    sa.Table(
        "forgotten",
        sa.MetaData(),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, primary_key=True),
    ).create(connection)


def create_curation(connection: sa.Connection) -> None:
    metadata = sa.MetaData()
    sa.Table(
        "templates",
        metadata,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
    )
    curation = sa.Table(
        "curation",
        metadata,
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("rules", sa.Text, nullable=False),
    )
    metadata.create_all(connection)
    connection.execute(curation.insert().values(revision=0, rules="{}"))


def create_feedback(connection: sa.Connection) -> None:
    metadata = sa.MetaData()
    sa.Table(
        "feedback",
        metadata,
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("shown", sa.Text, nullable=False),
        sa.Column("suggestion", sa.Text),
        sa.Column("sent", sa.Text),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("situation", sa.LargeBinary, nullable=False),
    )
    sa.Table(
        "precedents",
        metadata,
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("feedback", sa.Integer, nullable=False, index=True),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("was_sent", sa.Boolean, nullable=False),
    )
    metadata.create_all(connection)


def create_tokens(connection: sa.Connection) -> None:
    sa.Table(
        "tokens",
        sa.MetaData(),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
    ).create(connection)


def create_desks(connection: sa.Connection) -> None:
    metadata = sa.MetaData()
    sa.Table(
        "desks",
        metadata,
        sa.Column("desk", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    sa.Table(
        "cases",
        metadata,
        sa.Column("desk", sa.Text, primary_key=True),
        sa.Column("is_shadow", sa.Boolean, primary_key=True),
        sa.Column("ticket", sa.Text, primary_key=True),
        sa.Column("message", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("offered", sa.Text, nullable=False),
        sa.Column("spoke", sa.Boolean, nullable=False),
        sa.Column("was_close", sa.Boolean),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due", sa.BigInteger, nullable=False),
    )
    metadata.create_all(connection)


def create_answers(connection: sa.Connection) -> None:
    metadata = sa.MetaData()
    sa.Table(
        "articles",
        metadata,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    sa.Table(
        "answer_feedback",
        metadata,
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("conversation", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
    )
    metadata.create_all(connection)


def create_sessions(connection: sa.Connection) -> None:
    metadata = sa.MetaData()
    sa.Table(
        "sessions",
        metadata,
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("expires", sa.Text, nullable=False),
    )
    metadata.create_all(connection)


def create_erasures(connection: sa.Connection) -> None:
    """Give each digest an erasure, so that it can be lifted.

    The old table did not record which digests belong together. So each customer and each date
    becomes an erasure, and all the conversations become one.
    """
    rows = connection.execute(sa.text("SELECT kind, value FROM forgotten ORDER BY 1, 2")).all()
    connection.execute(sa.text("DROP TABLE forgotten"))
    metadata = sa.MetaData()
    erasures = sa.Table(
        "erasures",
        metadata,
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("time", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("conversations", sa.Integer),
        sa.Column("before", sa.Text),
        sa.Column("is_lifted", sa.Boolean, nullable=False),
        sa.Column("unfinished", sa.Text),
    )
    forgotten = sa.Table(
        "forgotten",
        metadata,
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, primary_key=True),
        sa.Column("erasure", sa.Integer, primary_key=True),
    )
    metadata.create_all(connection)

    def add(kind: str, **fields: object) -> int:
        insert = erasures.insert().values(kind=kind, is_lifted=False, **fields)
        return int(connection.scalars(insert.returning(erasures.c.position)).one())

    ids = sum(kind == "id" for kind, _ in rows)
    conversations = add("conversation", conversations=ids) if ids else 0
    digests = []
    for kind, value in rows:
        if kind == "before":
            add(kind, before=value)
        else:
            erasure = add(kind) if kind == "customer" else 0 if kind == "salt" else conversations
            digests.append({"kind": kind, "value": value, "erasure": erasure})
    if digests:
        connection.execute(forgotten.insert(), digests)


MIGRATIONS: list[Callable[[sa.Connection], None]] = [
    create_conversations,
    create_forgotten,
    create_curation,
    create_feedback,
    create_tokens,
    create_desks,
    create_answers,
    create_sessions,
    create_erasures,
]


def pending(connection: sa.Connection) -> list[Callable[[sa.Connection], None]]:
    """Return the steps that this database has yet to take."""
    done: set[str] = set()
    if sa.inspect(connection).has_table(_applied.name):
        done.update(connection.scalars(sa.select(_applied.c.name)))
    if done - {step.__name__ for step in MIGRATIONS}:
        raise RejoinderError(
            "This workspace was saved by a newer Rejoinder. Upgrade Rejoinder to open it."
        )
    return [step for step in MIGRATIONS if step.__name__ not in done]


def migrate(connection: sa.Connection) -> None:
    _applied.create(connection, checkfirst=True)
    for step in pending(connection):
        step(connection)
        connection.execute(_applied.insert().values(name=step.__name__))
