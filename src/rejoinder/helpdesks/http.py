"""JSON over HTTP to one origin, with retries. Credentials go nowhere else, not even into errors."""

import logging
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import sleep, time

import httpx

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.network import is_loopback
from rejoinder.helpdesks.contract import UnavailableError

ALLOW_HTTP = "REJOINDER_ALLOW_HTTP"
ATTEMPTS = 6
MAX_WAIT = 300  # seconds, for one Retry-After
_MAX_ABSENCE = 24 * 3600  # seconds
_MAX_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(60, connect=10)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_log = logging.getLogger("rejoinder")

Query = Mapping[str, str | int]


class RefusedError(InputError):
    """An answer of 4xx, which asking again would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _PassingError(Exception):
    def __init__(self, cause: str, *, undone: bool, wait: float | None = None, pause: float = 0.5):
        super().__init__(cause)
        self.undone = undone  # The desk has certainly not acted on the request.
        self.wait = wait  # as the desk asked
        self.pause = pause  # otherwise, before the first retry


class Api:
    """A desk's address and credentials. Subclasses say how to sign in."""

    def __init__(self, name: str, url: str, advice: Mapping[int, str]) -> None:
        """`advice` says what to do about a refusal, by its status."""
        self.name = name
        self.base = _checked(url)
        self._advice = advice
        self._secrets: list[str] = []
        self._client: httpx.Client | None = None
        self._not_before = 0.0  # the end of a wait that was too long to sit out
        is_exposed = self.base.scheme == "http" and not is_loopback(self.base.host)
        if is_exposed and os.environ.get(ALLOW_HTTP, "").strip().lower() not in ("1", "true"):
            raise InputError(
                f"{_origin(self.base)} is plain http, so credentials and conversations would "
                f"travel unencrypted. Use https, or on a private network set {ALLOW_HTTP}=1."
            )

    def credential(self, variable: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not value:
            raise InputError(f"${variable} is not set. Put {self.name}'s credential in it.")
        return self.secret(value, f"${variable}")

    def secret(self, value: str, source: str) -> str:
        """Keep it out of errors. The HTTP library would quote one that no header can hold."""
        if not re.fullmatch(r"[!-~]+", value):
            raise InputError(f"{source} holds a space or a character outside ASCII. Copy it again.")
        self._secrets.append(value)
        return value

    def authorization(self) -> dict[str, str]:
        raise NotImplementedError

    def renew(self) -> bool:
        """After a 401, say whether `authorization` now has something else to offer."""
        return False

    def get(self, path: str, query: Query | None = None) -> object:
        return self.request("GET", self.url(path).copy_merge_params(query or {}))

    def query(self, path: str, body: object) -> object:
        """Send a POST that changes nothing, and so may be repeated."""
        return self.request("POST", self.url(path), body, only_reads=True)

    def url(self, path: str) -> httpx.URL:
        return self.base.copy_with(path=self.base.path.rstrip("/") + path)

    def link(self, link: str) -> httpx.URL:
        """Check an address that the desk gave."""
        try:
            url = self.base.join(link)
        except (httpx.InvalidURL, ValueError):
            raise RejoinderError(f"{self.name} gave a link that is no URL. Check --url.") from None
        if _origin(url) != _origin(self.base):
            raise InputError(
                f"{self.name} points to {self._quoted(_origin(url))}, but credentials go only to "
                f"{_origin(self.base)}. If that is the help desk's address, give it as --url."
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
        """A write is repeated only when it certainly had no effect."""
        if (left := self._not_before - time()) > 0:
            raise UnavailableError(f"{self.name} has asked to be left for {left:,.0f} s more.")
        for attempt in range(ATTEMPTS):
            try:
                return self._json(self._answer(method, url, body, signs_in))
            except _PassingError as fault:
                cause = f"{self.name} at {_origin(self.base)} {fault}"
                if not (method == "GET" or only_reads or signs_in or fault.undone):
                    raise UnavailableError(
                        f"{cause}. The note may have been saved, so it was not sent again."
                    ) from None
                wait = fault.pause * 2**attempt if fault.wait is None else fault.wait
            if wait > MAX_WAIT:
                self._not_before = time() + min(wait, _MAX_ABSENCE)
                raise UnavailableError(f"{cause}, and asks to wait {wait:,.0f} s. Try again then.")
            if attempt + 1 < ATTEMPTS:
                _log.info("%s. Trying again in %.1f s.", cause, wait)
                sleep(wait)
        raise UnavailableError(f"{cause}, in {ATTEMPTS} attempts. Check --url, or try again later.")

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
            cause = f"gave no answer ({self._quoted(str(error)) or type(error).__name__})"
            raise _PassingError(cause, undone=isinstance(error, _NEVER_SENT)) from None

    def _json(self, answer: httpx.Response) -> object:
        status = answer.status_code
        if status == 429:  # Without Retry-After, the pauses add up to a limit's usual minute.
            raise _PassingError("limits requests (429)", undone=True, wait=_wait(answer), pause=2)
        if status == 408 or (status >= 500 and status != 501):
            raise _PassingError(f"failed ({status})", undone=False, wait=_wait(answer))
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
            raise _PassingError("answered with malformed JSON", undone=False) from None

    def _refusal(self, answer: httpx.Response) -> RefusedError:
        status, request, said = answer.status_code, answer.request, ""
        with suppress(ValueError, RecursionError, AttributeError):
            body = answer.json()
            keys = "error", "errors", "description", "error_description", "message"
            said = ": ".join(str(body[key]) for key in keys if body.get(key))
        what = "the sign-in" if status == 401 else f"{request.method} {request.url.path}"
        message = f"{self.name} refused {self._quoted(what)} ({status}"
        message += f", {self._quoted(said)})." if said else ")."
        return RefusedError(f"{message} {self._advice.get(status, 'Check --url.')}", status)

    def _quoted(self, said: str) -> str:
        """Make the other side's words fit for a terminal and a log."""
        for secret in self._secrets:
            said = re.sub(re.escape(secret), "***", said, flags=re.IGNORECASE)
        return "".join(each if each.isprintable() else " " for each in said[:200])


def _checked(given: str) -> httpx.URL:
    """The errors don't repeat the URL, since it may hold a password."""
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


def _wait(answer: httpx.Response) -> float | None:
    """Read Retry-After. A date is set against the desk's own clock."""
    asked = answer.headers.get("retry-after", "")
    with suppress(ValueError):
        return None if math.isnan(seconds := float(asked)) else max(seconds, 0)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(asked):
            now = parsedate_tz(answer.headers.get("date", ""))
            return max(mktime_tz(then) - (mktime_tz(now) if now else time()), 0)
    return None
