"""Finding what changed at a desk that has no feed of changes, only a list in numbered pages.

The list is read first. The tickets are then fetched oldest change first, so that one time marks
how far we have come.
"""

import hashlib
import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from rejoinder.core.conversation import Record
from rejoinder.core.errors import RejoinderError
from rejoinder.formats.records.fields import has_id, moment, text
from rejoinder.helpdesks.client import Client
from rejoinder.helpdesks.contract import MALFORMED, Page, Ticket, reading_position

_TICKETS_PER_PAGE = 25
_LAG = 60  # seconds by which a change may show in the list later than it is dated
_MAX_IDLE_PAGES = 5

Pages = Callable[[int], Sequence[object]]  # counts from 1, and is empty after the last


class Listed(NamedTuple):
    """A ticket as the list shows it, without its messages."""

    key: str
    changed: int | None  # in Unix seconds
    version: str  # tells changes within a second apart; empty if the list cannot
    record: Record
    is_open: bool

    @classmethod
    def of(
        cls, record: Record, times: Sequence[object], version: object, is_open: bool
    ) -> "Listed":
        latest = max(filter(None, map(moment, times)), default=None)
        changed = int(datetime.fromisoformat(latest).timestamp()) if latest else None
        digest = hashlib.sha256(ascii(version).encode()).hexdigest()[:8] if version else ""
        return cls(text(record["id"]), changed, digest, record, is_open)


@dataclass
class _Position:
    reached: int = 0  # What was dated before this when the list was read has been fetched.
    floor: int = 0  # Nothing before this is wanted. From here on, `seen` has all that was fetched.
    seen: dict[str, tuple[int, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, position: str | None, since: datetime | None) -> "_Position":
        if position is None:
            start = int(since.timestamp()) if since else 0
            return cls(start, start)
        with reading_position():
            reached, floor, seen = json.loads(position)
            seen = {key: (int(changed), version) for key, (changed, version) in seen.items()}
            return cls(int(reached), int(floor), seen)

    def lacks(self, listed: Listed) -> bool:
        if listed.changed is None:
            return True
        if self.seen.get(listed.key) == (listed.changed, listed.version):
            return not listed.version and listed.changed >= self.reached
        return listed.changed >= self.floor

    def is_past(self, listed: Listed) -> bool:
        """Say whether a list that is newest first holds nothing new from this ticket on."""
        is_old = (listed.changed or 0) < max(self.floor, self.reached - _LAG)
        return is_old and not self.lacks(listed)

    def add(self, listed: Listed, horizon: int) -> None:
        if listed.changed is not None:
            self.seen[listed.key] = listed.changed, listed.version
            self.reached = max(self.reached, min(listed.changed, horizon))

    def write(self, max_seen: int) -> str:
        """Return the position as JSON, after dropping the oldest of `seen`."""
        for key in sorted(self.seen, key=self.seen.__getitem__)[:-max_seen]:
            if self.seen[key][0] < self.reached - _LAG:
                self.floor = max(self.floor, self.seen.pop(key)[0] + 1)
        return json.dumps([self.reached, self.floor, self.seen], separators=(",", ":"))


class ListingClient(Client):
    max_seen = 200  # tickets that a position names, beyond those within the lag

    @abstractmethod
    def describe(self, record: Record) -> Listed: ...

    @abstractmethod
    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        """Return the list of all tickets and that of the open ones, which may hold others too."""

    def first_page(self) -> Sequence[object]:
        return self.lists(only_recent=False)[0](1)

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        pages, _ = self.lists(only_recent=bool(position or since))
        state, skipped = _Position.read(position, since), Counter[str]()
        wanted, pages_read = self._scan(pages, state, skipped)
        # Only what is dated up to here is sure to have changed before a second reading began.
        horizon = max((listed.changed or 0 for listed in wanted.values()), default=0)
        if wanted and pages_read > 1:
            # A deletion or a tie may have moved a ticket on to a page that was already read.
            wanted |= self._scan(pages, state, Counter())[0]
        tickets: list[Ticket] = []
        queue = sorted(wanted.values(), key=_by_change)
        for done, listed in enumerate(queue):
            if done and done % _TICKETS_PER_PAGE == 0:
                yield Page(tickets, state.write(self.max_seen), done / len(queue), skipped)
                tickets, skipped = [], Counter()
            try:
                ticket = self.fetch_listed(listed.record, skipped)
            except RejoinderError:
                yield Page(tickets, state.write(self.max_seen), done / len(queue), skipped)
                raise
            tickets += [ticket] if ticket else []
            state.add(listed, horizon)
        yield Page(tickets, state.write(self.max_seen), 1.0, skipped)

    def open_tickets(self, limit: int) -> Page:
        pages, open_pages = self.lists(only_recent=True)
        position, skipped = self._now(pages).write(self.max_seen), Counter[str]()
        found: dict[str, Listed] = {}
        for page, is_newest_first in self._list(open_pages, skipped):
            found |= {listed.key: listed for listed in page if listed.is_open}
            if is_newest_first and len(found) >= limit:
                break
        latest = sorted(found.values(), key=_by_change, reverse=True)[:limit]
        tickets = [self.fetch_listed(listed.record, skipped) for listed in reversed(latest)]
        return Page([*filter(None, tickets)], position, 1.0, skipped)

    def _now(self, pages: Pages) -> _Position:
        """Return the position at the end of the list, by the desk's times and not our clock."""
        state = _Position()
        for page, is_newest_first in self._list(pages, Counter()):
            for listed in page:
                state.add(listed, horizon=listed.changed or 0)
            if is_newest_first and (oldest := page[-1].changed or 0) < state.reached - _LAG:
                state.floor = oldest + 1
                break
        return state

    def _scan(
        self, pages: Pages, state: _Position, skipped: Counter[str]
    ) -> tuple[dict[str, Listed], int]:
        """Return what is to be fetched, and the number of pages read."""
        wanted: dict[str, Listed] = {}
        pages_read = 0
        for page, is_newest_first in self._list(pages, skipped):
            pages_read += 1
            wanted |= {listed.key: listed for listed in page if state.lacks(listed)}
            if is_newest_first and state.is_past(page[-1]):
                break
        return wanted, pages_read

    def _list(self, pages: Pages, skipped: Counter[str]) -> Iterator[tuple[list[Listed], bool]]:
        """Yield each page, and whether the list has shown that later pages hold only older ones."""
        seen: set[str] = set()
        idle, times_fall, ids_rise = 0, True, set[bool]()
        page: list[Listed] = []
        for records in takewhile(bool, map(pages, count(1))):
            last, page = page[-1:], [*map(self.describe, filter(has_id, records))]
            skipped.update([MALFORMED] * (len(records) - len(page)))
            keys = {listed.key for listed in page}
            idle = idle + 1 if keys <= seen else 0
            seen |= keys
            if idle == _MAX_IDLE_PAGES:
                raise RejoinderError(
                    "The help desk lists the same tickets on every page. "
                    "Check that no proxy before it drops or caches the query."
                )
            times = [listed.changed or 0 for listed in last + page]
            times_fall &= all(times) and times == sorted(times, reverse=True)
            # A list by id can look like one by activity, until a ticket on a later page changes.
            ids_rise |= {int(above.key) < int(below.key) for above, below in pairwise(page)}
            yield page, bool(page) and times_fall and len(ids_rise) == 2


def _by_change(listed: Listed) -> tuple[int, int]:
    return listed.changed or 0, int(listed.key)
