"""Who is asking, and whether they may."""

import hmac
import re
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import HTTPConnection

from rejoinder.core.network import is_loopback
from rejoinder.server import chatwoot_frame
from rejoinder.server.attempts import Attempts
from rejoinder.server.refusals import refusal
from rejoinder.workspace.sessions import SESSION_SECONDS, Sessions
from rejoinder.workspace.tokens import Role, Tokens, key_of

MIN_TOKEN_LENGTH = 16
_COOKIE = "rejoinder"
_PREFIX = re.compile(r"(/[A-Za-z0-9._~-]+)*")
_FOR_ANYONE = {"/sign-in", "/sign-out"}
_FOR_AGENTS = {
    *("/", "/v1/me", "/v1/suggest", "/v1/answers", "/v1/search"),
    *("/v1/draft", "/v1/summarize", "/v1/feedback"),
}
_PAGES = {"/", "/docs"}
_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Visitor(NamedTuple):
    name: str | None
    role: Role

    @property
    def by(self) -> str:
        """What the record of a change calls them."""
        return self.name or "console"

    def signed(self, request: dict[str, Any]) -> dict[str, Any]:
        """An agent answers under their own name, whatever the request says."""
        return request | ({"agent": self.name} if self.role == "agent" else {})


class Access:
    """For the event loop's thread only."""

    def __init__(self, tokens: Tokens, sessions: Sessions, first_token: str | None) -> None:
        self._tokens, self.sessions, self._attempts = tokens, sessions, Attempts()
        self._first_key = key_of(first_token) if first_token else None
        self.has_first_lead = bool(first_token)
        self.signed_path: str | None = None  # Its route checks a signature instead of a token.
        self.chatwoot_origin = chatwoot_frame.chatwoot_origin()
        self._has_sign_in = self.has_first_lead or tokens.exist()

    @property
    def has_sign_in(self) -> bool:
        """It stays true while the server runs: revoking the last token must not let everyone in."""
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
        cookie, path = self.sessions.begin(token), _prefix(request) or "/"
        response.set_cookie(
            _COOKIE, cookie, SESSION_SECONDS, path=path, secure=is_secure, httponly=True
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self.sessions.end(request.cookies.get(_COOKIE, ""))
        response.delete_cookie(_COOKIE, _prefix(request) or "/", httponly=True)

    def admit(self, request: HTTPConnection) -> Response | None:
        """Return the refusal, if there is one. Otherwise note in the scope who is asking."""
        if (path := request.scope["path"]) in ("/healthz", "/readyz", self.signed_path):
            return None
        has_sign_in = self.has_sign_in
        if not has_sign_in and not _is_local(request):
            return refusal(403, "Without a token this answers on localhost only. Set a token.")
        if self.chatwoot_origin and chatwoot_frame.is_part_of_app(path):
            return None
        # No other site can make a browser send a bearer token, as it can a cookie.
        bearer = _bearer(request) if has_sign_in else None
        if not bearer and _is_from_another_site(request):
            return refusal(403, "Another web site may not use this server. Send a bearer token.")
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
            return refusal(401, 'Sign in, or send a valid token as "Authorization: Bearer TOKEN".')
        if visitor.role != "lead" and path not in _FOR_AGENTS and not path.startswith("/console/"):
            return refusal(403, "An agent's token is only for answering customers. Ask a lead.")
        request.scope["user"] = visitor
        return None

    def _holder(self, key: str) -> Visitor | None:
        if self._first_key and hmac.compare_digest(key.encode(), self._first_key.encode()):
            return Visitor("first lead", "lead")
        token = self._tokens.holder(key)
        return Visitor(token.name, token.role) if token else None


def redirect(request: HTTPConnection, path: str) -> Response:
    return RedirectResponse(_prefix(request) + path, 303)


async def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.user
    return visitor


Asker = Annotated[Visitor, Depends(_visitor)]


def _prefix(request: HTTPConnection) -> str:
    """Return the path under which a proxy shows this server, such as /rejoinder."""
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    return prefix if _PREFIX.fullmatch(prefix) else ""


def _bearer(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    as_sent = token.strip(" ").encode("latin-1").decode(errors="replace")
    return as_sent if scheme.lower() == "bearer" else None


def _is_local(request: HTTPConnection) -> bool:
    """A site that points its own name at 127.0.0.1 still has that name sent as the Host."""
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name) and not any(header in request.headers for header in _SET_BY_PROXIES)


def _is_from_another_site(request: HTTPConnection) -> bool:
    """Browsers send these headers, and no page can alter them. Other clients send neither."""
    headers = request.headers
    if request.scope["method"] == "GET" and request.scope["path"] in (*_PAGES, "/sign-in"):
        return False  # Any site may link to a page, which holds no data.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if (origin := headers.get("origin")) is None:
        return False
    return origin.partition("://")[2] not in (headers.get("host"), headers.get("x-forwarded-host"))
