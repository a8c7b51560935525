"""Access control: tokens, cookies, roles, and requests from other sites."""

import hmac
import math
import os
import re
import time
from collections.abc import Callable, Hashable
from typing import Annotated, Any, NamedTuple

from anyio import to_thread
from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import HTTPConnection

from rejoinder.core.errors import InputError
from rejoinder.core.network import is_loopback
from rejoinder.core.rules import origin_of
from rejoinder.workspace.rules import RuleBook
from rejoinder.workspace.tokens import SESSION_SECONDS, Role, Sessions, Tokens, key_of

MIN_TOKEN_LENGTH = 16
MAX_ATTEMPTS, WINDOW_SECONDS = 10, 60
CHATWOOT_PAGE, PANEL_PAGE = "/chatwoot", "/panel"
_MAX_ADDRESSES = 10_000
_ORIGIN_VARIABLE = "REJOINDER_CHATWOOT_ORIGIN"
_COOKIE = "rejoinder"
_PREFIX = re.compile(r"(/[A-Za-z0-9._~-]+)*")
_FOR_ANYONE = {"/sign-in", "/sign-out"}
FOR_AGENTS = {
    *("/", "/v1/me", "/v1/suggest", "/v1/answers", "/v1/search", "/v1/plain-text"),
    *("/v1/draft", "/v1/summarize", "/v1/feedback", "/extension.zip"),
}
_PAGES = {"/", "/docs"}
_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_OTHER_SITE = "Another web site may not use this server. Send a bearer token."
_UNKNOWN = 'Sign in, or send a valid token as "Authorization: Bearer TOKEN".'
_NOT_A_LEAD = "An agent's token is only for answering customers. Ask a lead."


class Visitor(NamedTuple):
    name: str | None
    role: Role

    @property
    def by(self) -> str:
        """The name that is recorded with a change."""
        return self.name or "console"

    def signed(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return a request with an agent's own name in it, whatever name it gave."""
        return request | ({"agent": self.name} if self.role == "agent" else {})


class Attempts:
    """Allows an address `MAX_ATTEMPTS` wrong tokens in any `WINDOW_SECONDS`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures: dict[str, dict[Hashable, float]] = {}  # when each stops counting

    def seconds_to_wait(self, address: str) -> int:
        """Return 0 if the address may make an attempt."""
        ends = self._recent(address).values()
        return math.ceil(min(ends) - self._clock()) if len(ends) >= MAX_ATTEMPTS else 0

    def fail(self, address: str, attempt: Hashable) -> None:
        """Count a failure. Equal attempts count once."""
        recent = {attempt: self._clock() + WINDOW_SECONDS} | self._recent(address)
        self._failures.pop(address, None)  # It moves to the end.
        self._failures[address] = recent
        if len(self._failures) > _MAX_ADDRESSES:
            del self._failures[next(iter(self._failures))]

    def _recent(self, address: str) -> dict[Hashable, float]:
        now = self._clock()
        return {key: end for key, end in self._failures.get(address, {}).items() if end > now}


class Access:
    """Checks tokens, cookies and roles. Only the event loop's thread may use it."""

    def __init__(self, tokens: Tokens, sessions: Sessions, first_token: str | None) -> None:
        self._tokens, self.sessions, self._attempts = tokens, sessions, Attempts()
        self._first_key = key_of(first_token) if first_token else None
        self.has_first_lead = bool(first_token)
        self.signed_path: str | None = None  # Its route checks a signature instead of a token.
        self._fixed_origins = _origins_in_environment()
        self._has_sign_in = self.has_first_lead or tokens.exist()

    @property
    def has_sign_in(self) -> bool:
        """Whether a token is needed. It stays true, so that revoking the last lets nobody in."""
        self._has_sign_in = self._has_sign_in or self._tokens.exist()
        return self._has_sign_in

    def check_token(self, request: HTTPConnection, token: str, *, typed: bool) -> Visitor | None:
        """Return the token's holder, or raise 429 if its address has sent too many wrong ones.

        Behind a proxy everyone has one address. So a token that is too long to guess always gets
        in, and a program that repeats one revoked token counts once.
        """
        address, key = request.client.host if request.client else "", key_of(token)
        visitor, wait = self._holder(key), self._attempts.seconds_to_wait(address)
        if wait and not (visitor and len(token) >= MIN_TOKEN_LENGTH):
            reason = f"Too many wrong tokens. Check yours, and try again in {wait} seconds."
            raise HTTPException(429, reason, {"Retry-After": str(wait)})
        if not visitor:
            self._attempts.fail(address, object() if typed else key)
        return visitor

    def sign_in(self, request: Request, response: Response, token: str) -> None:
        is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        cookie, path = self.sessions.begin(token), prefix_of(request) or "/"
        response.set_cookie(
            _COOKIE, cookie, SESSION_SECONDS, path=path, secure=is_secure, httponly=True
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self.sessions.end(request.cookies.get(_COOKIE, ""))
        response.delete_cookie(_COOKIE, prefix_of(request) or "/", httponly=True)

    async def frame_origins(self, rules: RuleBook) -> list[str]:
        """Return the other sites that may frame the panel."""
        named = (await to_thread.run_sync(rules.show)).frame_origins
        return sorted({*self._fixed_origins, *named})

    def admit(self, request: HTTPConnection, *, is_public: bool = False) -> Response | None:
        """Note in the scope who is asking, or return a redirect to sign in, or raise a refusal."""
        if (path := request.scope["path"]) in ("/healthz", "/readyz", self.signed_path):
            return None
        has_sign_in = self.has_sign_in
        if not has_sign_in and not _is_local(request):
            raise HTTPException(403, "Without a token this answers on localhost only. Set a token.")
        if is_public:
            return None
        # No other site can make a browser send a bearer token, as it can a cookie.
        bearer = _bearer(request) if has_sign_in else None
        if not bearer and _is_from_another_site(request):
            raise HTTPException(403, _OTHER_SITE)
        if path in _FOR_ANYONE:
            return None
        visitor: Visitor | None = Visitor(None, "lead")
        if bearer:
            visitor = self.check_token(request, bearer, typed=False)
        elif has_sign_in:
            session = self.sessions.find(request.cookies.get(_COOKIE, ""))
            visitor = self._holder(session.key) if session else None
        if not visitor and path in _PAGES and not bearer:
            return redirect(request, "/sign-in")
        if not visitor:
            raise HTTPException(401, _UNKNOWN)
        if visitor.role != "lead" and path not in FOR_AGENTS and not path.startswith("/console/"):
            raise HTTPException(403, _NOT_A_LEAD)
        request.scope["user"] = visitor
        return None

    def _holder(self, key: str) -> Visitor | None:
        if self._first_key and hmac.compare_digest(key.encode(), self._first_key.encode()):
            return Visitor("first lead", "lead")
        token = self._tokens.holder(key)
        return Visitor(token.name, token.role) if token else None


def redirect(request: HTTPConnection, path: str) -> Response:
    return RedirectResponse(prefix_of(request) + path, 303)


async def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.user
    return visitor


Asker = Annotated[Visitor, Depends(_visitor)]


def prefix_of(request: HTTPConnection) -> str:
    """Return the path under which a proxy shows this server, such as /rejoinder."""
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    return prefix if _PREFIX.fullmatch(prefix) else ""


def _bearer(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    as_sent = token.strip(" ").encode("latin-1").decode(errors="replace")
    return as_sent if scheme.lower() == "bearer" else None


def _is_local(request: HTTPConnection) -> bool:
    """Say whether a request names this machine as its Host, and came through no proxy."""
    # A site that points its own name at 127.0.0.1 still has that name sent as the Host.
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name) and not any(header in request.headers for header in _SET_BY_PROXIES)


def _is_from_another_site(request: HTTPConnection) -> bool:
    """Detect a cross-site request, by headers that no page can alter and programs omit."""
    headers = request.headers
    if request.scope["method"] == "GET" and request.scope["path"] in (*_PAGES, "/sign-in"):
        return False  # Any site may link to a page, which holds no data.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if (origin := headers.get("origin")) is None:
        return False
    return origin.partition("://")[2] not in (headers.get("host"), headers.get("x-forwarded-host"))


def is_for_frames(path: str) -> bool:
    """Say whether a frame loads this path. It holds no data, and a frame is sent no cookie."""
    return path in (CHATWOOT_PAGE, PANEL_PAGE) or path.startswith("/console/")


def _origins_in_environment() -> tuple[str, ...]:
    given = os.environ.get(_ORIGIN_VARIABLE, "").strip()
    try:
        return (origin_of(given),) if given else ()
    except InputError as error:
        raise InputError(f"{_ORIGIN_VARIABLE}: {error}") from None
