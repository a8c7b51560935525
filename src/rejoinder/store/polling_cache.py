"""What a suggestion needs from PostgreSQL, kept in memory by a thread that polls.

So no suggestion waits for the network, and they go on from what was last read while the database
is away, for up to `max_staleness` seconds.
"""

import logging
import os
import threading
import time
import weakref
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.core.errors import RejoinderError
from rejoinder.core.template import Curation
from rejoinder.store import backend_marker, driver
from rejoinder.store.address import Address
from rejoinder.store.revisions import MARKS, Queries, Revision, StoredPrecedent, StoredToken

_POLL_SECONDS = 0.2
_DIGEST = "(SELECT sha256(convert_to(string_agg(digest, '' ORDER BY digest), 'UTF8')) FROM {})"
_SIGNS = (
    f"SELECT *, {_DIGEST.format('tokens')}, {_DIGEST.format('sessions')} FROM ({MARKS}) AS marks"
)
_log = logging.getLogger("rejoinder")


class _Snapshot(NamedTuple):
    signs: tuple[Any, ...] = ()  # the marks, and digests of the tokens and the ended sessions
    curation: Curation = Curation()
    precedents: tuple[StoredPrecedent, ...] = ()
    tokens: tuple[StoredToken, ...] = ()
    ended_sessions: frozenset[str] = frozenset()

    @property
    def marks(self) -> Revision:
        return Revision(*self.signs[:2])


class _Reader(Queries):
    def __init__(self, address: Address) -> None:
        self._connection = driver.connect(address)
        weakref.finalize(self, _hang_up, self._connection, os.getpid()).atexit = False

    def after(self, old: _Snapshot, most: int) -> _Snapshot:
        """Read what has changed, all as of one moment."""
        if (signs := self._signs()) == old.signs or not signs:
            return old if signs else _Snapshot()
        self._rows("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        new = old._replace(
            signs=self._signs(), tokens=tuple(self.tokens()), ended_sessions=self.ended_sessions()
        )
        known = old.marks.last_precedent
        if not old.signs or new.marks.revision != old.marks.revision:
            new, known = new._replace(curation=self.curation(), precedents=()), 0
        newer = self.precedents(known, new.marks.last_precedent, most)
        self._rows("COMMIT")
        return new._replace(precedents=(*newer, *new.precedents)[:most])

    def _signs(self) -> tuple[Any, ...]:
        try:
            return tuple(self._rows(_SIGNS)[0])
        except driver.Error as error:
            if driver.code(error) != driver.NO_TABLE:
                raise
            return ()

    def _rows(self, query: str) -> list[Any]:
        return list(self._connection.run(query))


class PollingCache:
    """It answers as a `Watcher` does. Safe for threads. Polling ends when it is dropped."""

    def __init__(self, address: Address, folder: Path, most_precedents: int) -> None:
        self._address, self._folder, self._most = address, folder, most_precedents
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._reader: _Reader | None = None
        self._image: _Snapshot | None = None
        self._outage: str | None = None
        self._read_at = 0.0

    @classmethod
    def of(cls, address: Address, folder: Path, most_precedents: int) -> "PollingCache":
        """A process has one for each workspace."""
        return _mirrors.setdefault((address, folder), cls(address, folder, most_precedents))

    def marks(self) -> Revision:
        return self._latest().marks

    def curation(self) -> Curation:
        return self._latest().curation

    def precedents(self, after: int, up_to: int, most: int) -> list[StoredPrecedent]:
        return [p for p in self._latest().precedents if after < p.position <= up_to][:most]

    def tokens(self) -> tuple[StoredToken, ...]:
        return self._latest().tokens

    def ended_sessions(self) -> frozenset[str]:
        return self._latest().ended_sessions

    def outage(self) -> str | None:
        """Say why the last look failed, if it did."""
        if self._image is None:
            self._look()
        return self._outage

    def catch_up(self) -> None:
        if self._image is None:  # It has not been asked anything yet.
            return
        try:
            self._look()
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
        return self._image or self._look()

    def _look(self) -> _Snapshot:
        with self._lock:
            if self._image is None:
                backend_marker.allow_postgres(self._folder)
            # Asked first, since a folder is bound only once the tables are there.
            has_data = bool(self._image and self._image.signs) or backend_marker.is_bound(
                self._folder
            )
            image = self._read()
            if not image.signs and self._image is None and self._upgrade():
                image = self._read()
            if not image.signs and has_data:
                raise backend_marker.not_its_own(self._folder, self._address)
            if self._image is None:
                threading.Thread(target=_poll, args=[weakref.ref(self)], daemon=True).start()
            self._image, self._read_at = image, time.monotonic()
            return image

    def _upgrade(self) -> bool:
        """Add the tables that an earlier release did not have. Return False if there are none."""
        if not driver.has_tables(self._address):
            return False
        from rejoinder.store.postgres import Postgres  # SQLAlchemy is slow to import.

        return Postgres(self._address).prepare(create=False)

    def _read(self) -> _Snapshot:
        kept, self._reader = self._reader, None
        reader = kept or _Reader(self._address)
        try:
            image = reader.after(self._image or _Snapshot(), self._most)
        except driver.Error as error:
            if kept and not isinstance(error.__cause__, TimeoutError):
                return self._read()  # The connection may be from before a restart.
            raise driver.explained(self._address, error) from None
        self._reader = reader
        return image


_mirrors: weakref.WeakValueDictionary[tuple[Address, Path], PollingCache] = (
    weakref.WeakValueDictionary()
)


def show_own_write(address: Address) -> None:
    for reference in _mirrors.valuerefs():
        if (mirror := reference()) and mirror._address == address:
            mirror.catch_up()


def _poll(reference: weakref.ref[PollingCache]) -> None:
    while mirror := reference():
        mirror.catch_up()
        del mirror
        time.sleep(_POLL_SECONDS)


def _hang_up(connection: driver.Connection, owner: int) -> None:
    if os.getpid() == owner:  # A forked child shares the socket, and must not end the session.
        driver.close(connection)


def _start_afresh() -> None:
    for mirror in [*_mirrors.values()]:
        mirror._reset()


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_start_afresh)
