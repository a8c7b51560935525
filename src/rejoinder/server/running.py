"""Listening on an address, and running the app there until it is stopped."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Callable

import uvicorn
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from rejoinder.core.errors import InputError
from rejoinder.core.network import is_loopback
from rejoinder.server.access import MIN_TOKEN_LENGTH
from rejoinder.server.app import create_app
from rejoinder.server.bodies import sweep_uploads
from rejoinder.server.routes.webhooks import Webhooks
from rejoinder.server.service import Service
from rejoinder.workspace import Workspace
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.ticket_handler import Event, WatchOptions
from rejoinder.workspace.watching import Poller

MAX_HEADER_BYTES = 64_000
_SECONDS_TO_FINISH = 10
_SECONDS_KEPT_ALIVE = 75  # longer than proxies keep theirs, so that none reuses a closed one
_SECONDS_UNREAD = 60  # A client that takes none of its answer for this long is dropped.
_SWITCH_SECONDS = 0.0005  # NumPy and SQLite often release the GIL, and wait this long for it.


class Server:
    """Accepts connections from the start, and answers once `run` has loaded the model."""

    def __init__(self, workspace: Workspace, host: str, port: int, token: str | None) -> None:
        sweep_uploads()
        self._service = Service(ServedWorkspace.of(workspace), token)
        self._webhooks: Webhooks | None = None
        if not is_loopback(host) and not self._service.access.has_sign_in:
            raise InputError(
                f"Serving on {host!r} would let anyone who can reach it read your conversations. "
                "Set REJOINDER_TOKEN, or run `rejoinder tokens add NAME --role lead`."
            )
        if not is_loopback(host) and token and len(token) < MIN_TOKEN_LENGTH:
            raise InputError(
                f"REJOINDER_TOKEN is too easy to guess for serving on {host!r}. Give it at least "
                f"{MIN_TOKEN_LENGTH} characters, such as from `openssl rand -hex 32`."
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except (OSError, TypeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (")[0]
            raise InputError(
                f"Cannot listen on {host} port {port}: {cause}. Use another --port or --host."
            ) from None
        if option := getattr(socket, "TCP_USER_TIMEOUT", None):  # Connections inherit it.
            self._socket.setsockopt(socket.IPPROTO_TCP, option, 1000 * _SECONDS_UNREAD)
        self._service.workspace.create()
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"

    def take_webhooks(
        self,
        desk: DeskConnection,
        secret: str,
        options: WatchOptions,
        report: Callable[[Event], None],
    ) -> str:
        """Handle a desk's webhooks, and return the URL to which it should send them."""
        handler = self._service.workspace.ticket_handler(desk, options, report)
        self._webhooks = Webhooks(handler, secret, Poller(handler))
        return self.url + self._webhooks.path

    def run(self, *, access_log: bool = False, schedule: bool = True) -> None:
        self._service.runs_schedule = schedule
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("rejoinder").setLevel(logging.DEBUG if access_log else logging.INFO)
        threadpool_limits(1)  # A suggestion is too small to share out, and idle threads spin.
        sys.setswitchinterval(_SWITCH_SECONDS)
        config = uvicorn.Config(
            create_app(self._service, self._webhooks),
            http=BoundedHeaders,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # Its lines hold the query.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_SECONDS_KEPT_ALIVE,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        gc.freeze()  # or full collections would pause to look through all the modules
        uvicorn.Server(config).run([self._socket])


class BoundedHeaders(HttpToolsProtocol):
    """Limits the size and time of a request's headers, which uvicorn would await without end.

    `bodies.chunks` limits a body, and uvicorn the silence between requests.
    """

    seconds_for_headers: float = 20
    _header_bytes: int | None = 0  # None while a body is coming
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        is_in_headers, request = self._header_bytes is not None, self.cycle
        super().data_received(data)
        # Any byte stops uvicorn's timer, even a blank line or the rest of a refused body.
        if not self.cycle or self.cycle.response_complete:
            self._start_timer()
        if is_in_headers and self.cycle is request and not self.transport.is_closing():
            self._header_bytes = (self._header_bytes or 0) + len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.send_400_response(f"The headers are over {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def _start_timer(self) -> None:
        """Start the timer unless it is running, so that a trickle gains no time."""
        if not self._timer:
            self._timer = self.loop.call_later(self.seconds_for_headers, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
