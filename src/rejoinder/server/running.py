"""Listening on an address, and running the app there until it is stopped."""

import gc
import logging
import socket
import sys
from collections.abc import Callable

import uvicorn
from threadpoolctl import threadpool_limits

from rejoinder.core.errors import InputError
from rejoinder.core.network import is_loopback
from rejoinder.server import uploads
from rejoinder.server.access import MIN_TOKEN_LENGTH
from rejoinder.server.app import create_app
from rejoinder.server.protocol import BoundedHeaders
from rejoinder.server.service import Service
from rejoinder.server.webhooks import Webhooks
from rejoinder.workspace import Workspace
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.ticket_handler import Event, WatchOptions

_SECONDS_TO_FINISH = 10
_SECONDS_KEPT_ALIVE = 75  # longer than proxies keep theirs, so that none reuses a closed one
_SECONDS_UNREAD = 60  # A client that takes none of its answer for this long is dropped.
_SECONDS_PER_THREAD = 0.0005  # NumPy and SQLite give way often, and each time wait this long.


class Server:
    """Connections are accepted from the start, and answered once `run` has loaded the model."""

    def __init__(self, workspace: Workspace, host: str, port: int, token: str | None) -> None:
        uploads.sweep()
        self._service = Service(ServedWorkspace.of(workspace), token)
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
        link: DeskConnection,
        secret: str,
        manner: WatchOptions,
        report: Callable[[Event], None],
    ) -> str:
        """Return the URL that the desk should send them to."""
        attendant = self._service.workspace.attendant(link, manner, report)
        webhooks = Webhooks(attendant, secret, self._service.workspace.poller(attendant))
        self._service.take_webhooks(webhooks)
        return self.url + webhooks.path

    def run(self, *, access_log: bool = False) -> None:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("rejoinder").setLevel(logging.DEBUG if access_log else logging.INFO)
        threadpool_limits(1)  # A suggestion is too small to share out, and idle threads spin.
        sys.setswitchinterval(_SECONDS_PER_THREAD)
        config = uvicorn.Config(
            create_app(self._service),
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
