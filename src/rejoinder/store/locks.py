"""Asking whether a write could start, for those who cannot wait as long as a command does."""

import sqlite3
from contextlib import closing
from pathlib import Path


def is_locked(database: Path, seconds_to_wait: float) -> bool:
    try:
        with closing(sqlite3.connect(database, seconds_to_wait, isolation_level=None)) as probe:
            probe.execute("BEGIN IMMEDIATE")
    except sqlite3.DatabaseError as error:  # The write itself explains any other fault.
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
