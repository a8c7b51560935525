"""Messages as rows give them, and their order once every row has been read."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from rejoinder.conversation import Message, Role, format_time
from rejoinder.formats.source import ReadLog
from rejoinder.formats.spool import Spool
from rejoinder.formats.tables.dates import DateColumn
from rejoinder.text.html import html_to_text

_HTML = re.compile(r"</(?:p|div|a|span|li|td|b|i|em|strong|body|html)>|<br ?/?>|^<p>", re.I)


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
    about: tuple[str, ...] = ()  # the conversation's subject, tags, inbox and language


class Entries:
    def __init__(self, spool: Spool, log: ReadLog) -> None:
        self._spool, self._log = spool, log
        self._tables: list[tuple[str, DateColumn]] = []
        self._warned: set[int] = set()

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

    def in_order(self, entries: list[Entry]) -> list[tuple[Entry, Message]]:
        """Order one conversation's entries by time, then by position, then as they came."""
        timed = [(entry, self._moment(entry)) for entry in entries]
        if entries[0].table != entries[-1].table:
            timed = list(_without_overlap(timed))
        known = [moment for _, moment in timed if moment]
        if all(entry.position.isdecimal() for entry in entries):
            timed.sort(key=lambda pair: (len(pair[0].position), pair[0].position))
        elif known and known[0] > known[-1] and all(a >= b for a, b in pairwise(known)):
            timed.reverse()  # The newest come first, so also within the same minute.
        last = min(known, default=datetime.min)
        keys = [last := moment or last for _, moment in timed]  # No time: stay behind the last.
        order = sorted(range(len(timed)), key=keys.__getitem__)
        return [(timed[at][0], _message(*timed[at])) for at in order]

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
        return moment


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
