"""Reaching a help desk, and remembering how far it has been read."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from rejoinder.helpdesks.contract import Desk
from rejoinder.helpdesks.registry import DeskOptions, connect
from rejoinder.store import desks


@dataclass(frozen=True)
class DeskConnection:
    name: str
    desk: Desk

    @property
    def key(self) -> str:
        """What the workspace calls this account or mailbox, such as chatwoot-5f2c41d0."""
        return f"{self.name}-{hashlib.sha256(self.desk.address.encode()).hexdigest()[:8]}"

    def recall(self, connection: sa.Connection) -> dict[str, str]:
        return desks.recall(connection, self.key)

    def remember(self, connection: sa.Connection, **values: str) -> None:
        desks.remember(connection, self.key, **values)


@contextmanager
def linked(
    name: str, url: str, account: int | None, agents: Sequence[str], folders: Sequence[str]
) -> Iterator[DeskConnection]:
    lists = ((given,) if isinstance(given, str) else tuple(given) for given in (agents, folders))
    with closing(connect(name, url, DeskOptions(account, *lists))) as desk:
        yield DeskConnection(name, desk)
