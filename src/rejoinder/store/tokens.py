"""Storing the digests of tokens, and noticing at once when one comes or goes."""

from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.store.tables import tokens as table
from rejoinder.store.watching import Watcher


class StoredToken(NamedTuple):
    name: str
    role: str
    created: str
    digest: str


def tokens(connection: sa.Connection) -> list[StoredToken]:
    return [StoredToken(*row) for row in connection.execute(table.select().order_by(table.c.name))]


def add(connection: sa.Connection, token: StoredToken) -> None:
    connection.execute(table.insert().values(token._asdict()))


def delete(connection: sa.Connection, name: str) -> None:
    connection.execute(table.delete().filter_by(name=name))


class TokenWatcher(Watcher):
    """Quick enough to ask before every request. Not for two threads at once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._version: object = None
        self._tokens: list[StoredToken] = []

    def tokens(self) -> list[StoredToken]:
        if (version := self._rows("PRAGMA data_version")) != self._version:
            rows = self._rows("SELECT name, role, created, digest FROM tokens")
            self._version, self._tokens = version, [StoredToken(*row) for row in rows]
        return self._tokens
