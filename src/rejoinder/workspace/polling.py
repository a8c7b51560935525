"""Asking a help desk what has changed, again and again."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event as Signal

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.helpdesks.contract import MALFORMED, FetchesTicketsApart, Page
from rejoinder.helpdesks.notes import PublicNoteError
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.suggesting import LiveState
from rejoinder.workspace.ticket_handler import Event, TicketHandler, WatchOptions

_FIRST_TICKETS = 200
_MAX_SECONDS = 24 * 3600


@dataclass(frozen=True)
class WatchSummary:
    noted: int = 0
    suggested: int = 0  # without a note, in a dry run or in the shadow
    silent: int = 0
    recorded: int = 0  # agents' answers
    failed: int = 0

    def __str__(self) -> str:
        spoken = f"{self.noted:,} with a note"
        if self.suggested:
            spoken = f"{self.suggested:,} with suggestions that were not posted"
        return (
            f"Messages: {spoken}, {self.silent:,} met with silence. "
            f"Agents' answers recorded: {self.recorded:,}. Failures: {self.failed:,}."
        )


@dataclass(frozen=True)
class Watch:
    manner: WatchOptions
    once: bool
    every: float  # seconds
    report: Callable[[Event], None] | None = None
    stop: Signal | None = None


def watch(folder: Folder, current: LiveState, link: DeskConnection, job: Watch) -> WatchSummary:
    """Go on through faults that may pass. Bad input, such as a refused sign-in, ends it."""
    if not 0 < job.every <= _MAX_SECONDS:
        raise InputError(f"--every must be over 0 seconds, and at most {_MAX_SECONDS:,}.")
    counts: Counter[str] = Counter()

    def report(event: Event) -> None:
        counts[event.kind] += 1
        if job.report:
            job.report(event)

    attendant = TicketHandler(folder, current, link, job.manner, report)
    attendant.suggester()  # With neither a model nor articles, say so before anything is fetched.
    poller = Poller(folder, attendant)
    stop = job.stop or Signal()
    while True:
        try:
            poller.poll()
        except (RejoinderError, OSError) as error:
            if job.once or isinstance(error, InputError | PublicNoteError | BrokenPipeError):
                raise
            report(Event("failed", None, problem=str(error)))
        if job.once or stop.wait(job.every):
            return WatchSummary(**counts)


class Poller:
    def __init__(self, folder: Folder, attendant: TicketHandler) -> None:
        self._folder, self._attendant, self._link = folder, attendant, attendant.link
        self._purpose = "shadow" if attendant.manner.shadow else "watch"
        self._position: str | None = None
        if isinstance(self._link.desk, FetchesTicketsApart):
            self._link.desk.pass_over_failures(attendant.postpone)

    def poll(self) -> None:
        overdue = self._attendant.overdue()  # first, so that what fails now waits for the next poll
        if self._position is None and not self._attendant.manner.dry_run:
            with self._folder.database().reading() as connection:
                self._position = self._link.recall(connection).get(self._purpose)
        if self._position is None:
            first = self._link.desk.open_tickets(_FIRST_TICKETS)
            times = (m.time or "" for t in first.tickets for m in t.conversation.messages)
            self._attendant.begin(max(times, default=None))  # by the desk's clock, if it can be
            self._go_through(first)
        else:
            for page in self._link.desk.changes(self._position):
                self._go_through(page)
        for case in overdue:
            self._attendant.retry(case)

    def _go_through(self, page: Page) -> None:
        for ticket in page.tickets:
            self._attendant.attend(ticket)
        if count := page.skipped.get(MALFORMED):
            self._attendant.report(Event("failed", None, problem=f"Skipped {count}: {MALFORMED}."))
        if page.position != self._position and not self._attendant.manner.dry_run:
            with self._folder.database().writing() as connection:
                self._link.remember(connection, **{self._purpose: page.position})
        self._position = page.position
