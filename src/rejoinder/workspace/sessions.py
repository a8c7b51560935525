"""Browsers' sessions, each held in a signed cookie.

A cookie holds a token's key, an expiry and a random number, under a signature. Only sessions that
were ended are stored. So signing in needs no write, and works while the database is busy or away.
"""

import hmac
import secrets
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from filelock import FileLock

from rejoinder.core.conversation import format_time, now
from rejoinder.store import tokens as stored
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.tokens import key_of

SESSION_SECONDS = 30 * 24 * 3600
_SECRET_FILE, _SECRET_BYTES = "cookie.secret", 32


class Session(NamedTuple):
    key: str  # of the token that signed in
    expires: str
    digest: str  # of the cookie


class Sessions:
    """For one thread, except for `store_ended`."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._watcher = folder, folder.watcher()
        self.unstored: set[Session] = set()  # ended here, while the database does not know yet

    def begin(self, token: str, seconds: float = SESSION_SECONDS) -> str:
        """Return the cookie of a new session."""
        expires = format_time(datetime.now(UTC) + timedelta(seconds=seconds))
        return self._signed(f"{key_of(token)}|{expires}|{secrets.token_hex(16)}")

    def find(self, cookie: str) -> Session | None:
        """Return a cookie's session, unless it is forged, expired or ended."""
        session = self._read(cookie)
        if not session or session in self.unstored:
            return None
        return None if session.digest in self._watcher.ended_sessions() else session

    def end(self, cookie: str) -> None:
        """End a session in this process. `store_ended` tells the others."""
        if session := self._read(cookie):
            self.unstored.add(session)

    def store_ended(self) -> None:
        ended = self.unstored.copy()
        with self._folder.database().writing() as connection:
            stored.delete_expired_sessions(connection, now())
            for key, expires, digest in ended:
                stored.end_session(connection, digest, key_of(key), expires)
        self.unstored.difference_update(ended)

    def _read(self, cookie: str) -> Session | None:
        content = cookie.rpartition("|")[0]
        if not (content and cookie.isascii()):
            return None
        if not hmac.compare_digest(cookie, self._signed(content)):
            return None
        key, expires, _ = content.split("|")
        return Session(key, expires, key_of(cookie)) if expires > now() else None

    def _signed(self, content: str) -> str:
        return f"{content}|{hmac.digest(self._secret, content.encode(), 'sha256').hex()}"

    @cached_property
    def _secret(self) -> bytes:
        """Read the signing secret, or make it. Replicas share it through the folder."""
        path = self._folder.path / _SECRET_FILE
        with FileLock(path.with_suffix(".lock")):
            path.touch(0o600)
            if len(secret := path.read_bytes()) < _SECRET_BYTES:
                path.write_bytes(secret := secrets.token_hex(_SECRET_BYTES).encode())
        return secret
