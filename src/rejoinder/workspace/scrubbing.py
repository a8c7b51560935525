"""Taking what rested on erased conversations out of the workspace's files."""

import secrets
from contextlib import AbstractContextManager
from itertools import chain

from filelock import FileLock

from rejoinder.store import forgotten
from rejoinder.workspace.folder import ERASING, Folder
from rejoinder.workspace.remaining import Remaining


def erasures(folder: Folder) -> int:
    """Return a number that grows with each `forget`, so that long work can notice one."""
    with folder.database().reading() as connection:
        return forgotten.count(connection)


def scrub_copies(folder: Folder) -> None:
    """Scrub what was saved by work that a `forget` overtook."""
    with _lock(folder):
        remaining = _scrub_files(folder)
        with folder.database().writing() as connection:
            remaining.scrub_templates(connection, None)


def mark_unfinished(folder: Folder) -> None:
    """Make the next process to open the workspace call `finish`. Call this in the transaction."""
    (folder.path / f"{ERASING}{secrets.token_hex(4)}").touch()


def finish(folder: Folder) -> bool:
    """Scrub the files and compact the database, if an erasure needs that. Say whether one did."""
    database = folder.database()
    with _lock(folder):
        with database.writing() as connection:  # Wait for the transaction that made a mark.
            marks, unfinished = folder.erasing_marks(), forgotten.unfinished(connection)
        if unfinished:
            _scrub_files(folder)
        for mark in marks:  # Nothing erased can be shown now, so no one else need wait.
            mark.unlink(missing_ok=True)
        if unfinished:
            database.compact()
            with database.writing() as connection:
                forgotten.finish(connection, unfinished)
    return bool(unfinished)


def _scrub_files(folder: Folder) -> Remaining:
    from rejoinder.workspace.stores import STORES, Files  # Their owners import this module.

    with folder.database().reading() as connection:
        erased = chain.from_iterable(forgotten.unfinished(connection).values())
        remaining = Remaining(folder, connection, erased)
    for store in STORES.values():
        if isinstance(store, Files):
            for name in store.affected(folder, remaining):
                store.scrub(folder, remaining, name)
    return remaining


def _lock(folder: Folder) -> AbstractContextManager[object]:
    return FileLock(folder.path / "erasing.lock")
