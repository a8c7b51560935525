"""Copying every table from SQLite to PostgreSQL, and checking the copy."""

import hashlib
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.store import bulk, tables


def is_empty(connection: sa.Connection) -> bool:
    """A new database has one row, of the curation."""
    others = (table for table in tables.metadata.sorted_tables if table is not tables.curation)
    is_revised = connection.scalar(sa.select(tables.curation.c.revision))
    return not is_revised and not any(_count(connection, table) for table in others)


def copy(source: sa.Connection, target: sa.Connection, progress: Progress) -> dict[str, int]:
    """Return how many rows each table has. Positions stay, since models refer to them."""
    counts = {table.name: _count(source, table) for table in tables.metadata.sorted_tables}
    done, total = 0, sum(counts.values())
    target.execute(tables.curation.delete())
    for table in tables.metadata.sorted_tables:
        digest = 0
        for batch in bulk.batches(bulk.streamed(source, table.select())):
            target.execute(table.insert(), [row._asdict() for row in batch])
            digest, done = digest + _digest(batch), done + len(batch)
            progress("Copying", done / total)
        if _digest(bulk.streamed(target, table.select())) != digest:
            raise RejoinderError(
                f"The copy of {table.name} differs from the original, so nothing was copied. "
                "Check both databases, and try again."
            )
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
    return counts


def _count(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalars(sa.select(sa.func.count()).select_from(table)).one()


def _digest(rows: Iterable[Sequence[object]]) -> int:
    """The order of the rows does not matter."""
    return sum(int.from_bytes(hashlib.sha256(repr((*row,)).encode()).digest()) for row in rows)
