"""Browsing the stored conversations, and adding some that come without a file."""

from functools import partial

from rejoinder.core.conversation import Conversation, Record
from rejoinder.formats.source import ReadLog, parse_each
from rejoinder.privacy.masking import tidy
from rejoinder.store import conversations as stored_conversations
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.importing import ImportSummary, add


class Conversations:
    """The stored conversations, as `workspace.conversations`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def newest(self, limit: int = 50, *, search: str = "") -> list[Conversation]:
        with self._folder.database().reading() as connection:
            return stored_conversations.newest(connection, search.split(), limit)

    def find(self, id: str) -> Conversation | None:
        with self._folder.database().reading() as connection:
            return stored_conversations.find(connection, id)

    def add(self, *records: Record) -> ImportSummary:
        """Clean, mask and merge them as an import does. One bad record refuses them all."""
        log, read = ReadLog(), []
        parsed = parse_each(enumerate(records, 1), Conversation.from_record, "Conversation")
        for number, conversation in enumerate(parsed, 1):
            skip = partial(log.skip, "an automatic reply", f"conversation {number}")
            read.append(tidy(conversation, skip))
        return add(self._folder, read, log)
