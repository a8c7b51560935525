"""Where a mailbox is, and signing in to it."""

import imaplib
import logging
import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from rejoinder.core.errors import InputError
from rejoinder.core.network import is_loopback

TIMEOUT_SECONDS = 120  # A server's first search of a large folder is slow.
_PORTS = {"imaps": 993, "imap": 143}
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

logging.getLogger("imapclient").setLevel(logging.WARNING)  # Below that, it logs the traffic.


@dataclass(frozen=True)
class Account:
    scheme: str
    host: str
    port: int
    user: str
    secret: str = field(repr=False)
    is_oauth: bool

    @classmethod
    def at(cls, url: str) -> "Account":
        """No error repeats the URL, which may hold a password."""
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
        token = os.environ.get("IMAP_OAUTH_TOKEN", "").strip()
        secret = token or os.environ.get("IMAP_PASSWORD", "").strip("\r\n")
        if not user:
            raise InputError("Name the mailbox's user in IMAP_USER, or as in imaps://USER@HOST.")
        if not secret:
            raise InputError("Set IMAP_PASSWORD, or IMAP_OAUTH_TOKEN to sign in with OAuth.")
        if _CONTROL.search(user + secret):
            raise InputError("The IMAP user or secret holds a control character. Copy it again.")
        return cls(parts.scheme, host, port, user, secret, bool(token))

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{quote(self.user, safe='@+')}@{host}:{self.port}"

    def connect(self) -> IMAPClient:
        """Raise InputError for what trying again would not mend."""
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
            self._sign_in(client)
        except BaseException as error:
            drop(client)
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
        """A server chooses these words, and may repeat what it was sent."""
        words = (str(error) or type(error).__name__).replace(self.secret, "...")
        return _CONTROL.sub(" ", words)[:200].rstrip(". ")

    def _start_tls(self, client: IMAPClient, context: ssl.SSLContext) -> None:
        if is_loopback(self.host) and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise InputError(
                f"{self.host} does not offer STARTTLS, so nothing was sent to it. Use imaps://."
            )
        client.starttls(context)

    def _sign_in(self, client: IMAPClient) -> None:
        try:
            if self.is_oauth:
                client.oauth2_login(self.user, self.secret)
            elif client.has_capability("AUTH=PLAIN") or not (self.user + self.secret).isascii():
                client.plain_login(self.user, self.secret)
            else:
                client.login(quoted(self.user), self.secret)  # It quotes only the password.
        except LoginError as error:
            # The server's own words are left out: they may hold the secret in any encoding.
            if isinstance(error.__context__, imaplib.IMAP4.abort) or re.search(
                r"\[(UNAVAILABLE|INUSE|LIMIT)\]|Too many simultaneous", str(error)
            ):
                raise ConnectionError("it cannot sign anyone in at present") from None
            raise InputError(self._refusal()) from None

    def _refusal(self) -> str:
        if self.is_oauth:
            return (
                f"{self.host} refused IMAP_OAUTH_TOKEN for {self.user}. The token may have "
                "expired or lack the scope for IMAP, or the server may not offer XOAUTH2."
            )
        return (
            f"{self.host} refused IMAP_PASSWORD for {self.user}. Check both, and that IMAP is "
            "switched on. Gmail and accounts with two-step sign-in need an app password; "
            "Microsoft 365 needs OAuth, with a token in IMAP_OAUTH_TOKEN."
        )


def quoted(text: str) -> str:
    """Write printable ASCII as a string in an IMAP command."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def drop(client: IMAPClient | None) -> None:
    if client:
        with suppress(OSError):
            client.shutdown()
