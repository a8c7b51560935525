"""Conversations from tables with a message a row, or a question and its answer a row."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from email.utils import parseaddr
from operator import itemgetter

from rejoinder.core.conversation import Conversation, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.records.fields import link
from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.formats.tables.cells import BadRowError, identifier, message_text, present
from rejoinder.formats.tables.columns import Layout
from rejoinder.formats.tables.entries import Entries, Entry
from rejoinder.formats.tables.roles import Roles
from rejoinder.formats.tables.table import Table

Said = tuple[Role, str, str, str]  # role, text, author and contact
RowReader = Callable[[list[str]], list[Said]]

_CLOCK = re.compile(r"\d\d?:\d\d")
_TAG = re.compile(r"""[^,;|\[\]"']+""")
_ABOUT = "subject", "tags", "inbox", "language", "url", "status"
_SAMPLED = 300  # conversations of each table, to tell the order of its rows


class Messages:
    def __init__(self, entries: Entries, options: ReadOptions, log: ReadLog) -> None:
        self._entries, self._options, self._log = entries, options, log
        # A row with no id is a conversation of its own, under its place.
        self._slots: defaultdict[str | tuple[int, int], list[int]] = defaultdict(list)
        self._samples: dict[int, list[str]] = {}  # ids, by table
        self._files: dict[int, str] = {}  # by table

    def add(self, table: Table) -> None:
        pairs = table.layout is Layout.PAIRS
        read = _pair_reader(table) if pairs else _message_reader(table, self._options, self._log)
        number, dates = self._entries.start_table(table.name)
        self._files[number] = self._log.reading
        id_at, date_at, time_at, position_at = map(
            table.column, ("conversation_id", "date", "time", "position")
        )
        about_of = itemgetter(*map(table.column, _ABOUT))
        sample: dict[str, None] = {}
        for line, cells in table.rows:
            try:
                said, key = read(cells), identifier(cells[id_at])
                if not key and not pairs:
                    raise BadRowError("a message with no conversation id; fill it in")
                if not key and len(said) == 1:  # often a total or a footnote
                    raise BadRowError("a question with no answer; fill it in or delete it")
            except BadRowError as reason:
                self._log.skip(str(reason), table.name, line)
                continue
            time = _joined(present(cells[date_at]), present(cells[time_at]))
            dates.see(time, line)
            if key and len(sample) < _SAMPLED:
                sample[key] = None
            position = cells[position_at].removesuffix(".0")
            for message in said:
                entry = Entry(number, line, *message, time, position, about_of(cells))
                self._slots[key or (number, line)].append(self._entries.add(entry))
        dates.settle(self._options.dates)
        self._samples[number] = list(sample)

    def conversations(self) -> Iterator[Conversation]:
        if len(self._slots) > 1 and all(len(slots) == 1 for slots in self._slots.values()):
            self._log.notice(
                "No two rows share a conversation id. If another column holds it, "
                "use --map conversation_id=COLUMN."
            )
        for table, keys in self._samples.items():
            sampled = ([*map(self._entries.get, self._slots[key])] for key in keys)
            self._entries.learn_order(table, sampled)
        for key, slots in self._log.meter.storing(self._slots.items()):
            if not isinstance(key, str):
                self._log.reading = self._files[key[0]]
            for entries in self._entries.by_export([*map(self._entries.get, slots)]):
                yield self._conversation(key if isinstance(key, str) else "", entries)

    def _conversation(self, id: str, entries: list[Entry]) -> Conversation:
        ordered = self._entries.in_order(entries)
        *about, statuses = zip(*(entry.about for entry, _ in ordered), strict=True)
        subject, tags, inbox, language, url = (next(filter(present, v), None) for v in about)
        status = next(filter(present, reversed(statuses)), "")
        return Conversation(
            id=id,
            messages=tuple([message for _, message in ordered]),
            subject=subject,
            tags=tuple(filter(None, map(str.strip, _TAG.findall(tags)))) if tags else (),
            inbox=inbox,
            language=language,
            status=status.lower() or None,
            url=link(url),
        )


def _message_reader(table: Table, options: ReadOptions, log: ReadLog) -> RowReader:
    if "conversation_id" not in table.columns:
        raise InputError(
            f"{table.name} does not say which messages belong together. Name that column with "
            f"--map conversation_id=COLUMN. Its columns are: {', '.join(table.header):.400}."
        )
    roles = Roles(table, options, log)
    text_at, contact_at = table.column("text"), table.column("contact")
    author_at = next((at for at in table.columns.get("author", []) if at != roles.column), -1)

    def read(cells: list[str]) -> list[Said]:
        text = message_text(cells[text_at])
        return [(roles.of(cells), text, *_person(cells[author_at], cells[contact_at]))]

    return read


def _pair_reader(table: Table) -> RowReader:
    answer_at = table.column("answer")
    # "customer" and "agent" hold the texts in some tables, and people's names in others.
    names = table.columns.get("customer_name", [])
    questions = table.columns.get("question", []) + table.columns.get("text", [])
    question_at = min(questions, key=lambda at: at in names)
    customer_at, contact_at, agent_at = (
        next((at for at in places if at not in (question_at, answer_at)), -1)
        for places in (
            names + table.columns.get("author", []) * ("agent_name" in table.columns),
            table.columns.get("customer_contact", []) + table.columns.get("contact", []),
            table.columns.get("agent_name") or table.columns.get("author", []),
        )
    )

    def read(cells: list[str]) -> list[Said]:
        customer = _person(cells[customer_at], cells[contact_at])
        said: list[Said] = [("customer", message_text(cells[question_at]), *customer)]
        if answer := present(cells[answer_at]):
            said.append(("agent", message_text(answer), *_person(cells[agent_at], "")))
        return said

    return read


def _person(author: str, contact: str) -> tuple[str, str]:
    """A name and a contact. The author's cell may hold an address, or both."""
    author, contact = present(author), present(contact).removesuffix(".0")
    if "@" not in author:
        return author, contact
    name, address = parseaddr(author[:500]) if " " in author else ("", author)
    return (name, contact or address) if "@" in address else (author, contact)


def _joined(date: str, time: str) -> str:
    """Some tables give the day and the time of day in two columns."""
    if date and _CLOCK.match(time):
        return f"{date.removesuffix(' 00:00:00')} {time}"
    return time or date
