"""Setting a workspace up with the invented sample."""

from rejoinder.conversation import Conversation
from rejoinder.errors import InputError
from rejoinder.sample import invent_history, is_sample
from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.importing import ImportSummary, add


def import_sample(folder: Folder) -> ImportSummary:
    with folder.database(create=True).reading() as connection:
        if not all(is_sample(c.id, c.tags) for c in stored.by_id(connection)):
            raise InputError(
                f"{folder.path} holds your own conversations, so the demo leaves it alone. "
                "Give it a folder of its own: `rejoinder demo -w rejoinder-demo`."
            )
    return add(folder, map(Conversation.from_record, invent_history()), dry_run=False)
