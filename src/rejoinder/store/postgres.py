"""A PostgreSQL database, made to behave as the SQLite one does.

Writers take turns at one advisory lock, so revisions and positions become visible in order.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import sqlalchemy as sa

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.store import driver, polling_cache, tables
from rejoinder.store.address import Address
from rejoinder.store.migrations import migrate, pending

_SECONDS_TO_WAIT, _SECONDS_FOR_A_STATEMENT, _POLL_SECONDS = 30, 120, 0.05
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement must see what the writer before us committed while we waited for the lock.
# The keepalives free that lock if our machine vanishes.
_WRITE = """BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = {milliseconds};
SET LOCAL tcp_keepalives_idle = 10;
SET LOCAL tcp_keepalives_interval = 5;
SET LOCAL tcp_keepalives_count = 3;
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock(hashtext('rejoinder'), hashtext(current_schema()))"""
_UNSETTLED_COLUMNS = sa.text("""SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = current_schema() AND data_type = 'text' AND collation_name IS NULL""")
_OLDER_TRANSACTIONS = sa.text("""SELECT count(*) FROM pg_stat_activity
WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND (
    age(backend_xid) >= age(CAST(:mark AS xid))
    OR datname = current_database() AND age(backend_xmin) >= age(CAST(:mark AS xid)))""")


class Postgres:
    """It is used as a `Database` is."""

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
                _settle_text(connection)
        return True

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction(_READ) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._transaction(_WRITE.format(milliseconds=1000 * _SECONDS_TO_WAIT)) as connection:
            yield connection
        polling_cache.show_own_write(self._address)

    def is_locked(self, seconds_to_wait: float) -> bool:
        with self._transaction("") as connection:
            try:
                milliseconds = max(1, round(1000 * seconds_to_wait))
                connection.exec_driver_sql(_WRITE.format(milliseconds=milliseconds))
            except sa.exc.DBAPIError as error:
                if driver.code(error.orig) != driver.LOCKED:
                    raise
                connection.rollback()
                return True
        return False

    def compact(self) -> None:
        """Rewrite the tables, so that no deleted row is left in their files."""
        try:
            with self._transaction("") as connection:
                is_done = _outlasts_older_transactions(connection) and _rewrite(connection)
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
                own = connection.connection.driver_connection
                driver.wait_for_answers(own, _SECONDS_FOR_A_STATEMENT)
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DBAPIError as error:
            raise driver.explained(self._address, error.orig or error) from None
        except driver.Error as error:
            raise driver.explained(self._address, error) from None

    def _refuse_others_tables(self, connection: sa.Connection) -> None:
        if taken := tables.metadata.tables.keys() & sa.inspect(connection).get_table_names():
            raise InputError(
                f"Another program's table, {min(taken)}, is in {self._address}. Give Rejoinder a "
                "database or a schema of its own."
            )


@lru_cache(maxsize=4)
def _engine(address: Address, process: int) -> sa.Engine:
    """A forked process must not use its parent's connections."""
    engine = sa.create_engine(
        "postgresql+pg8000://",
        creator=lambda: driver.connect(address),
        pool_size=4,
        max_overflow=-1,
        pool_pre_ping=True,  # A connection from before a restart is replaced unnoticed.
        hide_parameters=True,
    )
    engine.dialect.use_insertmanyvalues_wo_returning = True  # many rows to a statement
    # The driver fails to close a broken connection, and the pool would log a traceback.
    engine.dialect.do_close = driver.close  # type: ignore[method-assign, assignment]

    @sa.event.listens_for(engine, "checkin")
    def expect_a_quick_ping(connection: driver.Connection, record: object) -> None:
        if connection:
            driver.wait_for_answers(connection, address.connect_timeout)

    @sa.event.listens_for(engine, "handle_error")
    def drop_if_out_of_step(context: sa.engine.ExceptionContext) -> None:
        # Unless the server itself refused, an answer may be unread, and be taken for the next.
        if not driver.code(context.original_exception):
            context.is_disconnect = True

    return engine


def _settle_text(connection: sa.Connection) -> None:
    """Sort text by its bytes, and keep samples of it out of the planner's statistics."""
    for table, column in connection.execute(_UNSETTLED_COLUMNS).all():
        if table in tables.metadata.tables:
            connection.exec_driver_sql(
                f'ALTER TABLE "{table}" ALTER "{column}" TYPE text COLLATE "C", '
                f'ALTER "{column}" SET STATISTICS 0'
            )


def _outlasts_older_transactions(connection: sa.Connection) -> bool:
    """Even a rewritten table keeps the deleted rows that one of them could still see."""
    mark = connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar()
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while connection.scalar(_OLDER_TRANSACTIONS, {"mark": mark}):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _rewrite(connection: sa.Connection) -> bool:
    """Say whether every table got a new file: one that may not be rewritten is only warned of."""
    names = tables.metadata.tables
    files = sa.select(*(sa.func.pg_relation_filenode(sa.literal_column(f"'{n}'")) for n in names))
    before = connection.execute(files).one()
    driver.wait_for_answers(connection.connection.driver_connection, None)
    connection.detach()  # The next setting must not go back to the pool.
    connection.exec_driver_sql(f"SET lock_timeout = {1000 * _SECONDS_TO_WAIT}")
    connection.exec_driver_sql("VACUUM FULL " + ", ".join(f'"{name}"' for name in names))
    return {*before}.isdisjoint(connection.execute(files).one())
