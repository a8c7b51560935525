"""How old the model is, and what it has yet to learn. Nothing here reads a conversation."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import sqlalchemy as sa

from rejoinder.core.conversation import now
from rejoinder.store import changes, tables
from rejoinder.store.models import ModelStore, Saved, Stamp
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL


class Snapshot(NamedTuple):
    """Where the store stood when a training read it. The model is saved with it."""

    time: str | None = None
    revision: int = -1  # of the conversations
    last_event: int = 0  # the position of the newest feedback event
    held_out: int = 0  # conversations that it was compared on, and did not learn

    @classmethod
    def take(cls, connection: sa.Connection) -> Self:
        last_event = connection.scalar(sa.select(sa.func.max(tables.precedents.c.position)))
        return cls(now(), changes.revision(connection), last_event or 0)

    def added_to(self, saved: Saved) -> Saved:
        counts = self._asdict()
        time = counts.pop("time")
        return Saved(saved.config | {"snapshot": counts}, saved.arrays, time)


@dataclass(frozen=True)
class Freshness:
    trained: str | None  # when the model in use read the history; None if there is no model
    conversations: int  # added or changed since
    feedback: int  # replies that agents have sent since, from which a training may learn
    held_out: int  # conversations that the training kept back, to compare it with the model before
    is_rolled_back: bool  # Someone went back to this model from a later one.


def freshness(folder: Folder) -> Freshness:
    store = folder.model_store(DEFAULT_MODEL)
    snapshot = snapshot_of(store)
    is_rolled_back = store.current() in store.versions()[:-1]
    events = tables.precedents
    sent = sa.select(sa.func.count()).where(events.c.position > snapshot.last_event)
    with folder.database().reading() as connection:
        changed = changes.count_after(connection, snapshot.revision)
        feedback = connection.scalars(sent.where(events.c.was_sent)).one()
    return Freshness(snapshot.time, changed, feedback, snapshot.held_out, is_rolled_back)


def snapshot_of(store: ModelStore) -> Snapshot:
    """Return the current version's snapshot, or without a model one from before everything."""
    return _read_snapshot(store.folder, stamp) if (stamp := store.stamp()) else Snapshot()


@lru_cache(maxsize=4)
def _read_snapshot(folder: Path, stamp: Stamp) -> Snapshot:
    store = ModelStore(folder)
    if not (config := store.config(stamp.version)):
        return Snapshot()
    return Snapshot(store.time_of(stamp.version), **config.get("snapshot", {"revision": 0}))
