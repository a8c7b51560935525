"""The SQLite database in a workspace's folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from rejoinder.core.errors import BusyError, RejoinderError
from rejoinder.store.backend import LOCK_TIMEOUT, check_sqlite, unusable_file
from rejoinder.store.migrations import migrate, pending


class Sqlite:
    """Transactions on a SQLite file. Opening it creates it, or migrates it, as needed."""

    def __init__(self, path: Path) -> None:
        self.path, self._engine = path, _engine(path)
        with self.reading() as connection:
            is_behind = bool(pending(connection))
        if is_behind:
            with self.writing() as connection:
                migrate(connection)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """Begin a transaction that is stored whole or not at all, even if the process dies."""
        return self._transaction("BEGIN IMMEDIATE")

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that no deleted byte is left in either."""
        try:
            with closing(_connect(self.path)) as connection:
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
                check_sqlite(self.path.parent)  # It may have been moved while we waited.
                yield connection
        except sa.exc.DatabaseError as error:
            if "locked" in str(error.orig):
                raise BusyError(
                    f"Cannot use {self.path}: {error.orig}. Another command is writing to it; try "
                    "again when that has finished."
                ) from error
            raise unusable_file(self.path, error.orig) from error


def is_locked(database: Path, seconds_to_wait: float) -> bool:
    """Say whether another writer still holds the database after this long."""
    try:
        with closing(sqlite3.connect(database, seconds_to_wait, isolation_level=None)) as probe:
            probe.execute("BEGIN IMMEDIATE")
    except sqlite3.DatabaseError as error:  # The write itself explains any other fault.
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


@lru_cache(maxsize=8)
def _engine(path: Path) -> sa.Engine:
    """Return a file's engine, which keeps compiled statements but no open connection."""
    return sa.create_engine("sqlite://", creator=lambda: _connect(path), poolclass=sa.NullPool)


def _connect(path: Path) -> sqlite3.Connection:
    check_sqlite(path.parent)  # Connecting would bring back a moved file, empty.
    # The driver's own transactions leave out CREATE TABLE, so we begin them ourselves.
    connection = sqlite3.connect(path, timeout=LOCK_TIMEOUT, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    return connection
