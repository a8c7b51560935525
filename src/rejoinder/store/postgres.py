"""A PostgreSQL database that behaves as the SQLite one does, and copying that one into it.

Writers take turns at one advisory lock, so revisions and positions become visible in order.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import cast

import psycopg
import sqlalchemy as sa

from rejoinder.core.errors import BusyError, InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.store import driver, polling_cache, tables
from rejoinder.store.backend import Address
from rejoinder.store.migrations import migrate, pending
from rejoinder.store.tables import batches, count_rows, streamed

_STATEMENT_TIMEOUT, _POLL_SECONDS = 120, 0.05
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement must see what the writer before us committed while we waited for the lock.
# The keepalives free that lock if our machine vanishes.
_WRITE = """BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = %d;
SET LOCAL tcp_keepalives_idle = 10;
SET LOCAL tcp_keepalives_interval = 5;
SET LOCAL tcp_keepalives_count = 3;
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock(hashtext('rejoinder'), hashtext(current_schema()))"""
_NEW_TEXT_COLUMNS = sa.text("""SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = current_schema() AND data_type = 'text' AND collation_name IS NULL""")
_OLDER_TRANSACTIONS = sa.text("""SELECT count(*) FROM pg_stat_activity
WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND (
    age(backend_xid) >= age(CAST(:own AS xid))
    OR datname = current_database() AND age(backend_xmin) >= age(CAST(:own AS xid)))""")


class Postgres:
    """Transactions on a PostgreSQL database, with the methods of `Sqlite`."""

    def __init__(self, address: Address) -> None:
        self._address, self._engine = address, _engine(address, os.getpid())

    def prepare(self, *, create: bool) -> bool:
        """Bring the tables up to date. Return False if there are none, and none may be made."""
        with self.reading() as connection:
            is_behind = bool(pending(connection))
            if is_behind and not sa.inspect(connection).has_table("migrations"):
                if not create:
                    return False
                self._refuse_others_tables(connection)
        if is_behind:
            with self.writing() as connection:
                migrate(connection)
                _configure_text_columns(connection)
        return True

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(_READ)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._transaction(_WRITE % _milliseconds(self._address.lock_timeout)) as connection:
            yield connection
        polling_cache.refresh_all(self._address)

    def is_locked(self, seconds_to_wait: float) -> bool:
        """Say whether another writer still holds the lock after this long."""
        try:
            with self._transaction(_WRITE % _milliseconds(seconds_to_wait)):
                return False
        except BusyError:
            return True

    def compact(self) -> None:
        """Rewrite the tables, so that no deleted row is left in their files."""
        try:
            with self._transaction("") as connection:
                timeout = self._address.lock_timeout
                is_done = _await_older(connection, timeout) and _rewrite(connection, timeout)
        except RejoinderError:
            is_done = False
        if not is_done:
            raise RejoinderError(
                f"Deleted text may remain in {self._address}, since it is in use, the disk is full "
                "or another user owns the tables. Run this command again when that has passed."
            )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                _set_timeout(connection, _STATEMENT_TIMEOUT)
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DBAPIError as error:
            raise driver.explain(self._address, error.orig or error) from None
        except psycopg.Error as error:
            raise driver.explain(self._address, error) from None

    def _refuse_others_tables(self, connection: sa.Connection) -> None:
        if taken := tables.metadata.tables.keys() & sa.inspect(connection).get_table_names():
            raise InputError(
                f"Another program's table, {min(taken)}, is in {self._address}. Give Rejoinder a "
                "database or a schema of its own."
            )


@lru_cache(maxsize=4)
def _engine(address: Address, process: int) -> sa.Engine:
    """Return a process's pool of connections. A forked one must not use its parent's."""
    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=lambda: driver.connect(address),
        pool_size=4,
        max_overflow=-1,
        pool_pre_ping=True,  # A connection from before a restart is replaced unnoticed.
        hide_parameters=True,
        use_native_hstore=False,
    )
    engine.dialect.use_insertmanyvalues_wo_returning = True  # many rows to a statement

    @sa.event.listens_for(engine, "checkin")
    def expect_a_quick_ping(connection: driver.Connection | None, record: object) -> None:
        if connection:
            connection.timeout = address.connect_timeout

    return engine


def _milliseconds(seconds: float) -> int:
    return max(1, round(1000 * seconds))  # To PostgreSQL, 0 means no limit.


def _set_timeout(connection: sa.Connection, seconds: float | None) -> None:
    cast(driver.Connection, connection.connection.driver_connection).timeout = seconds


def _configure_text_columns(connection: sa.Connection) -> None:
    """Sort text by its bytes, and keep samples of it out of the planner's statistics."""
    for table, column in connection.execute(_NEW_TEXT_COLUMNS).all():
        if table in tables.metadata.tables:
            connection.exec_driver_sql(
                f'ALTER TABLE "{table}" ALTER "{column}" TYPE text COLLATE "C", '
                f'ALTER "{column}" SET STATISTICS 0'
            )


def _await_older(connection: sa.Connection, timeout: float) -> bool:
    """Wait for older transactions to end, since a rewritten table keeps what they can see."""
    own = connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar()
    deadline = time.monotonic() + timeout
    while connection.scalar(_OLDER_TRANSACTIONS, {"own": own}):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _rewrite(connection: sa.Connection, lock_timeout: float) -> bool:
    """Rewrite the tables, and say whether all got a new file. VACUUM only warns if it skips one."""
    names = tables.metadata.tables
    files = sa.select(*(sa.func.pg_relation_filenode(sa.literal_column(f"'{n}'")) for n in names))
    before = connection.execute(files).one()
    _set_timeout(connection, None)
    connection.detach()  # It must not return to the pool with this lock_timeout.
    connection.exec_driver_sql(f"SET lock_timeout = {_milliseconds(lock_timeout)}")
    connection.exec_driver_sql("VACUUM FULL " + ", ".join(f'"{name}"' for name in names))
    return {*before}.isdisjoint(connection.execute(files).one())


def is_empty(connection: sa.Connection) -> bool:
    """Say whether a database is as new, when its only row is the curation's."""
    others = (table for table in tables.metadata.sorted_tables if table is not tables.curation)
    is_revised = connection.scalar(sa.select(tables.curation.c.revision))
    return not is_revised and not any(count_rows(connection, table) for table in others)


def copy_tables(source: sa.Connection, target: sa.Connection, progress: Progress) -> dict[str, int]:
    """Copy and check every table, and return their sizes. Positions stay: models refer to them."""
    counts = {table.name: count_rows(source, table) for table in tables.metadata.sorted_tables}
    done, total = 0, sum(counts.values())
    target.execute(tables.curation.delete())
    for table in tables.metadata.sorted_tables:
        digest = 0
        for batch in batches(streamed(source, table.select())):
            target.execute(table.insert(), [row._asdict() for row in batch])
            digest, done = digest + _digest(batch), done + len(batch)
            progress("Copying", done / total)
        if _digest(streamed(target, table.select())) != digest:
            raise RejoinderError(
                f"The copy of {table.name} differs from the original, so nothing was copied. "
                "Check both databases, and try again."
            )
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
    return counts


def _digest(rows: Iterable[Sequence[object]]) -> int:
    """Return a checksum that does not depend on the order of the rows."""
    return sum(int.from_bytes(hashlib.sha256(repr((*row,)).encode()).digest()) for row in rows)
