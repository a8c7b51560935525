"""Browsing the stored conversations, and adding some that come without a file."""

from functools import partial

from rejoinder.core.conversation import Conversation, Record
from rejoinder.core.errors import InputError
from rejoinder.formats.source import ReadLog
from rejoinder.privacy.tidying import tidy
from rejoinder.store import browsing
from rejoinder.workspace import importing
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.import_summary import ImportSummary


class Conversations:
    """`workspace.conversations`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def newest(self, limit: int = 50, *, search: str = "") -> list[Conversation]:
        with self._folder.database().reading() as connection:
            return browsing.newest(connection, search.split(), limit)

    def find(self, id: str) -> Conversation | None:
        with self._folder.database().reading() as connection:
            return browsing.find(connection, id)

    def add(self, *records: Record) -> ImportSummary:
        """Clean, mask and merge them as an import does. One bad record refuses them all."""
        log, read = ReadLog(), []
        for number, record in enumerate(records, 1):
            try:
                conversation = Conversation.from_record(record)
            except InputError as error:
                raise InputError(f"Conversation {number}: {error}") from None
            skip = partial(log.skip, "an automatic reply", f"conversation {number}")
            read.append(tidy(conversation, skip))
        return importing.add(self._folder, read, log)
