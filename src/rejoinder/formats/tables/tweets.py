"""Conversations from Kaggle's Customer Support on Twitter, in which a tweet names its parent."""

import html
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rejoinder.core.conversation import Conversation, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.formats.tables.cells import BadRowError, flag, identifier, message_text
from rejoinder.formats.tables.entries import Entries, Entry
from rejoinder.formats.tables.table import Table

_BRANDS_LISTED = 10
_FIELDS = ("tweet_id", "in_response_to_tweet_id", "contact", "inbound", "text", "time")
Thread = tuple[str, str]  # the tweet at the root, and the customer being served


class _Tweet(NamedTuple):
    parent: str
    author: str
    inbound: bool
    slot: int


class Tweets:
    def __init__(self, entries: Entries, options: ReadOptions, log: ReadLog) -> None:
        self._entries, self._options, self._log = entries, options, log
        self._tweets: dict[str, _Tweet] = {}
        self._handles: dict[str, str] = {}  # the first spelling of each, as case does not matter

    def add(self, table: Table) -> None:
        number, dates = self._entries.start_table(table.name)
        places = [table.column(field) for field in _FIELDS]
        for line, cells in table.rows:
            key, parent, author, direction, text, time = (cells[at] for at in places)
            try:
                key, parent, author = identifier(key), identifier(parent), identifier(author)
                if (inbound := flag(direction)) is None or not key or not author:
                    raise BadRowError("a tweet without its id, author or direction; repair the row")
                text = html.unescape(message_text(text))
            except BadRowError as reason:
                self._log.skip(str(reason), table.name, line)
                continue
            dates.see(time, line)
            author = self._handles.setdefault(author.casefold(), author)
            role: Role = "customer" if inbound else "agent"
            entry = Entry(number, line, role, text, "" if inbound else author, author, time)
            self._tweets[key] = _Tweet(parent, author, inbound, self._entries.add(entry))
        dates.settle(self._options.dates)

    def conversations(self) -> Iterator[Conversation]:
        brands = self._brands()
        for keys in self._log.meter.storing(self._threads()):
            ours = any(self._tweets[key].author in brands for key in keys)
            kept: dict[Entry, str] = {}
            for key in keys:
                tweet = self._tweets[key]
                entry = self._entries.get(tweet.slot)
                if ours and (tweet.inbound or tweet.author in brands):
                    kept[entry] = key
                else:
                    self._entries.skip(entry, "a tweet outside the brand's threads; see --agent")
            if kept:
                entries, messages = zip(*self._entries.in_order(list(kept)), strict=True)
                yield Conversation(kept[entries[0]], messages)

    def _brands(self) -> set[str]:
        counts = Counter(tweet.author for tweet in self._tweets.values() if not tweet.inbound)
        wanted = {agent.casefold().removeprefix("@") for agent in self._options.agents}
        chosen = {brand for brand in counts if not wanted or brand.casefold() in wanted}
        if not counts or (chosen if wanted else len(chosen) == 1):
            return chosen
        cause = (
            f"No tweet is by {', '.join(self._options.agents)}"
            if wanted
            else f"The tweets are from {len(counts):,} brands"
        )
        listed = ", ".join(f"{brand} ({n:,})" for brand, n in counts.most_common(_BRANDS_LISTED))
        raise InputError(f"{cause}. Choose one with --agent. Those with most replies: {listed}.")

    def _threads(self) -> Collection[list[str]]:
        """Group tweets, parents first. Customers who join one thread each get their own."""
        threads: dict[str, Thread] = {}
        members: defaultdict[Thread, list[str]] = defaultdict(list)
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
