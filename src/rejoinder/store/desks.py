"""What is remembered of each help desk: how far it was read, and the messages that `watch` saw.

No message's text is stored here.
"""

import json
from collections.abc import Container, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store.tables import cases as table
from rejoinder.store.tables import desks

# Its note may not have arrived; no agent has answered yet; nothing is left to do.
State = Literal["posting", "waiting", "settled"]


@dataclass(frozen=True)
class WatchedMessage:
    """A customer's message that `watch` has handled."""

    ticket: str
    message: str  # empty if it is the whole ticket that could not be read
    state: State
    owner: Conversation  # only what `forget` knows it by: the id, the names and the time
    offered: dict[str, list[str]]  # each suggestion's hashed words, by its id
    spoke: bool  # whether anything was suggested
    was_close: bool | None = None  # in shadow mode: whether the agent's reply was near a suggestion
    attempts: int = 0  # at posting
    due: int = 0  # the Unix time from which posting may be tried again


@dataclass(frozen=True)
class WatchedMessages:
    """One desk's watched messages, either of shadow mode or of normal mode."""

    connection: sa.Connection
    desk: str
    is_shadow: bool

    def of(self, ticket: str) -> dict[str, WatchedMessage]:
        """Return a ticket's watched messages, by message id."""
        rows = self.connection.execute(sa.select(table).filter_by(**self._own, ticket=ticket))
        return {row.message: _from_row(row) for row in rows}

    def due(self, moment: float, limit: int) -> list[WatchedMessage]:
        """Return those whose note may be posted again by now."""
        query = sa.select(table).filter_by(**self._own, state="posting")
        query = query.where(table.c.due <= int(moment)).order_by(table.c.due).limit(limit)
        return [*map(_from_row, self.connection.execute(query))]

    def add(self, watched: WatchedMessage) -> None:
        self.connection.execute(table.insert().values(**self._own, **_row(watched)))

    def replace(self, old: WatchedMessage, new: WatchedMessage) -> bool:
        """Update a message and return True, unless another process has changed it first."""
        known = {key: getattr(old, key) for key in ("ticket", "message", "state", "attempts")}
        update = table.update().filter_by(**self._own, **known).values(**_row(new))
        return bool(self.connection.execute(update).rowcount)

    def remove(self, watched: WatchedMessage) -> None:
        key = {"ticket": watched.ticket, "message": watched.message}
        self.connection.execute(table.delete().filter_by(**self._own, **key))

    @property
    def _own(self) -> dict[str, Any]:
        return {"desk": self.desk, "is_shadow": self.is_shadow}


def recall(connection: sa.Connection, desk: str) -> dict[str, str]:
    """Return the values that are remembered of a desk, such as the cursor of `pull`."""
    query = sa.select(desks.c.name, desks.c.value).filter_by(desk=desk)
    return {row.name: row.value for row in connection.execute(query)}


def remember(connection: sa.Connection, desk: str, **values: str) -> None:
    for name, value in values.items():
        update = desks.update().filter_by(desk=desk, name=name).values(value=value)
        if not connection.execute(update).rowcount:
            connection.execute(desks.insert().values(desk=desk, name=name, value=value))


def in_shadow(connection: sa.Connection) -> Iterator[tuple[str, WatchedMessage]]:
    """Yield the messages of shadow mode, each after its desk."""
    for row in connection.execute(sa.select(table).where(table.c.is_shadow)):
        yield row.desk, _from_row(row)


def owners(connection: sa.Connection) -> list[Conversation]:
    return [*dict.fromkeys(_from_row(row).owner for row in connection.execute(sa.select(table)))]


def delete_watched(connection: sa.Connection, owners: Container[Conversation]) -> None:
    for row in connection.execute(sa.select(table)).all():
        if _from_row(row).owner in owners:
            key = {column.name: getattr(row, column.name) for column in table.primary_key}
            connection.execute(table.delete().filter_by(**key))


def _row(watched: WatchedMessage) -> dict[str, Any]:
    owner = json.dumps(watched.owner.to_record(), ensure_ascii=False)
    return asdict(watched) | {"owner": owner, "offered": json.dumps(watched.offered)}


def _from_row(row: sa.Row[Any]) -> WatchedMessage:
    owner, offered = Conversation.from_record(json.loads(row.owner)), json.loads(row.offered)
    rest = row.spoke, row.was_close, row.attempts, row.due
    return WatchedMessage(row.ticket, row.message, row.state, owner, offered, *rest)
