"""Opening the workspace's SQLite database, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from rejoinder.core.errors import BusyError, RejoinderError
from rejoinder.store import backend_marker
from rejoinder.store.migrations import migrate, pending

_SECONDS_TO_WAIT = 30


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sa.create_engine("sqlite://", creator=self._open, poolclass=sa.NullPool)
        with self.reading() as connection:
            is_behind = bool(pending(connection))
        if is_behind:
            with self.writing() as connection:
                migrate(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All that is done inside is stored, or none of it, even if the process is killed."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that no deleted byte is left in either."""
        try:
            with closing(self._open()) as connection:
                connection.execute("VACUUM")
                is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.OperationalError:
            is_busy = True
        if is_busy:
            raise RejoinderError(
                f"Deleted text may remain in {self.path}, since it is in use or the disk is full. "
                "Run this command again when that has passed."
            )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                backend_marker.allow_sqlite(
                    self.path.parent
                )  # It may have been moved while we waited.
                yield connection
        except sa.exc.DatabaseError as error:
            cause = f"Cannot use {self.path}: {error.orig}."
            if "locked" in str(error.orig):
                raise BusyError(
                    f"{cause} Another command is writing to it; try again when that has finished."
                ) from error
            raise RejoinderError(
                f"{cause} Check the disk and the file's permissions, or restore it from a backup."
            ) from error

    def _open(self) -> sqlite3.Connection:
        backend_marker.allow_sqlite(
            self.path.parent
        )  # Connecting would bring back a moved file, empty.
        # The driver's own transactions leave out CREATE TABLE, so we begin them ourselves.
        connection = sqlite3.connect(self.path, timeout=_SECONDS_TO_WAIT, isolation_level=None)
        connection.execute("PRAGMA journal_mode = WAL")
        return connection
