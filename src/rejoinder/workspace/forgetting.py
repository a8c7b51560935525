"""Erasing conversations from the database, the feedback, the templates and the models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.answers.votes import rests_on
from rejoinder.conversation import Conversation, format_time
from rejoinder.errors import InputError
from rejoinder.privacy import MIN_CUSTOMERS
from rejoinder.store import cases, curation, feedback, votes
from rejoinder.store import conversations as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.text.customers import as_name, ways_to_name
from rejoinder.text.tokens import words
from rejoinder.workspace.drafting import trained_generators
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.scrubbing import scrub_copies
from rejoinder.workspace.summarizing import remove_trained


@dataclass(frozen=True)
class ForgetSummary:
    erased: int
    generators: tuple[str, ...] = ()  # those that had learned from them, and were removed
    summarizer: bool = False  # A trained one was in use, and was removed.
    caveat: str | None = None  # what PostgreSQL may still hold

    def __str__(self) -> str:
        lines = [
            f"Conversations erased: {self.erased:,}. Later imports will leave them out.",
            "Run `rejoinder train` to remove their trace from the models' weights too.",
        ]
        lines += [
            f"{name} had learned from them, so it is removed. Run `rejoinder train --model {name}`."
            for name in self.generators
        ]
        if self.summarizer:
            lines.append(
                "The summariser may have learned from them, so it is removed. If they were among "
                "its pairs, train it again without them; then run `rejoinder summarize --use DIR`."
            )
        return "\n".join([*lines, self.caveat] if self.caveat else lines)


def forget(
    folder: Folder, conversation: str | None, customer: str | None, before: str | None
) -> ForgetSummary:
    if sum(bool(given and given.strip()) for given in (conversation, customer, before)) != 1:
        raise InputError("Give one of --conversation ID, --customer WHO or --before DATE.")
    moment, who = _moment(before) if before else None, as_name(customer) if customer else None

    def is_meant(c: Conversation) -> bool:
        return (
            c.id == conversation or c.ended_before(moment) or bool(who and who in ways_to_name(c))
        )

    database = folder.database()
    with database.writing() as connection:
        doomed = [c for c in stored.by_id(connection) if is_meant(c)]
        stored.delete(connection, [c.id for c in doomed])
        doomed += _erase_feedback(connection, doomed, is_meant, moment)
        watched = _erase_cases(connection, doomed, is_meant)
        doomed += [] if moment else watched  # An old message may be in a ticket that goes on.
        named = [Conversation(conversation, ())] if conversation and not doomed else []
        if votes.erase(connection, rests_on([*doomed, *named]), moment):
            doomed += named
        if doomed or moment:
            # Their other addresses are theirs too; their name may be someone else's as well.
            own = (m.contact for c in doomed for m in c.messages if m.role == "customer")
            contacts = {as_name(contact) for contact in own if contact}
            names = {who, *(contacts if len(contacts) == 1 else ())} if who else set()
            Forgotten(connection).add(doomed, names, moment)
    # Old age is no reason to take a reviewed template away, even if its subject has died out.
    theirs = {w for c in doomed if not moment for m in c.messages for w in words(m.text)}
    generators, summarizer = trained_generators(folder), bool(doomed) and remove_trained(folder)
    scrub_copies(folder, theirs)  # Even if nothing matched: an erasure may have been cut short.
    database.compact()
    if not doomed and not moment:
        raise InputError(
            "No stored conversation matches. Check the id, or the customer's name or address, "
            "in `rejoinder export`."
        )
    removed = tuple(sorted({*generators} - {*trained_generators(folder)}))
    return ForgetSummary(len(doomed), removed, summarizer, _caveat(folder))


def _caveat(folder: Folder) -> str | None:
    if not folder.address:
        return None
    caveat = "PostgreSQL's write-ahead log keeps the text until it is recycled, as do its backups."
    if folder.database_path.is_file():
        caveat += f" So does {folder.database_path}, which is no longer used: delete it."
    return caveat


def _erase_feedback(
    connection: sa.Connection,
    erased: Sequence[Conversation],
    is_meant: Callable[[Conversation], bool],
    moment: str | None,
) -> list[Conversation]:
    """Return the conversations that were known from feedback alone.

    Feedback need not name its conversation, so it is also known by a message that only they wrote.
    """
    if not (rows := list(feedback.recorded(connection))):
        return []
    ids = {conversation.id for conversation in erased}
    only_theirs = set() if moment else set().union(*map(_written, erased))
    for conversation in stored.by_id(connection) if only_theirs else ():
        only_theirs -= _written(conversation)
    copies = {row.position for row in rows if only_theirs & _written(row.conversation)}
    others = {
        row.named.id: row.named
        for row in rows
        if row.position not in copies and row.named.id not in ids and is_meant(row.named)
    }
    ids.update(others)
    old = {row.position for row in rows if row.named.id in ids or row.time < (moment or "")}
    feedback.delete(connection, copies | old, MIN_CUSTOMERS)
    curation.revise(connection)
    return list(others.values())


def _erase_cases(
    connection: sa.Connection,
    erased: Sequence[Conversation],
    is_meant: Callable[[Conversation], bool],
) -> list[Conversation]:
    """Return the conversations that only `watch` had seen."""
    ids = {conversation.id for conversation in erased}
    deleted = cases.delete(connection, lambda owner: owner.id in ids or is_meant(owner))
    return [*{c.owner.id: c.owner for c in deleted if c.owner.id not in ids}.values()]


def _written(conversation: Conversation) -> set[str]:
    return {message.text for message in conversation.messages if message.role == "customer"}


def _moment(date: str) -> str:
    try:
        return format_time(datetime.fromisoformat(date))
    except (ValueError, OverflowError):
        raise InputError(f"--before is {date!r}; write a date as 2026-03-02.") from None
