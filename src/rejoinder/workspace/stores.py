"""Every table and file of a workspace, and how `forget` reaches it.

A test fails if a table, or a file that a workspace has made, is in neither list.
"""

from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.store import (
    backend_marker,
    checkpoints,
    feedback,
    report,
    tables,
    votes,
    watched_messages,
)
from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import ANSWERS, ENCODER, ERASING, PASSAGES, Folder
from rejoinder.workspace.indexing import scrub_index
from rejoinder.workspace.models import GENERATORS, MODELS
from rejoinder.workspace.privacy import privacy_in
from rejoinder.workspace.remaining import Remaining, readable
from rejoinder.workspace.selection import Selection
from rejoinder.workspace.summarizing import remove_trained

_SUMMARIZER = "summarizer"


class Rows(NamedTuple):
    """Tables, from which the erasure's transaction deletes."""

    tables: list[sa.Table]
    delete: Callable[[sa.Connection, Selection, Remaining], None]


class Files(NamedTuple):
    """Files, which are scrubbed after that transaction. Doing so twice does no harm."""

    patterns: list[str]
    affected: Callable[[Folder, Remaining], list[str]]  # the names of those that need it
    scrub: Callable[[Folder, Remaining, str], object]


def _delete_feedback(connection: sa.Connection, selection: Selection, _: Remaining) -> None:
    if positions := [row.position for row in (*selection.feedback, *selection.copies)]:
        feedback.delete(connection, positions, privacy_in(connection).min_customers)


def _trained_summarizers(folder: Folder, _: Remaining) -> list[str]:
    def is_clean(version: str) -> bool:
        saved = readable(model_store, version)
        return saved is not None and "published" in saved.config

    model_store = folder.model_store(_SUMMARIZER)
    return [] if all(map(is_clean, model_store.versions())) else [_SUMMARIZER]


def _present(*patterns: str) -> Callable[[Folder, Remaining], list[str]]:
    return lambda folder, _: sorted(p.name for own in patterns for p in folder.path.glob(own))


STORES: dict[str, Rows | Files] = {
    "conversations": Rows(
        [tables.conversations],
        lambda connection, own, _: stored.delete(connection, [c.id for c in own.conversations]),
    ),
    "feedback": Rows([tables.feedback, tables.precedents], _delete_feedback),
    "cases": Rows(
        [tables.cases], lambda connection, own, _: watched_messages.delete(connection, {*own.cases})
    ),
    "votes": Rows(
        [tables.answer_feedback], lambda connection, own, _: votes.delete(connection, own.votes)
    ),
    "templates": Rows(
        [tables.templates], lambda connection, own, rest: rest.scrub_templates(connection, own)
    ),
    # What only needs deleting comes first, since that frees a full disk.
    "report": Files(["report.*"], _present("report.*"), lambda f, *_: report.remove(f.path)),
    "unused database": Files(
        [f"{backend_marker.SQLITE_FILE}*"],
        lambda f, rest: _present(f"{backend_marker.SQLITE_FILE}*")(f, rest) if f.address else [],
        lambda folder, *_: backend_marker.remove_sqlite(folder.path),
    ),
    "unfinished versions": Files(
        ["models/*/draft/*"],
        lambda folder, _: [path.parent.name for path in folder.path.glob("models/*/draft")],
        lambda folder, _, name: folder.model_store(name).sweep(),
    ),
    "checkpoints": Files(
        [f"models/{name}/{checkpoints.FOLDER}/*" for name in GENERATORS],
        lambda folder, rest: [
            n for n in GENERATORS if rest.lacks_checkpoints(folder.model_store(n))
        ],
        lambda folder, _, name: checkpoints.discard(folder.model_store(name).folder),
    ),
    "generators": Files(  # Their weights can write text, so they go altogether.
        [f"models/{name}/[0-9]*/*" for name in GENERATORS],
        lambda folder, rest: [n for n in GENERATORS if rest.lacks_history(folder.model_store(n))],
        lambda folder, _, name: folder.model_store(name).clear(),
    ),
    "summarizer": Files(  # Nothing says whose conversations its pairs were.
        [f"models/{_SUMMARIZER}/[0-9]*/*"], _trained_summarizers, lambda f, *_: remove_trained(f)
    ),
    "answers": Files(
        [f"models/{ANSWERS}/[0-9]*/*"],
        lambda folder, _: [ANSWERS] if folder.model_store(ANSWERS).versions() else [],
        lambda folder, rest, _: scrub_index(folder, rest.ids),
    ),
    "rankers": Files(
        [f"models/{name}/[0-9]*/*" for name in MODELS],
        lambda folder, rest: [n for n in MODELS if rest.lacks_history(folder.model_store(n))],
        lambda folder, rest, name: rest.scrub_ranker(folder.model_store(name)),
    ),
}

NOTHING_OF_CUSTOMERS: dict[sa.Table | str, str] = {
    tables.erasures: "counts and dates",
    tables.forgotten: "salted digests",
    tables.curation: "the lead's rules",
    tables.articles: "the help centre",
    tables.desks: "where each pull and watch stopped",
    tables.tokens: "the team's tokens",
    tables.sessions: "the team's sign-ins",
    "comparisons/*.json": "a rating sheet's key: scores and codes, with no text or id",
    "postgresql.txt": "the database's address",
    f"models/{ENCODER}/*": "a published encoder",
    f"models/{PASSAGES}/*": "vectors of the help centre",
    "models/*/current": "a version's number",
    "models/*/next": "a version's number",
    "*lock": "empty",
    f"{ERASING}*": "empty",
}
