"""The middleware around every route: access, security headers, metrics and the log."""

import logging
import time

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.core.errors import RejoinderError
from rejoinder.server.access import is_for_frames
from rejoinder.server.monitoring import without_text
from rejoinder.server.refusals import refusal, refusal_for
from rejoinder.server.service import Service

CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'self'"
)
_HEADERS = {
    b"content-security-policy": CONTENT_POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_log, _access_log = logging.getLogger("rejoinder"), logging.getLogger("rejoinder.access")


class Gate:
    """Plain ASGI middleware, since Starlette's own kind starts a task for each request."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status = time.perf_counter(), 0

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*(_HEADERS | dict(message["headers"])).items()]
            await send(message)

        try:
            answer = await self._admit(HTTPConnection(scope)) or self._app
            await answer(scope, receive, sending)
        except HTTPException as error:
            await refusal_for(error)(scope, receive, sending)
        except RejoinderError as error:  # The tokens cannot be read, so nobody gets in.
            _log.error("%s", error)
            await refusal(503, "The database cannot be read. See the log.")(scope, receive, sending)
        except Exception as error:
            _log.error("A request failed: %s", without_text(error))
            if not status:
                await refusal(500, "A fault in Rejoinder. See the log.")(scope, receive, sending)
        # The route's pattern, since a path or a query may hold a customer's words.
        route, seconds = getattr(scope.get("route"), "path", "none"), time.perf_counter() - start
        self._service.metrics.requests.labels(route, status).observe(seconds)
        _access_log.debug("%s %s %d %.1f ms", scope["method"], route, status, 1000 * seconds)

    async def _admit(self, request: HTTPConnection) -> ASGIApp | None:
        """Admit as `Access` does. Only a refusal reads the rules, as a page loads many files."""
        access, rules = self._service.access, self._service.workspace.rules
        try:
            return access.admit(request)
        except HTTPException:
            if not (is_for_frames(request.scope["path"]) and await access.frame_origins(rules)):
                raise
            return access.admit(request, is_public=True)
