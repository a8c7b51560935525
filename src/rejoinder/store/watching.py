"""Reading what a suggestion needs from the database, and noticing when that changes.

This runs before every suggestion, so it uses the driver itself: loading SQLAlchemy would add a
quarter of a second to the first.
"""

import json
import sqlite3
import weakref
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.template import Curation, Rules, Template

_SECONDS_TO_WAIT = 30


class Marks(NamedTuple):
    revision: int = 0  # of the curation
    last_precedent: int = 0


class StoredPrecedent(NamedTuple):
    situation: bytes
    agent: str | None
    reply: dict[str, Any]
    was_sent: bool


class Watcher:
    """Not for two threads at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    def marks(self) -> Marks:
        last = "SELECT coalesce(max(position), 0) FROM precedents"
        rows = self._rows(f"SELECT revision, ({last}) FROM curation")
        return Marks(*rows[0]) if rows else Marks()

    def curation(self) -> Curation:
        records = self._rows("SELECT record FROM templates ORDER BY id")
        templates = tuple(Template.from_record(json.loads(record)) for (record,) in records)
        rows = self._rows("SELECT rules FROM curation")
        return Curation(templates, Rules.from_record(json.loads(rows[0][0]) if rows else {}))

    def precedents(self, after: int, up_to: int, most: int) -> list[StoredPrecedent]:
        """Return the newest first."""
        rows = self._rows(
            "SELECT f.situation, f.agent, p.reply, p.was_sent "
            "FROM precedents p JOIN feedback f ON f.position = p.feedback "
            "WHERE p.position > ? AND p.position <= ? ORDER BY p.position DESC LIMIT ?",
            (after, up_to, most),
        )
        return [StoredPrecedent(s, agent, json.loads(r), bool(sent)) for s, agent, r, sent in rows]

    def _rows(self, query: str, parameters: tuple[int, ...] = ()) -> list[Any]:
        try:
            if self._connection is None:
                if not self._path.is_file():
                    return []
                self._connection = sqlite3.connect(
                    self._path, _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False
                )
                weakref.finalize(self, self._connection.close)
            return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            if "no such table" in str(error):  # Nothing has been written since an upgrade.
                return []
            raise RejoinderError(
                f"Cannot use {self._path}: {error}. Check the disk and the file's permissions, "
                "or restore it from a backup."
            ) from error
