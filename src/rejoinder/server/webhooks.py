"""The tickets that a help desk's webhooks have named, and the thread that attends to them.

Events can be lost, as during a restart, so the thread also polls: at its start, and now and then.
"""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, Full, Queue
from time import monotonic

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.helpdesks.contract import MalformedError, SendsWebhooks
from rejoinder.helpdesks.registry import DESKS, webhook_secret
from rejoinder.server.faults import without_text
from rejoinder.workspace.polling import Poller
from rejoinder.workspace.ticket_handler import TicketHandler

_MAX_WAITING = 1000
_SECONDS_BETWEEN_RETRIES = 30
_SECONDS_BETWEEN_POLLS = 300
_MAX_TRIES = 120
_SECONDS_TO_FINISH = 5
_log = logging.getLogger("rejoinder")


def secret_for(desk: str) -> str:
    if secret := webhook_secret(desk):
        return secret
    if not (variable := DESKS[desk].secret):
        raise InputError(f"{desk} sends no webhooks. Use `rejoinder watch {desk}`.")
    raise InputError(
        f"${variable} is not set, so anyone could pose as the help desk. "
        "Put the webhook's signing secret in it."
    )


class Webhooks:
    def __init__(
        self,
        attendant: TicketHandler,
        secret: str,
        poller: Poller | None = None,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        assert isinstance(attendant.link.desk, SendsWebhooks)
        self.path = f"/webhooks/{attendant.link.name}"
        self._attendant, self._sender, self._secret = attendant, attendant.link.desk, secret
        self._queue: Queue[str] = Queue(_MAX_WAITING)
        self._queued: set[str] = set()
        self._tries: dict[str, int] = {}  # of the tickets that a passing fault has held up
        self._clock, self._stopping = clock, threading.Event()
        self._poller, self._poll_due = poller, clock()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        return self._sender.is_signed(headers, body, self._secret)

    def accept(self, event: object) -> bool:
        """Take only the ticket's key from an event. Return False if there is no room for it."""
        key = self._sender.ticket_in(event)
        if key and key not in self._queued:
            self._queued.add(key)
            try:
                self._queue.put_nowait(key)
            except Full:
                self._queued.discard(key)
                return False
        return True

    def start(self) -> None:
        self._attendant.begin()
        self._thread.start()

    def stop(self) -> None:
        """Give the tickets that are waiting a few seconds."""
        self._stopping.set()
        with suppress(Full):
            self._queue.put_nowait("")
        self._thread.join(_SECONDS_TO_FINISH)

    def _work(self) -> None:
        due = self._clock()
        while not (self._stopping.is_set() and self._queue.empty()):
            if self._clock() >= due:
                self._poll()
                self._retry()
                due = self._clock() + _SECONDS_BETWEEN_RETRIES
            with suppress(Empty):
                if key := self._queue.get(timeout=max(due - self._clock(), 0)):
                    self._queued.discard(key)  # An event from now on may tell of more than we read.
                    self._attend(key)

    def _attend(self, key: str) -> None:
        tries = self._tries.pop(key, 0) + 1
        try:
            if ticket := self._attendant.link.desk.ticket(key):
                self._attendant.attend(ticket)
        except Exception as error:
            _log.error("Ticket %s: %s", key, _described(error))
            if _may_pass(error) and tries < _MAX_TRIES and len(self._tries) < _MAX_WAITING:
                self._tries[key] = tries

    def _poll(self) -> None:
        if not self._poller or self._clock() < self._poll_due:
            return
        try:
            self._poller.poll()
        except Exception as error:
            _log.error("The desk could not be asked for missed events. %s", _described(error))
            if _may_pass(error):  # The poll stays due, for the next round of retries.
                return
        self._poll_due = self._clock() + _SECONDS_BETWEEN_POLLS

    def _retry(self) -> None:
        try:
            for case in self._attendant.overdue():
                self._attendant.retry(case)
        except Exception as error:
            _log.error("Notes could not be tried again. %s", _described(error))
        for key in list(self._tries):
            self._attend(key)
            if key in self._tries:  # The fault has not passed, so the rest would only wait on it.
                break


def _may_pass(error: Exception) -> bool:
    return isinstance(error, RejoinderError) and not isinstance(error, InputError | MalformedError)


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, RejoinderError) else without_text(error)
