"""From the rows of tables to conversations, for each layout."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from email.utils import parseaddr
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rejoinder.core.conversation import MAX_TEXT_LENGTH, Conversation, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.cells import NULLS, flag, identifier, present
from rejoinder.formats.records.fields import link
from rejoinder.formats.sheets import report_repeats
from rejoinder.formats.source import ReadLog, ReadOptions, SkippedError
from rejoinder.formats.tables.columns import Table
from rejoinder.formats.tables.roles import Roles
from rejoinder.formats.tables.rows import MessageRow, RowStore

MessageFields = tuple[Role, str, str, str]  # role, text, author and contact
RowReader = Callable[[list[str]], list[MessageFields]]
_ThreadKey = tuple[str, str]  # the tweet at the root, and the customer being served

_CLOCK = re.compile(r"\d\d?:\d\d")
_TAG = re.compile(r"""[^,;|\[\]"']+""")
_ABOUT = "subject", "tags", "inbox", "language", "url", "status"
_CONVERSATIONS_SAMPLED = 300  # of each table, to tell the order of its rows
_TWEET_FIELDS = ("tweet_id", "in_response_to_tweet_id", "contact", "inbound", "text", "time")
_MAX_BRANDS_LISTED = 10
_BROKEN_TWEET = "a tweet without its id, author or direction; repair the row"


class MessageTables:
    """Reads tables with a message a row, or a question and its answer a row."""

    def __init__(self, store: RowStore, options: ReadOptions, log: ReadLog) -> None:
        self._store, self._options, self._log = store, options, log
        # A row with no id is a conversation of its own, under its table and line.
        self._indexes: defaultdict[str | tuple[int, int], list[int]] = defaultdict(list)
        self._samples: dict[int, list[str]] = {}  # ids, by table
        self._files: dict[int, str] = {}  # by table

    def add(self, table: Table) -> None:
        pairs = table.layout == "pairs"
        read, texts = (
            _pair_reader(table) if pairs else _message_reader(table, self._options, self._log)
        )
        if pairs and self._options.agents:
            self._log.notice(f"--agent is not used for {table.name}: each answer is an agent's.")
        tags_at, *more_tags = table.copies(table.column("tags"))
        report_repeats(table.name, table.header, [*texts, tags_at, *more_tags], self._log)
        number, dates = self._store.start_table(table.name)
        self._files[number] = self._log.reading
        id_at, date_at, time_at, position_at = map(
            table.column, ("conversation_id", "date", "time", "position")
        )
        about_of = itemgetter(*(tags_at if f == "tags" else table.column(f) for f in _ABOUT))
        sample: dict[str, None] = {}
        for line, cells in table.rows:
            try:
                messages, key = read(cells), identifier(cells[id_at])
                if not key and not pairs:
                    raise SkippedError("a message with no conversation id; fill it in")
                if not key and len(messages) == 1:  # often a total or a footnote
                    raise SkippedError("a question with no answer; fill it in or delete it")
            except SkippedError as reason:
                self._log.skip(str(reason), table.name, line)
                continue
            time = _joined(present(cells[date_at]), present(cells[time_at]))
            dates.see(time, line)
            if key and len(sample) < _CONVERSATIONS_SAMPLED:
                sample[key] = None
            position = cells[position_at].removesuffix(".0")
            for at in more_tags:
                cells[tags_at] = f"{present(cells[tags_at])},{present(cells[at])}".strip(",")
            for message in messages:
                row = MessageRow(number, line, *message, time, position, about_of(cells))
                self._indexes[key or (number, line)].append(self._store.add(row))
        dates.settle(self._options.dates)
        self._samples[number] = list(sample)

    def conversations(self) -> Iterator[Conversation]:
        if len(self._indexes) > 1 and all(len(indexes) == 1 for indexes in self._indexes.values()):
            self._log.notice(
                "No two rows share a conversation id. If another column holds it, "
                "use --map conversation_id=COLUMN."
            )
        for table, keys in self._samples.items():
            sampled = ([*map(self._store.get, self._indexes[key])] for key in keys)
            self._store.learn_order(table, sampled)
        for key, indexes in self._log.meter.storing(self._indexes.items()):
            if not isinstance(key, str):
                self._log.reading = self._files[key[0]]
            for rows in self._store.by_export([*map(self._store.get, indexes)]):
                yield self._conversation(key if isinstance(key, str) else "", rows)

    def _conversation(self, id: str, rows: list[MessageRow]) -> Conversation:
        ordered = self._store.in_order(rows)
        *about, statuses = zip(*(row.about for row, _ in ordered), strict=True)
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


def _message_reader(
    table: Table, options: ReadOptions, log: ReadLog
) -> tuple[RowReader, list[int]]:
    """Return the reader, and the columns whose texts it reads."""
    if "conversation_id" not in table.columns:
        raise InputError(
            f"{table.name} does not say which messages belong together. Name that column with "
            f"--map conversation_id=COLUMN. Its columns are: {', '.join(table.header):.400}."
        )
    roles = Roles(table, options, log)
    text_at, contact_at = table.column("text"), table.column("contact")
    author_at = next((at for at in table.columns.get("author", []) if at != roles.column), -1)

    def read(cells: list[str]) -> list[MessageFields]:
        text = message_text(cells[text_at])
        return [(roles.of(cells), text, *person(cells[author_at], cells[contact_at]))]

    def read_each(cells: list[str]) -> list[MessageFields]:
        filled = dict.fromkeys(filter(None, (present(cells[at]) for at in texts))) or [""]
        role, author = roles.of(cells), person(cells[author_at], cells[contact_at])
        return [(role, message_text(text), *author) for text in filled]

    texts = table.copies(text_at)
    return read_each if len(texts) > 1 else read, texts


def _pair_reader(table: Table) -> tuple[RowReader, list[int]]:
    """Return the reader, and the columns whose texts it reads."""
    answer_at = table.column("answer")
    # "customer" and "agent" hold the texts in some tables, and people's names in others.
    names = table.columns.get("customer_name", [])
    questions = table.columns.get("question", []) + table.columns.get("text", [])
    question_at = min(questions, key=lambda at: at in names)
    customer_at, contact_at, agent_at = (
        next((at for at in found if at not in (question_at, answer_at)), -1)
        for found in (
            names + table.columns.get("author", []) * ("agent_name" in table.columns),
            table.columns.get("customer_contact", []) + table.columns.get("contact", []),
            table.columns.get("agent_name") or table.columns.get("author", []),
        )
    )

    def read(cells: list[str]) -> list[MessageFields]:
        customer = person(cells[customer_at], cells[contact_at])
        messages: list[MessageFields] = [("customer", message_text(cells[question_at]), *customer)]
        if answer := present(cells[answer_at]):
            messages.append(("agent", message_text(answer), *person(cells[agent_at], "")))
        return messages

    def read_each(cells: list[str]) -> list[MessageFields]:
        customer, agent = person(cells[customer_at], cells[contact_at]), person(cells[agent_at], "")
        turns: list[MessageFields] = [
            ("customer", message_text(cells[at]), *customer)
            if at in asked
            else ("agent", message_text(cells[at]), *agent)
            for at in texts
            if at == texts[0] or present(cells[at])
        ]
        return [turn for turn, _ in groupby(turns)]

    asked = table.copies(question_at)
    texts = sorted({*asked, *table.copies(answer_at)}, key=lambda at: (at != asked[0], at))
    return read_each if len(texts) > 2 else read, texts


def person(author: str, contact: str) -> tuple[str, str]:
    """Return a name and a contact. The author's cell may hold an address, or both."""
    author, contact = present(author), present(contact).removesuffix(".0")
    if "@" not in author:
        return author, contact
    name, address = parseaddr(author[:500]) if " " in author else ("", author)
    return (name, contact or address) if "@" in address else (author, contact)


def _joined(date: str, time: str) -> str:
    """Join the day and the time of day, which some tables give in two columns."""
    if date and _CLOCK.match(time):
        return f"{date.removesuffix(' 00:00:00')} {time}"
    return time or date


def message_text(cell: str) -> str:
    if not cell or cell in NULLS:
        raise SkippedError("a row with no text; fill it in or delete it")
    if len(cell) > MAX_TEXT_LENGTH:
        raise SkippedError(f"a message of over {MAX_TEXT_LENGTH:,} characters; shorten it")
    return cell


class _Tweet(NamedTuple):
    parent: str
    author: str
    inbound: bool
    row: int  # its index in the store


class TweetTables:
    """Reads Kaggle's Customer Support on Twitter, in which a tweet names its parent."""

    def __init__(self, store: RowStore, options: ReadOptions, log: ReadLog) -> None:
        self._store, self._options, self._log = store, options, log
        self._tweets: dict[str, _Tweet] = {}
        self._handles: dict[str, str] = {}  # the first spelling of each, as case does not matter

    def add(self, table: Table) -> None:
        report_repeats(table.name, table.header, (), self._log)
        number, dates = self._store.start_table(table.name)
        columns = [table.column(field) for field in _TWEET_FIELDS]
        for line, cells in table.rows:
            key, parent, author, direction, text, time = (cells[at] for at in columns)
            try:
                key, parent, author = identifier(key), identifier(parent), identifier(author)
                if (inbound := flag(direction)) is None or not key or not author:
                    raise SkippedError(_BROKEN_TWEET)
                text = html.unescape(message_text(text))
            except SkippedError as reason:
                self._log.skip(str(reason), table.name, line)
                continue
            dates.see(time, line)
            author = self._handles.setdefault(author.casefold(), author)
            role: Role = "customer" if inbound else "agent"
            row = MessageRow(number, line, role, text, "" if inbound else author, author, time)
            self._tweets[key] = _Tweet(parent, author, inbound, self._store.add(row))
        dates.settle(self._options.dates)

    def conversations(self) -> Iterator[Conversation]:
        brands = self._brands()
        for keys in self._log.meter.storing(self._threads()):
            ours = any(self._tweets[key].author in brands for key in keys)
            kept: dict[MessageRow, str] = {}
            for key in keys:
                tweet = self._tweets[key]
                row = self._store.get(tweet.row)
                if ours and (tweet.inbound or tweet.author in brands):
                    kept[row] = key
                else:
                    self._store.skip(row, "a tweet outside the brand's threads; see --agent")
            if kept:
                rows, messages = zip(*self._store.in_order(list(kept)), strict=True)
                yield Conversation(kept[rows[0]], messages)

    def _brands(self) -> set[str]:
        counts = Counter(tweet.author for tweet in self._tweets.values() if not tweet.inbound)
        wanted = {agent.casefold().removeprefix("@") for agent in self._options.agents}
        chosen = {brand for brand in counts if not wanted or brand.casefold() in wanted}
        if not counts or (chosen if wanted else len(chosen) == 1):
            return chosen
        named, busiest = ", ".join(self._options.agents), counts.most_common(_MAX_BRANDS_LISTED)
        cause = f"The tweets are from {len(counts):,} brands"
        cause = f"No tweet is by {named}" if wanted else cause
        listed = ", ".join(f"{brand} ({n:,})" for brand, n in busiest)
        raise InputError(f"{cause}. Choose one with --agent. Those with most replies: {listed}.")

    def _threads(self) -> Collection[list[str]]:
        """Group tweets, parents first. Customers who join one thread each get their own."""
        threads: dict[str, _ThreadKey] = {}
        members: defaultdict[_ThreadKey, list[str]] = defaultdict(list)
        for key in self._tweets:
            unplaced: dict[str, _Tweet] = {}
            while key in self._tweets and key not in threads and key not in unplaced:
                unplaced[key] = self._tweets[key]
                key = unplaced[key].parent
            for child, tweet in reversed(unplaced.items()):
                root, customer = threads.get(tweet.parent) or (tweet.parent or child, "")
                threads[child] = (root, tweet.author if tweet.inbound else customer)
                members[threads[child]].append(child)
        return members.values()
