"""Reading what a suggestion needs from the database, and noticing when that changes.

This runs before every suggestion, so it uses the driver itself: loading SQLAlchemy would add a
quarter of a second to the first. `mirror.py` puts the same queries to PostgreSQL.
"""

import json
import sqlite3
import weakref
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.core.errors import RejoinderError
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation, parse_template
from rejoinder.store import backend_marker

MARKS = "SELECT revision, (SELECT coalesce(max(position), 0) FROM precedents) FROM curation"
_SECONDS_TO_WAIT = 30


class Revision(NamedTuple):
    revision: int = 0  # of the curation
    last_precedent: int = 0


class StoredPrecedent(NamedTuple):
    position: int
    situation: bytes
    agent: str | None
    reply: dict[str, Any]
    was_sent: bool


class StoredToken(NamedTuple):
    name: str
    role: str
    created: str
    digest: str


class Queries(ABC):
    def marks(self) -> Revision:
        rows = self._rows(MARKS)
        return Revision(*rows[0]) if rows else Revision()

    def curation(self) -> Curation:
        records = self._rows("SELECT record FROM templates ORDER BY id")
        templates = tuple(parse_template(record) for (record,) in records)
        rows = self._rows("SELECT rules FROM curation")
        return Curation(templates, Rules.from_record(json.loads(rows[0][0]) if rows else {}))

    def precedents(self, after: int, up_to: int, most: int) -> list[StoredPrecedent]:
        """Return the newest first."""
        rows = self._rows(
            "SELECT p.position, f.situation, f.agent, p.reply, p.was_sent "
            "FROM precedents p JOIN feedback f ON f.position = p.feedback "
            f"WHERE p.position > {after:d} AND p.position <= {up_to:d} "
            f"ORDER BY p.position DESC LIMIT {most:d}"
        )
        return [StoredPrecedent(p, s, a, json.loads(r), bool(sent)) for p, s, a, r, sent in rows]

    def tokens(self) -> list[StoredToken]:
        rows = self._rows("SELECT name, role, created, digest FROM tokens")
        return [StoredToken(*row) for row in rows]

    def ended_sessions(self) -> frozenset[str]:
        """Return the digests of the cookies that were signed out."""
        return frozenset(digest for (digest,) in self._rows("SELECT digest FROM sessions"))

    @abstractmethod
    def _rows(self, query: str) -> list[Any]: ...


class RevisionReader(Queries):
    """For SQLite, which is quick enough to ask every time. Not for two threads at once."""

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.parent
        self._connection: sqlite3.Connection | None = None
        self._version: object = None
        self._tokens: list[StoredToken] = []
        self._ended_sessions: frozenset[str] = frozenset()

    def tokens(self) -> list[StoredToken]:
        self._refresh()
        return self._tokens

    def ended_sessions(self) -> frozenset[str]:
        self._refresh()
        return self._ended_sessions

    def outage(self) -> str | None:
        """Say why the database cannot be used, if it cannot."""
        try:
            self.marks()
        except RejoinderError as error:
            return str(error)
        return None

    def _refresh(self) -> None:
        if (version := self._rows("PRAGMA data_version")) != self._version:
            self._tokens, self._ended_sessions = super().tokens(), super().ended_sessions()
            self._version = version

    def _rows(self, query: str) -> list[Any]:
        backend_marker.allow_sqlite(
            self._folder
        )  # An open connection outlives a move to PostgreSQL.
        try:
            if self._connection is None:
                if not self._path.is_file():
                    return []
                self._connection = sqlite3.connect(
                    self._path, _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False
                )
                weakref.finalize(self, self._connection.close)
            return self._connection.execute(query).fetchall()
        except sqlite3.DatabaseError as error:
            if "no such table" in str(error):  # Nothing has been written since an upgrade.
                return []
            raise RejoinderError(
                f"Cannot use {self._path}: {error}. Check the disk and the file's permissions, "
                "or restore it from a backup."
            ) from error
