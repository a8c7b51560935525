"""Keeping a workspace folder to its own database.

A folder whose database is PostgreSQL says so in a file. Otherwise a forgotten variable would bring
back a stale or empty SQLite file, and with it blocked replies and revoked tokens.
"""

from pathlib import Path

from rejoinder.core.errors import InputError
from rejoinder.store.address import VARIABLE, Address

SQLITE_FILE, _MARK = "rejoinder.db", "postgresql.txt"


def is_bound(folder: Path) -> bool:
    return (folder / _MARK).is_file()


def bind(folder: Path, address: Address) -> None:
    if not is_bound(folder):
        text = f"This workspace was set up with {address}. Give its URL as ${VARIABLE}.\n"
        (folder / _MARK).write_text(text, encoding="utf-8", errors="replace")


def remove_sqlite(folder: Path) -> None:
    """Delete the SQLite database and its logs, if the folder has moved to PostgreSQL."""
    if is_bound(folder):
        for suffix in ("-wal", "-shm", "-journal", ""):
            (folder / f"{SQLITE_FILE}{suffix}").unlink(missing_ok=True)


def allow_sqlite(folder: Path) -> None:
    if is_bound(folder):
        raise InputError(
            f"The workspace in {folder} keeps its data in PostgreSQL. Set ${VARIABLE} to the "
            f"database that {_MARK} names, and restart any server."
        )


def allow_postgres(folder: Path) -> None:
    if not is_bound(folder) and (folder / SQLITE_FILE).is_file():
        raise InputError(
            f"The workspace in {folder} keeps its data in SQLite, yet a PostgreSQL URL is given. "
            f"Move it there with `rejoinder copy-database`, or unset ${VARIABLE}."
        )


def not_its_own(folder: Path, address: Address) -> InputError:
    return InputError(
        f"The workspace in {folder} has its data in PostgreSQL, but {address} is empty. Check "
        f"${VARIABLE} against {_MARK}, or delete that file to start afresh."
    )
