"""JSON over HTTP to one origin, with retries. Credentials go nowhere else, not even into errors."""

import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from time import sleep, time

import httpx

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.network import PLAIN_HTTP, is_exposed
from rejoinder.helpdesks.contract import UnavailableError

ATTEMPTS = 6
_MAX_WAIT_SECONDS = 300  # A longer Retry-After is an error.
_MAX_PAUSE_SECONDS = 24 * 3600  # For this long at most, nothing is then sent.
_MAX_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(60, connect=10)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_log = logging.getLogger("rejoinder")

Query = Mapping[str, str | int | Sequence[str]]


class RefusedError(InputError):
    """An answer of 4xx, which asking again would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(eq=False)
class _TransientError(Exception):
    """A fault that a retry may get past."""

    cause: str
    had_no_effect: bool = False  # The desk has certainly not acted on the request.
    wait: float | None = None  # as the desk asked
    pause: float = 0.5  # otherwise, before the first retry


def unless_missing(request: Callable[[], object]) -> object:
    """Return a request's answer, or None if the desk has no such endpoint or record."""
    try:
        return request()
    except RefusedError as error:
        if error.status not in (404, 405, 410, 501):
            raise
        return None


class Api:
    """A desk's address and credentials."""

    def __init__(self, name: str, url: str, remedies: Mapping[int, str]) -> None:
        """`remedies` says what to do about a refusal, by its status."""
        self.name = name
        self.base = _base_url(url)
        self.headers: dict[str, str] = {}  # that carry the credentials
        self.attempts = ATTEMPTS
        self._remedies = remedies
        self._secrets: list[str] = []
        self._client: httpx.Client | None = None
        self._not_before = 0.0  # the end of a wait that was too long to sit out
        if is_exposed(self.base.scheme, self.base.host):
            raise InputError(f"{_origin(self.base)} {PLAIN_HTTP}")

    def credential(self, variable: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not value:
            raise InputError(f"${variable} is not set. Put {self.name}'s credential in it.")
        return self.secret(value, f"${variable}")

    def secret(self, value: str, source: str) -> str:
        """Hide a secret in all errors. Refuse one unfit for a header, which httpx would quote."""
        if not re.fullmatch(r"[!-~]+", value):
            raise InputError(f"{source} holds a space or a character outside ASCII. Copy it again.")
        self._secrets.append(value)
        return value

    def authorization(self) -> dict[str, str]:
        return self.headers

    def renew(self) -> bool:
        """After a 401, say whether `authorization` now has something else to offer."""
        return False

    def is_forbidden(self, reason: str) -> bool:
        """Say whether a 401 with this reason means a missing permission, as a 403 does."""
        return False

    def get(self, path: str, query: Query | None = None) -> object:
        return self.request("GET", self.url(path).copy_merge_params(query or {}))

    def get_optional(self, path: str, query: Query | None = None) -> object:
        return unless_missing(lambda: self.get(path, query))

    def get_if_allowed(self, path: str, query: Query | None = None) -> object:
        """Fetch something that a ticket can do without, or None if it is missing or forbidden."""
        try:
            return self.get_optional(path, query)
        except RefusedError as error:
            if error.status != 403:
                raise
            return None

    def query(self, path: str, body: object) -> object:
        """Send a POST that changes nothing, and so may be repeated."""
        return self.request("POST", self.url(path), body, only_reads=True)

    def url(self, path: str) -> httpx.URL:
        return self.base.copy_with(path=self.base.path.rstrip("/") + path)

    def link(self, link: str) -> httpx.URL:
        """Resolve a link that the desk gave, and refuse one to another origin."""
        try:
            url = self.base.join(link)
        except (httpx.InvalidURL, ValueError):
            raise RejoinderError(f"{self.name} gave a link that is no URL. Check --url.") from None
        if _origin(url) != _origin(self.base):
            raise InputError(
                f"{self.name} points to {self._sanitized(_origin(url))}, but credentials go only "
                f"to {_origin(self.base)}. If that is the help desk's address, give it as --url."
            )
        return url.copy_with(userinfo=b"")

    def request(
        self,
        method: str,
        url: httpx.URL,
        body: object = None,
        *,
        signs_in: bool = False,
        only_reads: bool = False,
    ) -> object:
        """Return the JSON answer, with retries. A write is repeated only if it had no effect."""
        if (left := self._not_before - time()) > 0:
            raise UnavailableError(f"{self.name} has asked to be left for {left:,.0f} s more.")
        for attempt in range(self.attempts):
            try:
                return self._json(self._answer(method, url, body, signs_in))
            except _TransientError as fault:
                cause = f"{self.name} at {_origin(self.base)} {fault.cause}"
                if not (method == "GET" or only_reads or signs_in or fault.had_no_effect):
                    raise UnavailableError(
                        f"{cause}. The note may have been saved, so it was not sent again."
                    ) from None
                wait = fault.pause * 2**attempt if fault.wait is None else fault.wait
            if wait > _MAX_WAIT_SECONDS:
                self._not_before = time() + min(wait, _MAX_PAUSE_SECONDS)
                raise UnavailableError(f"{cause}, and asks to wait {wait:,.0f} s. Try again then.")
            if attempt + 1 < self.attempts:
                _log.info("%s. Trying again in %.1f s.", cause, wait)
                sleep(wait)
        tried = f", in {self.attempts} attempts" if self.attempts > 1 else ""
        raise UnavailableError(f"{cause}{tried}. Check --url, or try again later.")

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def _answer(self, method: str, url: httpx.URL, body: object, signs_in: bool) -> httpx.Response:
        may_renew = not signs_in
        for _ in range(_MAX_REDIRECTS):
            answer = self._send(method, url, body, {} if signs_in else self.authorization())
            if answer.status_code == 401 and may_renew and self.renew():
                may_renew = False
            elif answer.next_request:
                url = self.link(str(answer.next_request.url))
                if method != "GET":
                    break
            else:
                return answer
        raise InputError(f"{self.name} redirects {method} requests. Give its own address as --url.")

    def _send(
        self, method: str, url: httpx.URL, body: object, headers: Mapping[str, str]
    ) -> httpx.Response:
        if not self._client:
            # Plain http has no certificate to check, and would show the credentials to a proxy.
            is_https = self.base.scheme == "https"
            ours = {"Accept": "application/json", "User-Agent": "rejoinder"}
            self._client = httpx.Client(
                headers=ours, timeout=_TIMEOUT, verify=is_https, trust_env=is_https
            )
        try:
            return self._client.request(method, url, json=body, headers=headers)
        except (httpx.RequestError, httpx.InvalidURL) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise InputError(
                    f"The certificate of {_origin(url)} is not trusted. Check --url, or name your "
                    "own authority's certificate in $SSL_CERT_FILE."
                ) from None
            cause = f"gave no answer ({self._sanitized(str(error)) or type(error).__name__})"
            raise _TransientError(cause, had_no_effect=isinstance(error, _NEVER_SENT)) from None

    def _json(self, answer: httpx.Response) -> object:
        status = answer.status_code
        if status == 429:  # Without Retry-After, the pauses add up to a minute, the common window.
            wait = _retry_after(answer)
            raise _TransientError("limits requests (429)", had_no_effect=True, wait=wait, pause=2)
        if status == 408 or (status >= 500 and status != 501):
            raise _TransientError(f"failed ({status})", wait=_retry_after(answer))
        if not answer.is_success:
            raise self._refusal(answer)
        if answer.content.lstrip().startswith(b"<"):
            raise InputError(
                f"{_origin(self.base)} answered with a web page instead of JSON. Check that --url "
                f"is {self.name}'s address, and that no sign-in page stands before it."
            )
        try:
            return answer.json() if answer.content or answer.request.method == "GET" else None
        except (ValueError, RecursionError):
            raise _TransientError("answered with malformed JSON") from None

    def _refusal(self, answer: httpx.Response) -> RefusedError:
        status, request, reason = answer.status_code, answer.request, ""
        with suppress(ValueError, RecursionError, AttributeError):
            body = answer.json()
            keys = "error", "errors", "description", "error_description", "message"
            reason = ": ".join(str(body[key]) for key in keys if body.get(key))
        if status == 401 and self.is_forbidden(reason):
            status = 403
        what = "the sign-in" if status == 401 else f"{request.method} {request.url.path}"
        message = f"{self.name} refused {self._sanitized(what)} ({answer.status_code}"
        message += f", {self._sanitized(reason)})." if reason else ")."
        return RefusedError(f"{message} {self._remedies.get(status, 'Check --url.')}", status)

    def _sanitized(self, reason: str) -> str:
        """Make the desk's words fit for a log: short, printable and without secrets."""
        for secret in self._secrets:
            reason = re.sub(re.escape(secret), "***", reason, flags=re.IGNORECASE)
        return "".join(each if each.isprintable() else " " for each in reason[:200])


def _base_url(given: str) -> httpx.URL:
    """Parse --url. No error repeats it, since it may hold a password."""
    if "@" in given or "?" in given:
        raise InputError(
            "--url must hold no user name, password or query. "
            "Credentials come from the environment."
        )
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(given.strip())
        url.host.encode("idna")
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            # What a browser's address bar or an API's manual adds is not part of the address.
            root = re.sub(r"/(api/v\d|app/accounts|agent)(/.*)?$", "", url.path)
            return url.copy_with(path=root.rstrip("/"), fragment=None)
    raise InputError("--url must be the help desk's address, such as https://help.example.com.")


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _retry_after(answer: httpx.Response) -> float | None:
    """Read Retry-After. A date is set against the desk's own clock."""
    asked = answer.headers.get("retry-after", "")
    with suppress(ValueError):
        return None if math.isnan(seconds := float(asked)) else max(seconds, 0)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(asked):
            now = parsedate_tz(answer.headers.get("date", ""))
            return max(mktime_tz(then) - (mktime_tz(now) if now else time()), 0)
    return None
