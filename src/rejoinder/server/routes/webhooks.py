"""A help desk's webhooks: the route, the queue of tickets, and the thread that handles them.

Events can be lost, as during a restart, so the thread also polls: at its start, and now and then.
"""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, Full, Queue
from time import monotonic
from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from typing_extensions import TypedDict

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.helpdesks.contract import MalformedError, SendsWebhooks
from rejoinder.server import bodies
from rejoinder.server.monitoring import described
from rejoinder.workspace.ticket_handler import TicketHandler
from rejoinder.workspace.watching import Poller

router = APIRouter(tags=["Help desks"])

_POLL_SECONDS = 300
_MAX_TRIES = 120
_SECONDS_TO_FINISH = 5
# Public, and so never accepted. Zendesk signs with it until a webhook has been saved.
_ZENDESK_TEST_SECRET = "dGhpc19zZWNyZXRfaXNfZm9yX3Rlc3Rpbmdfb25seQ=="
_log = logging.getLogger("rejoinder")


class Webhooks:
    def __init__(
        self,
        handler: TicketHandler,
        secret: str,
        poller: Poller | None = None,
        *,
        max_waiting: int = 1000,
        retry_seconds: float = 30,
    ) -> None:
        assert isinstance(handler.desk.client, SendsWebhooks)
        self.path = f"/webhooks/{handler.desk.name}"
        self._handler, self._sender, self._secret = handler, handler.desk.client, secret
        self._queue: Queue[str] = Queue(max_waiting)
        self._queued: set[str] = set()
        self._tries: dict[str, int] = {}  # of the tickets that a transient fault has held up
        self._retry_seconds, self._stopping = retry_seconds, threading.Event()
        self._poller, self._poll_due = poller, monotonic()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        return self._sender.is_signed(headers, body, self._secret)

    def is_zendesk_test(self, headers: Mapping[str, str], body: bytes) -> bool:
        return self._sender.is_signed(headers, body, _ZENDESK_TEST_SECRET)

    def accept(self, event: object) -> bool:
        """Queue the key of an event's ticket. Return False if there is no room for it."""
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
        self._handler.begin()
        self._thread.start()

    def stop(self) -> None:
        """End the thread, after giving the waiting tickets a few seconds."""
        self._stopping.set()
        with suppress(Full):
            self._queue.put_nowait("")
        self._thread.join(_SECONDS_TO_FINISH)

    def _work(self) -> None:
        due = monotonic()
        while not (self._stopping.is_set() and self._queue.empty()):
            if monotonic() >= due:
                self._poll()
                self._retry()
                due = monotonic() + self._retry_seconds
            with suppress(Empty):
                if key := self._queue.get(timeout=max(due - monotonic(), 0)):
                    self._queued.discard(key)  # A later event may bring news that this read misses.
                    self._handle(key)

    def _handle(self, key: str) -> None:
        tries = self._tries.pop(key, 0) + 1
        try:
            if ticket := self._handler.desk.client.ticket(key):
                self._handler.handle(ticket)
        except Exception as error:
            _log.error("Ticket %s: %s", key, described(error))
            has_room = len(self._tries) < self._queue.maxsize
            if _is_transient(error) and tries < _MAX_TRIES and has_room:
                self._tries[key] = tries

    def _poll(self) -> None:
        if not self._poller or monotonic() < self._poll_due:
            return
        try:
            self._poller.poll()
        except Exception as error:
            _log.error("The desk could not be asked for missed events. %s", described(error))
            if _is_transient(error):  # The poll stays due, for the next round of retries.
                return
        self._poll_due = monotonic() + _POLL_SECONDS

    def _retry(self) -> None:
        try:
            for watched in self._handler.overdue():
                self._handler.retry(watched)
        except Exception as error:
            _log.error("Notes could not be tried again. %s", described(error))
        for key in list(self._tries):
            self._handle(key)
            if key in self._tries:  # The fault has not passed, so the rest would only wait on it.
                break


def _is_transient(error: Exception) -> bool:
    return isinstance(error, RejoinderError) and not isinstance(error, InputError | MalformedError)


class Accepted(TypedDict):
    status: Literal["accepted"]


@router.post("/webhooks/{desk}", openapi_extra={"security": []})
async def webhook(desk: str, request: Request) -> Accepted:
    """Take an event from the desk that `serve --desk` names. Its signature stands for a token.

    Only the ticket's number is taken from the event; the rest is fetched from the desk afterwards.
    A signature that is missing or wrong gets 401, as does one whose time is over five minutes off.
    With 1,000 tickets in line, the answer is 503.
    """
    webhooks: Webhooks | None = request.app.state.webhooks
    if not webhooks or request.scope["path"] != webhooks.path:
        raise HTTPException(404, "This takes no webhooks from that desk. See `serve --desk`.")
    body = await bodies.read(request)
    if not webhooks.is_signed(request.headers, body):
        if webhooks.is_zendesk_test(request.headers, body):
            raise HTTPException(401, "The test arrived. Save the webhook, and set its own secret.")
        raise HTTPException(401, "The signature is missing, wrong or old. Check the secret.")
    if not webhooks.accept(bodies.parse(body)):
        raise HTTPException(503, "Too many tickets are waiting. Send it again shortly.")
    return {"status": "accepted"}
