"""What a request needs from PostgreSQL, kept in memory by a thread that polls.

So no suggestion waits for the network. While the database is down, what was last read answers for
up to `max_staleness` seconds.
"""

import logging
import os
import threading
import time
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from rejoinder.core.errors import RejoinderError
from rejoinder.core.template import Curation
from rejoinder.store import driver, revisions
from rejoinder.store.backend import Address, check_postgres, uses_postgres, wrong_database
from rejoinder.store.revisions import REVISION_QUERY, Execute, Revision, StoredEvent, StoredToken

_POLL_SECONDS = 0.2
_DIGEST = "(SELECT sha256(convert_to(string_agg(digest, '' ORDER BY digest), 'UTF8')) FROM {})"
_VERSION_QUERY = (
    f"SELECT *, {_DIGEST.format('tokens')}, {_DIGEST.format('sessions')} "
    f"FROM ({REVISION_QUERY}) AS revision"
)
_log = logging.getLogger("rejoinder")


class _Snapshot(NamedTuple):
    """What the database held at one moment. Its version is empty if a table is missing."""

    version: tuple[Any, ...] = ()  # the revision, and digests of the tokens and ended sessions
    curation: Curation = Curation()
    events: tuple[StoredEvent, ...] = ()
    tokens: tuple[StoredToken, ...] = ()
    ended_sessions: frozenset[str] = frozenset()

    @property
    def revision(self) -> Revision:
        return Revision(*self.version[:2])

    def updated(self, execute: Execute, max_events: int) -> "_Snapshot":
        """Read what has changed since this snapshot, all as of one moment."""
        if (version := _read_version(execute)) == self.version or not version:
            return self if version else _Snapshot()
        execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        new = self._replace(
            version=_read_version(execute),
            tokens=tuple(revisions.read_tokens(execute)),
            ended_sessions=revisions.read_ended_sessions(execute),
        )
        (old_count, known), (count, last_event) = self.revision, new.revision
        if not self.version or count != old_count:
            new, known = new._replace(curation=revisions.read_curation(execute), events=()), 0
        newer = revisions.read_events(execute, known, last_event, max_events)
        execute("COMMIT")
        return new._replace(events=(*newer, *new.events)[:max_events])


class PollingCache:
    """Has the methods of `RevisionReader`. Safe for threads. Polling ends when it is dropped."""

    def __init__(self, address: Address, folder: Path, max_events: int) -> None:
        self._address, self._folder, self._max_events = address, folder, max_events
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._connection: driver.Connection | None = None
        self._snapshot: _Snapshot | None = None
        self._outage: str | None = None
        self._read_at = 0.0

    @classmethod
    def of(cls, address: Address, folder: Path, max_events: int) -> "PollingCache":
        """Return this process's cache for a workspace."""
        return _caches.setdefault((address, folder), cls(address, folder, max_events))

    def revision(self) -> Revision:
        return self._latest().revision

    def curation(self) -> Curation:
        return self._latest().curation

    def feedback_events(self, after: int, up_to: int, limit: int) -> list[StoredEvent]:
        return [event for event in self._latest().events if after < event.position <= up_to][:limit]

    def tokens(self) -> tuple[StoredToken, ...]:
        return self._latest().tokens

    def ended_sessions(self) -> frozenset[str]:
        return self._latest().ended_sessions

    def outage(self) -> str | None:
        """Say why the last poll failed, if it did."""
        if self._snapshot is None:
            self._load()
        return self._outage

    def refresh(self) -> None:
        """Poll once, and log when an outage begins or ends."""
        if self._snapshot is None:  # It has not been asked anything yet.
            return
        try:
            self._load()
            outage = None
        except RejoinderError as error:
            outage = str(error)
        except Exception as error:  # Polling must go on, and a stored write must be acknowledged.
            outage = f"Cannot read {self._address} ({type(error).__name__})."
        if outage and not self._outage:
            seconds = self._address.max_staleness
            _log.error("%s What was last read answers for up to %d seconds.", outage, seconds)
        elif self._outage and not outage:
            _log.info("The database answers again.")
        self._outage = outage

    def _latest(self) -> _Snapshot:
        outage = self._outage
        if outage and time.monotonic() - self._read_at > self._address.max_staleness:
            raise RejoinderError(
                f"{outage} What was last read is too old to answer from, since rules and tokens "
                "may have changed."
            )
        return self._snapshot or self._load()

    def _load(self) -> _Snapshot:
        """Bring the snapshot up to date. The first call also starts the polling thread."""
        with self._lock:
            if self._snapshot is None:
                check_postgres(self._folder)
            # Asked first, since a folder is marked only once the tables are there.
            had_tables = bool(self._snapshot and self._snapshot.version)
            has_data = had_tables or uses_postgres(self._folder)
            snapshot = self._read()
            if not snapshot.version and self._snapshot is None and self._migrate():
                snapshot = self._read()
            if not snapshot.version and has_data:
                raise wrong_database(self._folder, self._address)
            if self._snapshot is None:
                threading.Thread(target=_poll, args=[weakref.ref(self)], daemon=True).start()
            self._snapshot, self._read_at = snapshot, time.monotonic()
            return snapshot

    def _migrate(self) -> bool:
        """Add the tables that an earlier release did not have. Return False if there are none."""
        if not driver.has_tables(self._address):
            return False
        from rejoinder.store.postgres import Postgres  # SQLAlchemy is slow to import.

        return Postgres(self._address).prepare(create=False)

    def _read(self) -> _Snapshot:
        kept, self._connection = self._connection, None
        connection = kept or driver.connect(self._address)
        try:
            new = (self._snapshot or _Snapshot()).updated(connection.execute, self._max_events)
        except psycopg.Error as error:
            connection.close()
            if kept and not isinstance(error, psycopg.errors.ConnectionTimeout):
                return self._read()  # The connection may be from before a restart.
            raise driver.explain(self._address, error) from None
        self._connection = connection
        return new


_caches = weakref.WeakValueDictionary[tuple[Address, Path], PollingCache]()


def refresh_all(address: Address) -> None:
    """Make this process see at once what it has just written to a database."""
    for reference in _caches.valuerefs():
        if (cache := reference()) and cache._address == address:
            cache.refresh()


def _poll(reference: weakref.ref[PollingCache]) -> None:
    while cache := reference():
        cache.refresh()
        del cache
        time.sleep(_POLL_SECONDS)


def _read_version(execute: Execute) -> tuple[Any, ...]:
    try:
        return tuple(next(iter(execute(_VERSION_QUERY))))
    except psycopg.errors.UndefinedTable:
        return ()


def _reset_all() -> None:
    for cache in [*_caches.values()]:
        cache._reset()


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_reset_all)
