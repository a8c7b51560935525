"""Importing and exporting conversations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rejoinder.conversation import Conversation
from rejoinder.formats.native import read_native
from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import Folder


@dataclass(frozen=True)
class ImportSummary:
    added: int = 0
    updated: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        return (
            f"Conversations: {self.added:,} added, {self.updated:,} updated, "
            f"{self.unchanged:,} unchanged."
        )


def import_files(folder: Folder, paths: Iterable[Path], dry_run: bool) -> ImportSummary:
    if dry_run and not folder.exists:
        with TemporaryDirectory() as scratch:
            return import_files(Folder(Path(scratch)), paths, dry_run=False)
    return add(folder, (c for path in paths for c in read_native(path)), dry_run)


def add(folder: Folder, conversations: Iterable[Conversation], dry_run: bool) -> ImportSummary:
    with folder.database(create=True).writing() as connection:
        outcomes = stored.save(connection, conversations)
        if dry_run:
            connection.rollback()
    return ImportSummary(**outcomes)


def export(folder: Folder) -> Iterator[dict[str, Any]]:
    with folder.database().reading() as connection:
        yield from (conversation.to_record() for conversation in stored.by_id(connection))
