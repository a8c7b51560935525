"""Setting a workspace up with the invented sample."""

from rejoinder.conversation import Conversation
from rejoinder.errors import InputError
from rejoinder.formats.source import ReadLog
from rejoinder.progress import unwatched
from rejoinder.sample import invent_history, is_sample
from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.import_summary import ImportSummary
from rejoinder.workspace.importing import add


def import_sample(folder: Folder) -> ImportSummary:
    with folder.database(create=True).reading() as connection:
        if not all(is_sample(c.id, c.tags) for c in stored.by_id(connection)):
            raise InputError(
                f"{folder.path} holds your own conversations, so the demo leaves it alone. "
                "Give it a folder of its own: `rejoinder demo -w rejoinder-demo`."
            )
    sample = map(Conversation.from_record, invent_history())
    return add(folder, sample, ReadLog(), dry_run=False, progress=unwatched)
