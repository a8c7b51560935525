"""Named tokens, which say who is asking and what they may do.

A token is hashed twice. The first hash is its *key*, which a browser's cookie holds; the second
is stored. So a cookie does not give the token away, and the database gives away neither.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from typing import Literal, cast, get_args

from rejoinder.core.conversation import now
from rejoinder.core.errors import InputError
from rejoinder.store import tokens as stored
from rejoinder.store.revisions import StoredToken
from rejoinder.workspace.folder import Folder

Role = Literal["agent", "lead"]
ROLES: tuple[Role, ...] = get_args(Role)
NAME_LENGTH = 100
_MAX_TOKENS = 1000


class LastLeadError(InputError):
    pass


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
    """`workspace.tokens`."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._watcher = folder, folder.watcher()

    def add(self, name: str, role: str = "agent") -> NewToken:
        """An agent's name should be the one that the history knows them by."""
        name, token = name.strip(), f"rj_{secrets.token_urlsafe(32)}"
        if role not in ROLES:
            raise InputError(f"The role is {role!r:.40}; use one of {', '.join(ROLES)}.")
        if not name.strip(".") or len(name) > NAME_LENGTH or not name.isprintable():
            raise InputError(f"Give a name of 1 to {NAME_LENGTH} printable characters.")
        with self._folder.database(create=True).writing() as connection:
            known = stored.tokens(connection)
            if any(other.name.casefold() == name.casefold() for other in known):
                raise InputError(f"{name} has a token already. Revoke it, or use another name.")
            if len(known) >= _MAX_TOKENS:
                raise InputError(f"There are {_MAX_TOKENS:,} tokens already; revoke some.")
            stored.add(connection, StoredToken(name, role, now(), key_of(key_of(token))))
        return NewToken(name, role, token)

    def list(self) -> list[Token]:
        with self._folder.database().reading() as connection:
            return [_public(token) for token in stored.tokens(connection)]

    def revoke(self, name: str, *, keep_a_lead: bool = False) -> None:
        """It stops working at once, in a running server too."""
        with self._folder.database().writing() as connection:
            if all(token.name != name for token in stored.tokens(connection)):
                raise InputError(f"{name!r:.60} has no token. See `rejoinder tokens list`.")
            stored.delete(connection, name)
            if keep_a_lead and all(token.role != "lead" for token in stored.tokens(connection)):
                raise LastLeadError("No lead could sign in after that. Add another lead first.")

    def exist(self) -> bool:
        """This and `holder` are quick enough for every request, but not for two threads at once."""
        return bool(self._watcher.tokens())

    def holder(self, key: str) -> Token | None:
        digest = key_of(key)
        found = [t for t in self._watcher.tokens() if hmac.compare_digest(t.digest, digest)]
        return _public(found[0]) if found else None


def _public(token: StoredToken) -> Token:
    return Token(token.name, cast(Role, token.role), token.created)
