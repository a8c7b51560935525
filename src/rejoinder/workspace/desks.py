"""Connecting to a help desk, and pulling its history, macros and articles."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from rejoinder.core.conversation import format_time
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.core.template import Macro
from rejoinder.formats.source import ReadLog
from rejoinder.helpdesks import connect
from rejoinder.helpdesks.contract import Desk, DeskOptions, SkipsTickets, Ticket
from rejoinder.store.articles import Changes
from rejoinder.store.articles import save as save_articles
from rejoinder.store.desks import recall, remember
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.importing import ImportBatch, ImportSummary, tidy_logged
from rejoinder.workspace.indexing import encode_articles
from rejoinder.workspace.macros import MacroSummary, add_pulled

_MAX_FAILURES = 5  # in one page. Then the fault is taken for the desk's, and not a ticket's.
UNREAD = "the ticket could not be read; the next pull tries it again"


@dataclass(frozen=True)
class DeskConnection:
    """A desk's client, and the values that the workspace keeps for it, such as positions."""

    name: str
    client: Desk

    @property
    def key(self) -> str:
        """What the workspace calls this account or mailbox, such as chatwoot-5f2c41d0."""
        return f"{self.name}-{hashlib.sha256(self.client.address.encode()).hexdigest()[:8]}"

    def recall(self, connection: sa.Connection) -> dict[str, str]:
        return recall(connection, self.key)

    def remember(self, connection: sa.Connection, **values: str) -> None:
        remember(connection, self.key, **values)


@contextmanager
def connected(name: str, url: str, options: DeskOptions) -> Iterator[DeskConnection]:
    with closing(connect(name, url, options)) as client:
        yield DeskConnection(name, client)


@dataclass(frozen=True)
class PullOptions:
    since: str | None = None
    again: bool = False
    prefix: str | None = None
    only_tickets: bool = False


@dataclass(frozen=True)
class PullSummary(ImportSummary):
    macros: MacroSummary | None = None
    articles: Changes | None = None

    def __str__(self) -> str:
        parts = super().__str__(), self.macros, self.articles
        return "\n".join(str(part) for part in parts if part)


def pull(
    folder: Folder,
    desk: DeskConnection,
    options: PullOptions,
    progress: Progress,
    log: ReadLog | None = None,
    after_page: Callable[[], None] = lambda: None,
) -> PullSummary:
    """Store each page of changed tickets with its position, then the macros and articles.

    Unlike the summary's notices, those in `log` name no conversation.
    """
    since = _parse_since(options.since) if options.since else ""
    known = folder.read(desk.recall) if folder.exists else {}
    prefix = known.get("prefix", options.prefix or "")
    if options.prefix not in (None, prefix):
        raise InputError(
            f"This desk was pulled with the prefix {prefix!r}, and another would store each "
            "conversation twice. Leave --prefix out."
        )
    position = known.get("pull")
    if options.again or (since and since < known.get("since", "")):
        position = None
    elif position is not None:
        since = known["since"]
    batch = ImportBatch(log := log or ReadLog())
    unread = _UnreadTickets(folder, desk, log, known.get("unread", "").split())
    if isinstance(desk.client, SkipsTickets):
        desk.client.skip_unreadable(unread.add)

    def store(tickets: Sequence[Ticket], **remembered: str) -> None:
        tidied = [tidy_logged(ticket.conversation, log) for ticket in tickets]
        with folder.database(create=True).writing() as connection:
            batch.save(connection, tidied, prefix=prefix, desk=desk.key)
            desk.remember(connection, **remembered)

    for page in desk.client.changes(position, datetime.fromisoformat(since) if since else None):
        log.skipped.update(page.skipped)
        left = unread.without(*(ticket.key for ticket in page.tickets))
        store(page.tickets, pull=page.position, since=since, prefix=prefix, unread=left)
        progress(f"Pulled {batch.summary().conversations:,} conversations", page.share or 0)
        after_page()
    for key in unread.untried():
        try:
            ticket = desk.client.ticket(key)
        except RejoinderError as error:
            unread.add(key, error)
        else:
            store([ticket] if ticket else [], unread=unread.without(key))
    if options.only_tickets:
        return PullSummary(**vars(batch.summary()))
    progress("Pulling macros", 1)
    macros = _pull_macros(folder, desk, log)
    progress("Pulling articles", 1)
    articles = _pull_articles(folder, desk, log, progress)
    return PullSummary(**vars(batch.summary()), macros=macros, articles=articles)


class _UnreadTickets:
    """The keys of tickets that the position has passed, although they could not be read."""

    def __init__(
        self, folder: Folder, desk: DeskConnection, log: ReadLog, keys: Sequence[str]
    ) -> None:
        self._folder, self._desk, self._log = folder, desk, log
        self._was_tried = dict.fromkeys(keys, False)  # in this pull
        self._failures = 0

    def add(self, key: str, error: RejoinderError) -> None:
        """Remember a key. Only new ones count as failures, so each pull gets further."""
        self._failures += key not in self._was_tried
        if self._failures == _MAX_FAILURES:
            raise error
        self._was_tried[key] = True
        self._log.skip(UNREAD, f"ticket {key}: {error}")
        with self._folder.database(create=True).writing() as connection:
            self._desk.remember(connection, unread=" ".join(self._was_tried))

    def without(self, *keys: str) -> str:
        """End a page in which these were read, and return the keys still to be remembered."""
        self._failures = 0
        for key in keys:
            self._was_tried.pop(key, None)
        return " ".join(self._was_tried)

    def untried(self) -> list[str]:
        return [key for key, was_tried in self._was_tried.items() if not was_tried]


def _pull_macros(folder: Folder, desk: DeskConnection, log: ReadLog) -> MacroSummary | None:
    """Add the macros that are new or have changed, so that a lead's work on the others stays."""
    try:
        if not (macros := desk.client.macros()):
            return None
        with folder.database().writing() as connection:
            taken = set(desk.recall(connection).get("macros", "").split())
            old = {macro for macro in macros if _digest(macro) in taken}
            summary = add_pulled(connection, desk.key, macros, old)
            desk.remember(connection, macros=" ".join(map(_digest, macros)))
    except InputError as error:  # An account may be allowed to read tickets, and not macros.
        log.notice(f"The macros were not pulled. {error}")
        return None
    except RejoinderError as error:
        raise RejoinderError(f"The conversations are stored, but no macros. {error}") from None
    return summary


def _pull_articles(
    folder: Folder, desk: DeskConnection, log: ReadLog, progress: Progress
) -> Changes | None:
    """Replace the desk's stored articles, but only after reading all of its help centre."""
    try:
        listed = desk.client.articles()
    except RejoinderError as error:
        log.notice(f"The articles were not pulled, and those stored are kept. {error}")
        return None
    if listed is None:
        return None
    # A page may repeat an article of the page before.
    by_id = {a.id: replace(a, id=f"{desk.key}:{a.id}") for a in listed if a.text.strip()}
    with folder.database().writing() as connection:
        changes = save_articles(connection, desk.key, [*by_id.values()], withdraw=True)
    if by_id and (notice := encode_articles(folder, progress)):
        log.notice(notice)
    return changes if by_id or changes.withdrawn else None


def _digest(macro: Macro) -> str:
    return hashlib.sha256(repr(macro).encode()).hexdigest()[:16]


def _parse_since(date: str) -> str:
    try:
        return format_time(datetime.fromisoformat(date))
    except (ValueError, OverflowError):
        raise InputError(f"--since is {date!r:.40}; write a date as 2026-03-02.") from None
