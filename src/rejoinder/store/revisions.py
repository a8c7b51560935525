"""Reading what a request needs from the database, and noticing when that changes.

The queries are plain SQL that both databases take, so that this needs no SQLAlchemy.
"""

import json
import os
import sqlite3
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rejoinder.core.errors import RejoinderError
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation, Template, parse_template
from rejoinder.store.backend import LOCK_TIMEOUT, POSTGRES_MARKER, check_sqlite, unusable_file

T = TypeVar("T")
Execute = Callable[[str], Iterable[Any]]  # runs a query, and gives its rows

REVISION_QUERY = (
    "SELECT revision, (SELECT coalesce(max(position), 0) FROM precedents) FROM curation"
)


class Revision(NamedTuple):
    """Changes whenever the database does in a way that bears on suggestions."""

    curation: int = 0  # counts changes to templates, rules and articles, and erasures
    last_event: int = 0  # the position of the newest feedback event


class StoredEvent(NamedTuple):
    """A feedback event: a reply that an agent sent, or dismissed, in some context."""

    position: int
    context_vector: bytes
    agent: str | None
    reply: dict[str, Any]
    was_sent: bool


class StoredToken(NamedTuple):
    name: str
    role: str
    created: str
    digest: str


def read_templates(execute: Execute) -> list[Template]:
    return [parse_template(row[0]) for row in execute("SELECT record FROM templates ORDER BY id")]


def read_rules(execute: Execute) -> Rules:
    rows = list(execute("SELECT rules FROM curation"))
    return Rules.from_record(json.loads(rows[0][0]) if rows else {})


def read_curation(execute: Execute) -> Curation:
    return Curation(tuple(read_templates(execute)), read_rules(execute))


def read_events(execute: Execute, after: int, up_to: int, limit: int) -> list[StoredEvent]:
    """Return the feedback events between two positions, the newest first."""
    rows = execute(
        "SELECT p.position, f.situation, f.agent, p.reply, p.was_sent "
        "FROM precedents p JOIN feedback f ON f.position = p.feedback "
        f"WHERE p.position > {after:d} AND p.position <= {up_to:d} "
        f"ORDER BY p.position DESC LIMIT {limit:d}"
    )
    return [
        StoredEvent(position, vector, agent, json.loads(reply), bool(was_sent))
        for position, vector, agent, reply, was_sent in rows
    ]


def read_tokens(execute: Execute) -> list[StoredToken]:
    rows = execute("SELECT name, role, created, digest FROM tokens ORDER BY name")
    return [StoredToken(*row) for row in rows]


def read_ended_sessions(execute: Execute) -> frozenset[str]:
    """Return the digests of the cookies that were signed out."""
    return frozenset(digest for (digest,) in execute("SELECT digest FROM sessions"))


class RevisionReader:
    """Reads from SQLite, and sees at its next call what any process changed. For one thread.

    Without a database, all is empty. So it also sees the file deleted, created or replaced.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file, self._marker = str(path), str(path.with_name(POSTGRES_MARKER))
        self._cursor: sqlite3.Cursor | None = None
        self._close: Callable[[], object] = lambda: None
        self._inode: int | None = None  # It cannot be reused while we keep the file open.
        self._data_version: object = None
        self._cache: dict[str, Any] = {}
        self._revision, self._revision_offset = Revision(), 0

    def revision(self) -> Revision:
        return self._cached(self._read_revision)

    def curation(self) -> Curation:
        self._refresh()
        return read_curation(self._execute)

    def feedback_events(self, after: int, up_to: int, limit: int) -> list[StoredEvent]:
        self._refresh()
        return read_events(self._execute, after, up_to, limit)

    def tokens(self) -> list[StoredToken]:
        return self._cached(read_tokens)

    def ended_sessions(self) -> frozenset[str]:
        return self._cached(read_ended_sessions)

    def outage(self) -> str | None:
        """Say why the database cannot be used, if it cannot."""
        try:
            self.revision()
        except RejoinderError as error:
            return str(error)
        return None

    def _read_revision(self, execute: Execute) -> Revision:
        stored, last_event = next(iter(execute(REVISION_QUERY)), (0, 0))
        self._revision = Revision(stored + self._revision_offset, last_event)
        return self._revision

    def _cached(self, read: Callable[[Execute], T]) -> T:
        self._refresh()
        if (key := read.__name__) not in self._cache:
            self._cache[key] = read(self._execute)
        value: T = self._cache[key]
        return value

    def _refresh(self) -> None:
        """Empty the cache if the database has changed. Every suggestion pays for this."""
        if os.access(self._marker, os.F_OK):  # An open connection outlives a move to PostgreSQL.
            check_sqlite(self._path.parent)
        try:
            inode = os.stat(self._file).st_ino  # noqa: PTH116 - pathlib is slower
        except (FileNotFoundError, NotADirectoryError):
            inode = None
        if inode != self._inode:
            self._reopen(inode)
        if (version := self._execute("PRAGMA data_version")) != self._data_version:
            self._data_version, self._cache = version, {}

    def _reopen(self, inode: int | None) -> None:
        if self._cursor:  # The other file may have reached the same revision by other changes.
            self._revision_offset = self._revision.curation + 1
        self._close()
        self._cursor = self._inode = self._data_version = None
        if inode is None:
            return
        try:
            connection = sqlite3.connect(
                self._path, LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
            )
        except sqlite3.DatabaseError as error:
            raise unusable_file(self._path, error) from error
        self._close = weakref.finalize(self, connection.close)
        self._cursor, self._inode = connection.cursor(), inode

    def _execute(self, query: str, *, may_migrate: bool = True) -> list[Any]:
        try:
            return self._cursor.execute(query).fetchall() if self._cursor else []
        except sqlite3.DatabaseError as error:
            if not (may_migrate and "no such table" in str(error)):
                raise unusable_file(self._path, error) from error
        # An earlier release lacked the table, or another process is just creating the database.
        from rejoinder.store.sqlite import Sqlite

        Sqlite(self._path)
        return self._execute(query, may_migrate=False)
