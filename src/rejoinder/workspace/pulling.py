"""Fetching history, macros and articles from a help desk, a page at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from rejoinder.core.conversation import format_time
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.core.template import Macro
from rejoinder.formats.source import ReadLog
from rejoinder.helpdesks.contract import FetchesTicketsApart, Ticket
from rejoinder.privacy.tidying import tidy
from rejoinder.store.articles import Changes
from rejoinder.store.articles import save as save_articles
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.encoding import encode_articles
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.import_summary import ImportSummary
from rejoinder.workspace.importing import ImportBatch
from rejoinder.workspace.macros import MacroSummary, add_pulled

_MAX_FAILURES = 5  # in one page. Then the fault is taken for the desk's, and not a ticket's.
_UNREAD = "the ticket could not be read; the next pull tries it again"


@dataclass(frozen=True)
class Pull:
    since: str | None = None
    again: bool = False
    prefix: str | None = None


@dataclass(frozen=True)
class PullSummary(ImportSummary):
    macros: MacroSummary | None = None
    articles: Changes | None = None

    def __str__(self) -> str:
        parts = super().__str__(), self.macros, self.articles
        return "\n".join(str(part) for part in parts if part)


def pull(folder: Folder, link: DeskConnection, job: Pull, progress: Progress) -> PullSummary:
    since, known = _moment(job.since) if job.since else "", {}
    if folder.exists:
        with folder.database().reading() as connection:
            known = link.recall(connection)
    prefix = known.get("prefix", job.prefix or "")
    if job.prefix not in (None, prefix):
        raise InputError(
            f"This desk was pulled with the prefix {prefix!r}, and another would store each "
            "conversation twice. Leave --prefix out."
        )
    position = known.get("pull")
    if job.again or (since and since < known.get("since", "")):
        position = None
    elif position is not None:
        since = known["since"]
    intake = ImportBatch(log := ReadLog())
    unread = _Unread(folder, link, log, known.get("unread", "").split())
    if isinstance(link.desk, FetchesTicketsApart):
        link.desk.pass_over_failures(unread.add)

    def store(tickets: Sequence[Ticket], **remembered: str) -> None:
        tidied = [
            tidy(c, partial(log.skip, "an automatic reply", f"conversation {c.id}"))
            for c in (ticket.conversation for ticket in tickets)
        ]
        with folder.database(create=True).writing() as connection:
            intake.save(connection, tidied, prefix=prefix, desk=link.key)
            link.remember(connection, **remembered)

    for page in link.desk.changes(position, datetime.fromisoformat(since) if since else None):
        log.skipped.update(page.skipped)
        left = unread.without(*(ticket.key for ticket in page.tickets))
        store(page.tickets, pull=page.position, since=since, prefix=prefix, unread=left)
        progress(f"Pulled {intake.summary().conversations:,} conversations", page.share or 0)
    for key in unread.untried():
        try:
            ticket = link.desk.ticket(key)
        except RejoinderError as error:
            unread.add(key, error)
        else:
            store([ticket] if ticket else [], unread=unread.without(key))
    progress("Pulling macros", 1)
    macros = _pull_macros(folder, link, log)
    progress("Pulling articles", 1)
    articles = _pull_articles(folder, link, log, progress)
    return PullSummary(**vars(intake.summary()), macros=macros, articles=articles)


class _Unread:
    """The keys of tickets that the position has passed, although they could not be read."""

    def __init__(
        self, folder: Folder, link: DeskConnection, log: ReadLog, keys: Sequence[str]
    ) -> None:
        self._folder, self._link, self._log = folder, link, log
        self._was_tried = dict.fromkeys(keys, False)  # in this pull
        self._failures = 0

    def add(self, key: str, error: RejoinderError) -> None:
        """Known ones do not count as failures, so each pull gets further than the last."""
        self._failures += key not in self._was_tried
        if self._failures == _MAX_FAILURES:
            raise error
        self._was_tried[key] = True
        self._log.skip(_UNREAD, f"ticket {key}: {error}")
        with self._folder.database(create=True).writing() as connection:
            self._link.remember(connection, unread=" ".join(self._was_tried))

    def without(self, *keys: str) -> str:
        """End a page, and return what is to be remembered with it."""
        self._failures = 0
        for key in keys:
            self._was_tried.pop(key, None)
        return " ".join(self._was_tried)

    def untried(self) -> list[str]:
        return [key for key, was_tried in self._was_tried.items() if not was_tried]


def _pull_macros(folder: Folder, link: DeskConnection, log: ReadLog) -> MacroSummary | None:
    """A macro is taken once, and again only if it changes, so what a lead did to it stays."""
    try:
        if not (macros := link.desk.macros()):
            return None
        with folder.database().writing() as connection:
            taken = set(link.recall(connection).get("macros", "").split())
            old = {macro for macro in macros if _digest(macro) in taken}
            summary = add_pulled(connection, link.key, macros, old)
            link.remember(connection, macros=" ".join(map(_digest, macros)))
    except InputError as error:  # An account may be allowed to read tickets, and not macros.
        log.notice(f"The macros were not pulled. {error}")
        return None
    except RejoinderError as error:
        raise RejoinderError(f"The conversations are stored, but no macros. {error}") from None
    return summary


def _pull_articles(
    folder: Folder, link: DeskConnection, log: ReadLog, progress: Progress
) -> Changes | None:
    """Replace the desk's stored articles, but only after reading all of its help centre."""
    try:
        listed = link.desk.articles()
    except RejoinderError as error:
        log.notice(f"The articles were not pulled, and those stored are kept. {error}")
        return None
    if listed is None:
        return None
    # A page may repeat an article of the page before.
    by_id = {a.id: replace(a, id=f"{link.key}:{a.id}") for a in listed if a.text.strip()}
    with folder.database().writing() as connection:
        changes = save_articles(connection, link.key, [*by_id.values()], withdraw=True)
    if by_id and (notice := encode_articles(folder, progress)):
        log.notice(notice)
    return changes if by_id or changes.withdrawn else None


def _digest(macro: Macro) -> str:
    return hashlib.sha256(repr(macro).encode()).hexdigest()[:16]


def _moment(date: str) -> str:
    try:
        return format_time(datetime.fromisoformat(date))
    except (ValueError, OverflowError):
        raise InputError(f"--since is {date!r:.40}; write a date as 2026-03-02.") from None
