"""The counts that feedback leaves for use and typing saved, and their sums over a period.

They have narrow tables of their own, since the feedback's rows hold whole conversations. Each is
kept in the order in which it is summed, so that SQLite need not sort.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from rejoinder.core.usage import HELP, AgentUsage, Help
from rejoinder.store.tables import delete_where, insert_all
from rejoinder.store.tables import sent_replies as replies
from rejoinder.store.tables import suggestion_uses as uses

_MAX_NAME_LENGTH = 200  # PostgreSQL refuses a long key.


class Use(NamedTuple):
    """What became of a suggestion in one reply, or in several."""

    suggestion: str
    outcome: Literal["shown", "used", "edited"]
    saved: int = 0
    times: int = 1


class Period(NamedTuple):
    since: str | None
    until: str | None

    def covers(self, day: sa.Column[str]) -> list[sa.ColumnElement[bool]]:
        return [
            *([day >= self.since] if self.since else []),
            *([day <= self.until] if self.until else []),
        ]


def add_reply(
    connection: sa.Connection,
    position: int,
    day: str,
    agent: str | None,
    characters: int,
    saved: Mapping[Help, int],
) -> None:
    """Count the reply that the feedback at a position records."""
    row = {"feedback": position, "day": day, "agent": (agent or "")[:_MAX_NAME_LENGTH]}
    counts = {kind: saved.get(kind, 0) for kind in HELP}
    connection.execute(replies.insert().values({**row, "characters": characters, **counts}))


def add_uses(connection: sa.Connection, position: int, day: str, new: Iterable[Use]) -> None:
    rows = (
        {"feedback": position, "day": day, "suggestion": id, "outcome": outcome, "saved": saved}
        for id, outcome, saved, _ in new
    )
    insert_all(connection, uses, rows)


def by_agent(connection: sa.Connection, period: Period) -> list[AgentUsage]:
    """Sum the replies, for each spelling of an agent's name."""
    kinds = [replies.c[kind] for kind in HELP]
    saved: Any = sum(kinds[1:], kinds[0])
    query = sa.select(
        replies.c.agent,
        sa.func.count(),
        sa.func.sum(replies.c.characters),
        sa.func.count().filter(saved > 0),
        *(sa.func.count().filter(kind > 0) for kind in kinds),
        *map(sa.func.sum, kinds),
    )
    query = query.where(*period.covers(replies.c.day)).group_by(replies.c.agent)
    found = []
    for agent, count, characters, helped, *rest in connection.execute(query):
        helped_by, saved_by = (
            dict(zip(HELP, half, strict=True)) for half in (rest[: len(HELP)], rest[len(HELP) :])
        )
        total = sum(saved_by.values())
        found.append(
            AgentUsage(agent or None, count, helped, characters, total, helped_by, saved_by)
        )
    return found


def by_suggestion(connection: sa.Connection, period: Period) -> list[Use]:
    keys = uses.c.suggestion, uses.c.outcome
    query = sa.select(*keys, sa.func.sum(uses.c.saved), sa.func.count()).group_by(*keys)
    return [*map(Use._make, connection.execute(query.where(*period.covers(uses.c.day))))]


def delete(connection: sa.Connection, positions: Collection[int]) -> None:
    """Delete the counts that the feedback at these positions left."""
    for table in (replies, uses):
        delete_where(connection, table.c.feedback, positions)
