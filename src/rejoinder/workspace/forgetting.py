"""Erasing conversations from the database and from every model, for good."""

import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from rejoinder.conversation import format_time
from rejoinder.errors import InputError, RejoinderError
from rejoinder.store import conversations as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.models import Saved
from rejoinder.suggesting.scrubbing import scrub
from rejoinder.suggesting.suggester import Suggester
from rejoinder.text.customers import as_name, ways_to_name
from rejoinder.text.redaction import MIN_CUSTOMERS
from rejoinder.text.tokens import words
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import MODELS


@dataclass(frozen=True)
class ForgetSummary:
    erased: int

    def __str__(self) -> str:
        return (
            f"Conversations erased: {self.erased:,}. Later imports will leave them out.\n"
            "Run `rejoinder train` to remove their trace from the models' weights too."
        )


def forget(
    folder: Folder, conversation: str | None, customer: str | None, before: str | None
) -> ForgetSummary:
    if sum(bool(given and given.strip()) for given in (conversation, customer, before)) != 1:
        raise InputError("Give one of --conversation ID, --customer WHO or --before DATE.")
    moment, who = _moment(before) if before else None, as_name(customer) if customer else None
    database = folder.database()
    with database.writing() as connection:
        doomed = [
            c
            for c in stored.by_id(connection)
            if c.id == conversation or c.ended_before(moment) or (who and who in ways_to_name(c))
        ]
        stored.delete(connection, [c.id for c in doomed])
        if doomed or moment:
            # Their other addresses are theirs too; their name may be someone else's as well.
            own = (m.contact for c in doomed for m in c.messages if m.role == "customer")
            contacts = {as_name(contact) for contact in own if contact}
            names = {who, *(contacts if len(contacts) == 1 else ())} if who else set()
            Forgotten(connection).add([c.id for c in doomed], names, moment)
    # Even if nothing matched: an earlier erasure may have been cut short.
    scrub_models(folder)
    database.compact()
    if not doomed and not moment:
        raise InputError(
            "No stored conversation matches. Check the id, or the customer's name or address, "
            "in `rejoinder export`."
        )
    return ForgetSummary(len(doomed))


def scrub_models(folder: Folder) -> None:
    """Replace all versions of each model by one that rests on stored conversations alone."""
    shelves = {name: shelf for name in MODELS if (shelf := folder.shelf(name)).folder.exists()}
    if not shelves:
        return
    ids: set[str] = set()
    used: Counter[str] = Counter()
    with folder.database().reading() as connection:
        for conversation in stored.by_id(connection):
            ids.add(conversation.id)
            used.update({word for m in conversation.messages for word in words(m.text)})
    common = {word for word, count in used.items() if count >= MIN_CUSTOMERS}
    for name, shelf in shelves.items():
        try:
            saved = shelf.load(shelf.current() or "")
        except RejoinderError:  # What cannot be read cannot be shown to be clean.
            shutil.rmtree(shelf.folder)
            continue
        suggester = Suggester.load(saved, MODELS[name].ranker)
        clean = scrub(suggester, ids, common, saved.config["options"]["min_customers"]).save()
        shelf.publish(Saved(saved.config | clean.config, clean.arrays), kept_versions=1)


def _moment(date: str) -> str:
    try:
        return format_time(datetime.fromisoformat(date))
    except (ValueError, OverflowError):
        raise InputError(f"--before is {date!r}; write a date as 2026-03-02.") from None
