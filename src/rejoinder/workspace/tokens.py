"""Named tokens, which say who is asking and what they may do, and the sessions that they begin.

A token is hashed twice. The first hash is its *key*, which a browser's cookie holds; the second
is stored. So a cookie does not give the token away, and the database gives away neither.

A session is a signed cookie with a token's key, an expiry and a random number. Only the sessions
that were ended are stored. So signing in needs no write, and works while the database is busy.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple, cast, get_args

from rejoinder.core.conversation import format_time, now
from rejoinder.core.errors import ConflictError, InputError
from rejoinder.store import curation as stored
from rejoinder.store.revisions import StoredToken
from rejoinder.workspace.folder import Folder

Role = Literal["agent", "lead"]
ROLES: tuple[Role, ...] = get_args(Role)
SESSION_SECONDS = 30 * 24 * 3600
_MAX_TOKENS, _MAX_NAME_LENGTH = 1000, 100
_SECRET_FILE = "cookie.secret"
_SECRET_BYTES = 32


class LastLeadError(ConflictError):
    """Revoking the token would leave no lead who can sign in."""

    code = "last_lead"


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    created: str


@dataclass(frozen=True)
class NewToken:
    name: str
    role: Role
    token: str  # It cannot be shown again.


def key_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    """Adds, lists, revokes and checks tokens. `exist` and `holder` are for one thread."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._reader = folder, folder.reader()

    def add(self, name: str, role: str = "agent") -> NewToken:
        """Issue a token. An agent's name should be the one that the history knows them by."""
        name, token = name.strip(), f"rj_{secrets.token_urlsafe(32)}"
        if role not in ROLES:
            raise InputError(f"The role is {role!r:.40}; use one of {', '.join(ROLES)}.")
        if not name.strip(".") or len(name) > _MAX_NAME_LENGTH or not name.isprintable():
            raise InputError(f"Give a name of 1 to {_MAX_NAME_LENGTH} printable characters.")
        with self._folder.database(create=True).writing() as connection:
            known = stored.tokens(connection)
            if any(other.name.casefold() == name.casefold() for other in known):
                raise InputError(f"{name} has a token already. Revoke it, or use another name.")
            if len(known) >= _MAX_TOKENS:
                raise InputError(f"There are {_MAX_TOKENS:,} tokens already; revoke some.")
            stored.add_token(connection, StoredToken(name, role, now(), key_of(key_of(token))))
        return NewToken(name, role, token)

    def list(self) -> list[Token]:
        """Return who has a token."""
        return [_public(token) for token in self._folder.read(stored.tokens)]

    def revoke(self, name: str, *, keep_a_lead: bool = False) -> None:
        """Revoke a token. It stops working at once, in a running server too."""
        with self._folder.database().writing() as connection:
            if all(token.name != name for token in stored.tokens(connection)):
                raise InputError(f"{name!r:.60} has no token. See `rejoinder tokens list`.")
            stored.delete_token(connection, name)
            if keep_a_lead and all(token.role != "lead" for token in stored.tokens(connection)):
                raise LastLeadError("No lead could sign in after that. Add another lead first.")

    def exist(self) -> bool:
        """Say whether there is any token. This is quick enough for every request."""
        return bool(self._reader.tokens())

    def holder(self, key: str) -> Token | None:
        """Return the token that has a key, if it has not been revoked."""
        digest = key_of(key)
        found = [t for t in self._reader.tokens() if hmac.compare_digest(t.digest, digest)]
        return _public(found[0]) if found else None


class Session(NamedTuple):
    key: str  # of the token that signed in
    expires: str
    digest: str  # of the cookie


class Sessions:
    """Begins, checks and ends browsers' sessions. For one thread, except for `store_ended`."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._reader = folder, folder.reader()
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
        return None if session.digest in self._reader.ended_sessions() else session

    def end(self, cookie: str) -> None:
        """End a session in this process. `store_ended` tells the others."""
        if session := self._read(cookie):
            self.unstored.add(session)

    def store_ended(self) -> None:
        """Store the sign-outs of this process, so that the others learn of them."""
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
        from filelock import FileLock  # Slow to import.

        path = self._folder.path / _SECRET_FILE
        with FileLock(path.with_suffix(".lock")):
            path.touch(0o600)
            if len(secret := path.read_bytes()) < _SECRET_BYTES:
                path.write_bytes(secret := secrets.token_hex(_SECRET_BYTES).encode())
        return secret


def _public(token: StoredToken) -> Token:
    return Token(token.name, cast(Role, token.role), token.created)
