"""The connected help desk, and the record of the scheduled pulls and trainings."""

from dataclasses import asdict, dataclass, field
from typing import Literal

import sqlalchemy as sa

from rejoinder.store import settings

Task = Literal["pull", "train"]
TASKS: tuple[Task, ...] = "pull", "train"
PULL_MINUTES, TRAIN_HOURS = 5, 24
_NAME = "schedule"


@dataclass(frozen=True)
class Plan:
    """What a lead has chosen. The address is only compared with the environment's, never used."""

    desk: str
    address: str
    connected: str  # when
    since: str | None = None  # Tickets that last changed before this date are left out.
    pull_minutes: int | None = PULL_MINUTES  # None turns it off.
    train_hours: int | None = TRAIN_HOURS


@dataclass(frozen=True)
class Failure:
    time: str
    message: str  # the cause and the remedy
    code: str


@dataclass(frozen=True)
class Runs:
    """How a task's runs have gone."""

    started: str | None = None  # the latest
    is_unfinished: bool = False  # It is running, or its process died.
    is_requested: bool = False  # A lead has asked for one more, at once.
    succeeded: str | None = None
    failures: int = 0  # since then
    failure: Failure | None = None  # the last, even if it has been mended
    notices: list[str] = field(default_factory=list)  # on the macros and articles
    unread: int = 0  # tickets that the desk failed to give, which the next pull tries again


def plan(connection: sa.Connection) -> Plan | None:
    return Plan(**saved) if (saved := settings.get(connection, _NAME)) else None


def save_plan(connection: sa.Connection, new: Plan | None) -> None:
    settings.put(connection, _NAME, new and asdict(new))


def runs(connection: sa.Connection, task: Task) -> Runs:
    saved = settings.get(connection, f"{_NAME}.{task}") or {}
    failure = saved.pop("failure", None)
    return Runs(**saved, failure=failure and Failure(**failure))


def save_runs(connection: sa.Connection, task: Task, new: Runs | None) -> None:
    settings.put(connection, f"{_NAME}.{task}", new and asdict(new))
