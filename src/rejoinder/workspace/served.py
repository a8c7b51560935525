"""What a server needs of a workspace beyond the public API."""

import time
from collections.abc import Callable
from typing import Self

from rejoinder.core.conversation import Request
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import RejoinderError
from rejoinder.drafting.grounded.writing import GroundedDraft
from rejoinder.store.backend import VARIABLE
from rejoinder.store.schedule import Task
from rejoinder.workspace import Workspace
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.models import DEFAULT_MODEL
from rejoinder.workspace.schedule import Schedule
from rejoinder.workspace.scrubbing import finish
from rejoinder.workspace.ticket_handler import Event, TicketHandler, WatchOptions
from rejoinder.workspace.tokens import Role, Sessions


class ServedWorkspace(Workspace):
    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        address = workspace._folder.address
        return cls(workspace.path, database=address.url if address else "")

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which a child opens this database. Arguments would show in `ps`."""
        return {VARIABLE: self._folder.address.url if self._folder.address else ""}

    @property
    def schedule(self) -> Schedule:
        return Schedule(self._folder)

    def is_due(self, task: Task) -> bool:
        """Say whether a scheduled task should start. In an outage, none should."""
        return not self.outage() and self.schedule.is_due(task)

    def sessions(self) -> Sessions:
        return Sessions(self._folder)

    def create(self) -> None:
        """Make an empty workspace, unless there is one."""
        self._folder.database(create=True)
        self.outage()  # PostgreSQL is polled from here on.

    def outage(self) -> str | None:
        """Say why the database cannot be used just now, without waiting for the network."""
        return self._folder.reader().outage()

    def is_locked(self, seconds_to_wait: float) -> bool:
        """Say whether another writer still holds the database after this long."""
        if self._folder.address and (outage := self.outage()):
            raise RejoinderError(outage)
        return self._folder.is_locked(seconds_to_wait)

    def warm_up(self) -> str | None:
        """Load the current model while other threads go on suggesting, and return its version.

        After the first call, a new version answers only once this has taken it up.
        """
        return self._state.warm_up(DEFAULT_MODEL)

    def warm_up_answers(self) -> None:
        """Load the indexes of past answers and articles, if they have changed."""
        self._state.answering.warm_up()

    def drafter(self, name: str | None, options: DraftOptions) -> str:
        """Return the name of the drafter that would answer."""
        return self._drafters.choose(name, options)

    def grounded(self, request: Request, options: DraftOptions, role: Role) -> GroundedDraft:
        return self._drafters.grounded(request, options, role)

    def finish_erasure(self) -> bool:
        """Scrub the files after a `forget` that was cut short. Say whether there was one."""
        return bool(self._folder.erasure_markers()) and finish(self._folder)

    def ticket_handler(
        self,
        desk: DeskConnection,
        options: WatchOptions,
        report: Callable[[Event], None],
        clock: Callable[[], float] = time.time,
    ) -> TicketHandler:
        return TicketHandler(self._folder, self._state, desk, options, report, clock)

    def is_warm(self) -> bool:
        """Say whether `suggest` would answer without first loading or waiting for anything."""
        return self._state.is_warm(DEFAULT_MODEL)
