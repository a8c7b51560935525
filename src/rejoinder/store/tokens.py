"""Storing the digests of tokens, and of the sessions that were ended by signing out."""

import sqlalchemy as sa

from rejoinder.store.revisions import StoredToken
from rejoinder.store.tables import sessions
from rejoinder.store.tables import tokens as table


def tokens(connection: sa.Connection) -> list[StoredToken]:
    return [StoredToken(*row) for row in connection.execute(table.select().order_by(table.c.name))]


def add(connection: sa.Connection, token: StoredToken) -> None:
    connection.execute(table.insert().values(token._asdict()))


def delete(connection: sa.Connection, name: str) -> None:
    digest = sa.select(table.c.digest).filter_by(name=name)
    connection.execute(sessions.delete().where(sessions.c.token.in_(digest)))
    connection.execute(table.delete().filter_by(name=name))


def end_session(connection: sa.Connection, digest: str, token: str, expires: str) -> None:
    if not connection.execute(sessions.select().filter_by(digest=digest)).first():
        connection.execute(sessions.insert().values(digest=digest, token=token, expires=expires))


def delete_expired_sessions(connection: sa.Connection, now: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.expires < now))
