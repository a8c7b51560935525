"""Remembering what was erased, so that a later import cannot bring it back.

Only salted digests are kept: enough to recognise an id or an address, not to read one.
"""

import hashlib
import secrets
from collections.abc import Iterable

import sqlalchemy as sa

from rejoinder.conversation import Conversation
from rejoinder.store.tables import forgotten as table
from rejoinder.text.customers import ways_to_name


class Forgotten:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._values: dict[str, set[str]] = {k: set() for k in ("salt", "id", "customer", "before")}
        for kind, value in connection.execute(sa.select(table)):
            self._values[kind].add(value)

    def __len__(self) -> int:
        return sum(map(len, self._values.values()))

    def covers(self, conversation: Conversation) -> bool:
        if not self._values["salt"]:
            return False
        if self._digest(conversation.id) in self._values["id"]:
            return True
        if conversation.ended_before(max(self._values["before"], default="")):
            return True
        customers = self._values["customer"]
        names = ways_to_name(conversation) if customers else ()
        return any(self._digest(name) in customers for name in names)

    def add(self, ids: Iterable[str], customers: Iterable[str], before: str | None) -> None:
        if not self._values["salt"]:
            self._insert("salt", {secrets.token_hex(16)})
        self._insert("id", set(map(self._digest, ids)))
        self._insert("customer", set(map(self._digest, customers)))
        self._insert("before", {before} if before else set())

    def _insert(self, kind: str, values: set[str]) -> None:
        if new := values - self._values[kind]:
            self._connection.execute(table.insert(), [{"kind": kind, "value": v} for v in new])
            self._values[kind] |= new

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{min(self._values['salt'])}{text}".encode()).hexdigest()
