"""Setting a workspace up with the invented sample."""

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats.source import ReadLog
from rejoinder.sample import (
    ARTICLE_SOURCE,
    invent_history,
    is_sample,
    sample_articles,
    sample_fixes,
)
from rejoinder.store import articles as stored_articles
from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.import_summary import ImportSummary
from rejoinder.workspace.importing import ImportBatch


def import_sample(folder: Folder) -> ImportSummary:
    """Store the invented conversations and articles. The summary counts the conversations."""
    intake = ImportBatch(ReadLog())
    with folder.database(create=True).writing() as connection:
        if not all(is_sample(c.id, c.tags) for c in stored.by_id(connection)):
            raise _refusal(folder, "conversations")
        if {*stored_articles.sources(connection).values()} - {ARTICLE_SOURCE}:
            raise _refusal(folder, "articles")
        intake.save(connection, map(Conversation.from_record, invent_history() + sample_fixes()))
        articles = [Article(**record) for record in sample_articles()]
        stored_articles.save(connection, ARTICLE_SOURCE, articles, withdraw=True)
    return intake.summary()


def _refusal(folder: Folder, found: str) -> InputError:
    return InputError(
        f"{folder.path} holds your own {found}, so the demo leaves it alone. "
        "Give it a folder of its own: `rejoinder demo -w rejoinder-demo`."
    )
