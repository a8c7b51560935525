"""Polling a help desk for changed tickets, and reporting on shadow mode."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.evaluation.suggestions import ShadowCase, ShadowReport
from rejoinder.helpdesks.contract import MALFORMED, Page, SkipsTickets
from rejoinder.helpdesks.notes import PublicNoteError
from rejoinder.store.desks import in_shadow
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.suggesting import LiveState
from rejoinder.workspace.ticket_handler import Event, TicketHandler, WatchOptions

_MAX_FIRST_TICKETS = 200
_MAX_SECONDS = 24 * 3600


@dataclass(frozen=True)
class WatchSummary:
    noted: int = 0
    suggested: int = 0  # without a note, in a dry run or in shadow mode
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
    """One run of `watch`."""

    options: WatchOptions
    once: bool
    every: float  # seconds
    report: Callable[[Event], None] | None = None
    stop: threading.Event | None = None


def watch(folder: Folder, state: LiveState, desk: DeskConnection, run: Watch) -> WatchSummary:
    """Poll until stopped, through transient faults. Bad input or a refused sign-in ends it."""
    if not 0 < run.every <= _MAX_SECONDS:
        raise InputError(f"--every must be over 0 seconds, and at most {_MAX_SECONDS:,}.")
    counts: Counter[str] = Counter()

    def report(event: Event) -> None:
        counts[event.kind] += 1
        if run.report:
            run.report(event)

    handler = TicketHandler(folder, state, desk, run.options, report)
    handler.suggester()  # With neither a model nor articles, say so before anything is fetched.
    poller = Poller(handler)
    stop = run.stop or threading.Event()
    while True:
        try:
            poller.poll()
        except (RejoinderError, OSError) as error:
            if run.once or isinstance(error, InputError | PublicNoteError | BrokenPipeError):
                raise
            report(Event("failed", None, problem=str(error)))
        if run.once or stop.wait(run.every):
            return WatchSummary(**counts)


class Poller:
    """Gives a handler the tickets that have changed since the last poll, in any process."""

    def __init__(self, handler: TicketHandler) -> None:
        self._folder, self._handler, self._desk = handler.folder, handler, handler.desk
        self._position_name = "shadow" if handler.options.shadow else "watch"
        self._position: str | None = None
        if isinstance(self._desk.client, SkipsTickets):
            self._desk.client.skip_unreadable(handler.postpone)

    def poll(self) -> None:
        overdue = self._handler.overdue()  # first, so that what fails now waits for the next poll
        if self._position is None and not self._handler.options.dry_run:
            self._position = self._folder.read(self._desk.recall).get(self._position_name)
        if self._position is None:
            first = self._desk.client.open_tickets(_MAX_FIRST_TICKETS)
            times = (m.time or "" for t in first.tickets for m in t.conversation.messages)
            self._handler.begin(max(times, default=None))  # by the desk's clock, if it can be
            self._handle_page(first)
        else:
            for page in self._desk.client.changes(self._position):
                self._handle_page(page)
        for watched in overdue:
            self._handler.retry(watched)

    def _handle_page(self, page: Page) -> None:
        for ticket in page.tickets:
            self._handler.handle(ticket)
        if count := page.skipped.get(MALFORMED):
            self._handler.report(Event("failed", None, problem=f"Skipped {count}: {MALFORMED}."))
        if page.position != self._position and not self._handler.options.dry_run:
            with self._folder.database().writing() as connection:
                self._desk.remember(connection, **{self._position_name: page.position})
        self._position = page.position


def shadow_report(folder: Folder) -> ShadowReport:
    """Sum up what `watch --shadow` has recorded, for all desks."""
    verdicts: defaultdict[tuple[str, str], list[ShadowCase]] = defaultdict(list)
    waiting = set()
    with folder.database().reading() as connection:
        for desk, watched in in_shadow(connection):
            if watched.was_close is not None:
                verdicts[desk, watched.ticket].append(ShadowCase(watched.spoke, watched.was_close))
            elif watched.state == "waiting":
                waiting.add((desk, watched.ticket))
    return ShadowReport.of([*verdicts.values()], len(waiting))
