"""Signing in to a mailbox, and the IMAP commands that we use, with reconnection.

Folders are only ever examined, which is read-only, so reading cannot mark mail as seen.
"""

import imaplib
import logging
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlsplit

from imapclient import DRAFT, SEEN, IMAPClient
from imapclient.exceptions import LoginError

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.network import is_loopback
from rejoinder.helpdesks.contract import UnavailableError
from rejoinder.helpdesks.imap.credential import Credential

TIMEOUT_SECONDS = 120  # A server's first search of a large folder is slow.
_PORTS = {"imaps": 993, "imap": 143}
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
PAUSES = (0, 1, 4, 15)  # seconds before each retry; an idle connection is often merely closed
UIDS_PER_FETCH = 500
UIDS_PER_SEARCH = 50_000  # They come in one line, and imaplib refuses one of over a megabyte.
_FAULTS = (OSError, imaplib.IMAP4.error)
Fetched = dict[bytes, Any]
T = TypeVar("T")

logging.getLogger("imapclient").setLevel(logging.WARNING)  # Below that, it logs the traffic.


class SearchRefusedError(Exception):
    """The server does not search by header."""


@dataclass(frozen=True)
class Account:
    scheme: str
    host: str
    port: int
    user: str
    credential: Credential

    @classmethod
    def at(cls, url: str) -> "Account":
        """Read a URL and the environment. No error repeats the URL, which may hold a password."""
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            is_valid = host.encode("idna") and parts.scheme in _PORTS
        except (ValueError, KeyError):
            is_valid = False
        if not is_valid:
            raise InputError("The mailbox's URL must look like imaps://USER@mail.example.com.")
        if parts.password is not None:
            raise InputError("The URL holds a password. Leave it out, and set IMAP_PASSWORD.")
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise InputError("The mailbox's URL must end at the host. Name folders with --folder.")
        user = unquote(parts.username or "") or os.environ.get("IMAP_USER", "").strip()
        if not user:
            raise InputError("Name the mailbox's user in IMAP_USER, or as in imaps://USER@HOST.")
        credential = Credential.from_environment()
        if _CONTROL.search(user + credential.setting):
            raise InputError("The IMAP user or secret holds a control character. Copy it again.")
        return cls(parts.scheme, host, port, user, credential)

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{quote(self.user, safe='@+')}@{host}:{self.port}"

    def connect(self) -> IMAPClient:
        """Connect and sign in. Raise InputError for a fault that a retry would not mend."""
        secret = self.credential.read()
        context, client = ssl.create_default_context(), None
        try:
            client = IMAPClient(
                self.host,
                self.port,
                ssl=self.scheme == "imaps",
                ssl_context=context,
                timeout=TIMEOUT_SECONDS,
            )
            client.normalise_times = False
            if self.scheme == "imap":
                self._start_tls(client, context)
            self._sign_in(client, secret)
        except BaseException as error:
            _shut_down(client)
            if isinstance(error, ssl.SSLCertVerificationError):
                raise InputError(
                    f"The certificate of {self.host} is not trusted: {error.verify_message}. "
                    "Check the host's name, or name your own authority's file in SSL_CERT_FILE."
                ) from None
            if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
                raise InputError(
                    f"Port {self.port} does not begin with TLS. Use port 993, or imap://."
                ) from None
            raise
        return client

    def describe(self, error: Exception) -> str:
        """Return an error's text without the secret, which a server may echo."""
        words = (str(error) or type(error).__name__).replace(self.credential.secret, "...")
        return _CONTROL.sub(" ", words)[:200].rstrip(". ")

    def _start_tls(self, client: IMAPClient, context: ssl.SSLContext) -> None:
        if is_loopback(self.host) and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise InputError(
                f"{self.host} does not offer STARTTLS, so nothing was sent to it. Use imaps://."
            )
        client.starttls(context)

    def _sign_in(self, client: IMAPClient, secret: str) -> None:
        try:
            if self.credential.is_oauth:
                client.oauth2_login(self.user, secret)
            elif client.has_capability("AUTH=PLAIN") or not (self.user + secret).isascii():
                client.plain_login(self.user, secret)
            else:
                client.login(quoted(self.user), secret)  # It quotes only the password.
        except LoginError as error:
            # The server's own words are left out: they may hold the secret in any encoding.
            if isinstance(error.__context__, imaplib.IMAP4.abort) or re.search(
                r"\[(UNAVAILABLE|INUSE|LIMIT)\]|Too many simultaneous", str(error)
            ):
                raise ConnectionError("it cannot sign anyone in at present") from None
            raise self.credential.error(self._refusal()) from None
        self.credential.has_worked = True

    def _refusal(self) -> str:
        if self.credential.is_oauth:
            return (
                f"{self.host} refused {self.credential.variable} for {self.user}. The token may "
                "have expired or lack the scope for IMAP, or the server may not offer XOAUTH2."
            )
        return (
            f"{self.host} refused IMAP_PASSWORD for {self.user}. Check both, and that IMAP is "
            "switched on. Gmail and accounts with two-step sign-in need an app password; "
            "Microsoft 365 needs OAuth, with a token in IMAP_OAUTH_TOKEN."
        )


def quoted(text: str) -> str:
    """Write printable ASCII as a string in an IMAP command."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _shut_down(client: IMAPClient | None) -> None:
    if client:
        with suppress(OSError):
            client.shutdown()


class Mailbox:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._client: IMAPClient | None = None
        self._examined: str | None = None
        self.retries = True  # If not, a broken connection is not retried.
        self.validities: dict[str, int] = {}  # as of each folder's last `open`
        self.sizes: dict[str, int] = {}

    def listing(self) -> list[tuple[tuple[bytes, ...], bytes | None, str]]:
        """Return each folder's attributes, separator and name."""
        return self._run(lambda client: list(client.list_folders()))

    def is_gmail(self) -> bool:
        return self._run(lambda client: bool(client.has_capability("X-GM-EXT-1")))

    def open(self, folder: str) -> None:
        """Read a folder's size and UIDVALIDITY. Later commands fail if it is renumbered."""
        state = self._run(lambda client: self._examine(client, folder))
        self.validities[folder], self.sizes[folder] = state[b"UIDVALIDITY"], state[b"EXISTS"]

    def search(self, folder: str, criteria: str = "ALL", after: int = 0) -> list[int]:
        """Return, in order, the UIDs above `after` that match."""
        numbers = range(UIDS_PER_SEARCH, self.sizes[folder], UIDS_PER_SEARCH)
        ends = self._search(folder, ",".join(map(str, numbers))) if numbers else []
        found: list[int] = []
        for end in (end for end in ends if end > after):
            found += self._search(folder, f"UID {after + 1}:{end} {criteria}")
            after = end
        # A range that ends in * takes in the last mail, however high it starts.
        rest = self._search(folder, f"UID {after + 1}:* {criteria}")
        return found + [uid for uid in rest if uid > after]

    def last(self, folder: str, count: int) -> list[int]:
        """Return the UIDs of a folder's latest mails."""
        return self._search(folder, f"{max(1, self.sizes[folder] - count + 1)}:*")

    def fetch(
        self, folder: str, uids: Sequence[int], items: Sequence[str], batch: int = UIDS_PER_FETCH
    ) -> Iterator[tuple[int, Fetched]]:
        """Yield each UID with its items. Mail that has gone meanwhile is left out."""
        for start in range(0, len(uids), batch):
            fetch = methodcaller("fetch", uids[start : start + batch], items)
            yield from self._run(fetch, folder).items()

    def create(self, name: str) -> str:
        """Make a folder at the top of the user's own, and return its whole name."""

        def create(client: IMAPClient) -> str:
            spaces = client.namespace().personal if client.has_capability("NAMESPACE") else None
            folder = f"{spaces[0][0] if spaces else ''}{name}"
            if not client.folder_exists(folder):
                client.create_folder(folder)
                client.subscribe_folder(folder)
            return folder

        return self._run(create)

    def append_draft(self, folder: str, draft: bytes) -> None:
        """Store a draft. This is never retried, since the server may have kept the first."""
        self._run(lambda client: client.noop())
        assert self._client
        try:
            self._client.append(folder, draft, [DRAFT, SEEN])  # Seen, it alerts nobody.
        except (OSError, imaplib.IMAP4.abort) as error:
            self._drop()
            raise self._unavailable(error) from None
        except imaplib.IMAP4.error as error:
            raise RejoinderError(
                f"{self._account.host} refused a draft: {self._account.describe(error)}. "
                f"Check the mailbox's quota, and that this user may write to {folder!r}."
            ) from None

    def close(self) -> None:
        if self._client:
            with suppress(*_FAULTS):
                self._client.logout()
        self._drop()

    def _search(self, folder: str, criteria: str) -> list[int]:
        if not self.sizes[folder]:
            return []

        def search(client: IMAPClient) -> list[int] | None:
            try:
                return sorted(client.search(criteria))
            except imaplib.IMAP4.error as error:
                if isinstance(error, imaplib.IMAP4.abort) or "HEADER " not in criteria:
                    raise
                return None

        if (found := self._run(search, folder)) is None:
            raise SearchRefusedError
        return found

    def _run(self, command: Callable[[IMAPClient], T], folder: str | None = None) -> T:
        pauses = iter(PAUSES if self.retries else ())
        while True:
            try:
                client = self._client = self._client or self._account.connect()
                if folder is not None and folder != self._examined:
                    self._return_to(client, folder)
                return command(client)
            except _FAULTS as error:
                self._drop()
                if (pause := next(pauses, None)) is None:
                    raise self._unavailable(error) from None
                time.sleep(pause)
            except BaseException:  # Half an answer may be left unread.
                self._drop()
                raise

    def _return_to(self, client: IMAPClient, folder: str) -> None:
        if self._examine(client, folder)[b"UIDVALIDITY"] != self.validities[folder]:
            raise UnavailableError(f"The folder {folder!r} was renumbered as we read. Try again.")

    def _examine(self, client: IMAPClient, folder: str) -> dict[bytes, int]:
        state = dict(client.select_folder(folder, readonly=True))
        self._examined = folder
        return state

    def _unavailable(self, error: Exception) -> UnavailableError:
        return UnavailableError(
            f"{self._account.host}, port {self._account.port}, is not answering as it should: "
            f"{self._account.describe(error)}. Check the URL, or try again later."
        )

    def _drop(self) -> None:
        _shut_down(self._client)
        self._client = self._examined = None


def section(fetched: Fetched, name: str = "") -> bytes:
    """Return the BODY[...] that starts with a name. Servers spell the rest in their own ways."""
    start = f"BODY[{name}".encode()
    value = next((value for key, value in fetched.items() if key.startswith(start)), None)
    return value if isinstance(value, bytes) else b""
