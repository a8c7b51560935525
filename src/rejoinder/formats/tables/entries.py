"""Messages as rows give them, and their order once every row has been read."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from rejoinder.core.conversation import Message, Role, format_time
from rejoinder.formats.source import ReadLog
from rejoinder.formats.spool import Spool
from rejoinder.formats.tables.dates import DateColumn
from rejoinder.privacy.requesters import same_requester
from rejoinder.text.copies import likeness, outline, squeezed
from rejoinder.text.html import html_to_text

_HTML = re.compile(r"</(?:p|div|a|span|li|td|b|i|em|strong|body|html)>|<br ?/?>|^<p>", re.I)
_MOSTLY = 0.8
_MAX_PAUSE = timedelta(days=60)  # between a customer's messages in two tables of one export
_HEAD = 24  # characters that a damaged copy of a text still has


class Entry(NamedTuple):
    """A message as its row gave it."""

    table: int
    line: int
    role: Role
    text: str
    author: str
    contact: str
    time: str
    position: str = ""
    about: tuple[str, ...] = ()  # the conversation's subject, tags, inbox, language, URL and status


class Entries:
    def __init__(self, spool: Spool, log: ReadLog) -> None:
        self._spool, self._log = spool, log
        self._tables: list[tuple[str, DateColumn]] = []
        self._warned: set[int] = set()
        self._newest_first: set[int] = set()  # tables

    def start_table(self, name: str) -> tuple[int, DateColumn]:
        self._tables.append((name, dates := DateColumn(name)))
        return len(self._tables) - 1, dates

    def add(self, entry: Entry) -> int:
        """Keep an entry and return its slot. Add all entries before getting any."""
        return self._spool.add(entry)

    def get(self, slot: int) -> Entry:
        return Entry._make(self._spool.get(slot))

    def skip(self, entry: Entry, reason: str) -> None:
        self._log.skip(reason, self._tables[entry.table][0], entry.line)

    def learn_order(self, table: int, conversations: Iterable[list[Entry]]) -> None:
        """Tell from some of its conversations whether a table lists the newest message first."""
        dated = ([e for e in own if e.table == table and e.time] for own in conversations)
        ends = [(own[0], own[-1]) for own in dated if own]
        spans = [(self._moment(a), self._moment(b)) for a, b in ends]
        known = [(first, last) for first, last in spans if first and last]
        if trend := sum((first > last) - (first < last) for first, last in known):
            is_reversed = trend > 0
        else:  # Each lies within one day, so go by the days' order and by who has the last row.
            roles = [(a.role, b.role) for a, b in ends if a.line != b.line]
            opened, closed = (sum(pair[end] == "customer" for pair in roles) for end in (0, 1))
            falls = all(a >= b for a, b in pairwise(first for first, _ in known))
            is_reversed = falls and closed > opened and closed >= _MOSTLY * len(roles)
            if is_reversed:
                name = self._tables[table][0]
                self._log.notice(f"{name} seems to list the newest first. A turn column overrides.")
        if is_reversed:
            self._newest_first.add(table)

    def by_export(self, entries: list[Entry]) -> list[list[Entry]]:
        """Split the rows of one id where another table holds another ticket, or this one again.

        Storing then keeps them apart or merges them, as if they had been imported in turn.
        """
        if entries[0].table == entries[-1].table:
            return [entries]
        exports: list[list[Entry]] = []
        for _, rows in groupby(entries, key=attrgetter("table")):
            part = list(rows)
            if (
                exports
                and _goes_on(exports[-1], part)
                and not self._are_far_apart(exports[-1], part)
            ):
                exports[-1] += part
            else:
                exports.append(part)
        return exports

    def in_order(self, entries: list[Entry]) -> list[tuple[Entry, Message]]:
        """Order one conversation's entries by time, then by position, then as they came."""
        timed = [(entry, self._moment(entry)) for entry in entries]
        if entries[0].table != entries[-1].table:
            timed = list(_without_overlap(timed))
        known = [moment for _, moment in timed if moment]
        if all(entry.position.isdecimal() for entry in entries):
            timed.sort(key=lambda pair: (len(pair[0].position), pair[0].position))
        elif known and known[0] > known[-1] and all(a >= b for a, b in pairwise(known)):
            timed.sort(key=lambda pair: pair[0][:2], reverse=True)  # A row may hold two messages.
        elif self._newest_first and known and not (known[0] < known[-1] and known == sorted(known)):
            timed.sort(key=lambda pair: self._place(pair[0]))
        last = min(known, default=datetime.min)
        keys = [last := moment or last for _, moment in timed]  # No time: stay behind the last.
        order = sorted(range(len(timed)), key=keys.__getitem__)
        return [(timed[at][0], _message(*timed[at])) for at in order]

    def _are_far_apart(self, *parts: list[Entry]) -> bool:
        times = [
            [at for entry in part if entry.role == "customer" and (at := self._moment(entry))]
            for part in parts
        ]
        return all(times) and max(map(min, times)) - min(map(max, times)) > _MAX_PAUSE

    def _place(self, entry: Entry) -> tuple[int, int]:
        return entry.table, -entry.line if entry.table in self._newest_first else entry.line

    def _moment(self, entry: Entry) -> datetime | None:
        if not entry.time:
            return None
        name, dates = self._tables[entry.table]
        moment = dates.parse(entry.time)
        if moment is None and entry.table not in self._warned:
            self._warned.add(entry.table)
            self._log.notice(
                f"{name}, line {entry.line}: {entry.time!r:.40} is not a date. Such messages are "
                "kept without a time. Write times as 2026-03-02 09:00."
            )
        if zone := dates.unknown_zone:
            dates.unknown_zone = None
            self._log.notice(
                f"{name}: the time zone {zone} is unknown or ambiguous, and was taken for UTC. "
                "Write its offset instead, as in 09:00 +05:30."
            )
        return moment


def _goes_on(earlier: list[Entry], later: list[Entry]) -> bool:
    """Say whether one export was split over two tables, perhaps with some rows in both."""
    ours, theirs = (
        [Message(e.role, e.text, e.author, None, e.contact) for e in side]
        for side in (earlier, later)
    )
    if same_requester(ours, theirs) is False:
        return False
    rows, their_rows = ({(e.role, e.text, e.time) for e in side} for side in (earlier, later))
    if rows <= their_rows or their_rows <= rows:
        return True
    if likeness(earlier[0].text, later[0].text):
        return False
    ours_alone, theirs_alone = (
        {outline(squeezed(text)[:_HEAD]) for _, text, _ in side if len(text) > _HEAD}
        for side in (rows - their_rows, their_rows - rows)
    )
    return ours_alone.isdisjoint(theirs_alone)


def _without_overlap(
    timed: Iterable[tuple[Entry, datetime | None]],
) -> Iterable[tuple[Entry, datetime | None]]:
    """Drop what an earlier table gave already, but keep what was really said twice."""
    seen: Counter[object] = Counter()
    kept: Counter[object] = Counter()
    for entry, moment in timed:
        key = (entry.role, entry.text, moment)
        seen[entry.table, key] += 1
        if seen[entry.table, key] > kept[key]:
            kept[key] += 1
            yield entry, moment


def _message(entry: Entry, moment: datetime | None) -> Message:
    raw = entry.text if "<" in entry.text and _HTML.search(entry.text) else None
    text = html_to_text(raw) if raw else entry.text
    time = format_time(moment) if moment else None
    return Message(entry.role, text, entry.author or None, time, entry.contact or None, raw)
