"""The customers' messages that `watch` has taken up. None of their text is stored."""

import json
from collections.abc import Container, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store.tables import cases as table

State = Literal["posting", "waiting", "settled"]


@dataclass(frozen=True)
class WatchedMessage:
    ticket: str
    message: str  # empty if it is the whole ticket that could not be read
    state: State  # Its note may not have arrived; no agent has answered yet; nothing is left to do.
    owner: Conversation  # only what `forget` knows it by: the id, the names and the time
    offered: dict[str, list[str]]  # each suggestion's hashed words, by its id
    spoke: bool
    was_close: bool | None = None  # in the shadow, once an agent has answered
    attempts: int = 0  # at posting
    due: int = 0  # the Unix time from which posting may be tried again


@dataclass(frozen=True)
class WatchedMessages:
    """One desk's cases, either in the shadow or out of it."""

    connection: sa.Connection
    desk: str
    is_shadow: bool

    def of(self, ticket: str) -> dict[str, WatchedMessage]:
        """Return a ticket's cases by their messages."""
        rows = self.connection.execute(sa.select(table).filter_by(**self._own, ticket=ticket))
        return {row.message: _case(row) for row in rows}

    def due(self, moment: float, most: int) -> list[WatchedMessage]:
        query = sa.select(table).filter_by(**self._own, state="posting")
        query = query.where(table.c.due <= int(moment)).order_by(table.c.due).limit(most)
        return [*map(_case, self.connection.execute(query))]

    def add(self, case: WatchedMessage) -> None:
        self.connection.execute(table.insert().values(**self._own, **_row(case)))

    def replace(self, old: WatchedMessage, new: WatchedMessage) -> bool:
        """Return False, and change nothing, if someone else has got there first."""
        known = {key: getattr(old, key) for key in ("ticket", "message", "state", "attempts")}
        update = table.update().filter_by(**self._own, **known).values(**_row(new))
        return bool(self.connection.execute(update).rowcount)

    def remove(self, case: WatchedMessage) -> None:
        key = {"ticket": case.ticket, "message": case.message}
        self.connection.execute(table.delete().filter_by(**self._own, **key))

    @property
    def _own(self) -> dict[str, Any]:
        return {"desk": self.desk, "is_shadow": self.is_shadow}


def in_shadow(connection: sa.Connection) -> Iterator[tuple[str, WatchedMessage]]:
    """Yield each with its desk."""
    for row in connection.execute(sa.select(table).where(table.c.is_shadow)):
        yield row.desk, _case(row)


def owners(connection: sa.Connection) -> list[Conversation]:
    return [*dict.fromkeys(_case(row).owner for row in connection.execute(sa.select(table)))]


def delete(connection: sa.Connection, owners: Container[Conversation]) -> None:
    for row in connection.execute(sa.select(table)).all():
        if _case(row).owner in owners:
            key = {column.name: getattr(row, column.name) for column in table.primary_key}
            connection.execute(table.delete().filter_by(**key))


def _row(case: WatchedMessage) -> dict[str, Any]:
    owner = json.dumps(case.owner.to_record(), ensure_ascii=False)
    return asdict(case) | {"owner": owner, "offered": json.dumps(case.offered)}


def _case(row: sa.Row[Any]) -> WatchedMessage:
    owner, offered = Conversation.from_record(json.loads(row.owner)), json.loads(row.offered)
    rest = row.spoke, row.was_close, row.attempts, row.due
    return WatchedMessage(row.ticket, row.message, row.state, owner, offered, *rest)
