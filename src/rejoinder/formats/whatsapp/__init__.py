"""Conversations from WhatsApp's "Export chat", which writes one customer's chat to a text file.

An id comes from the customer's name and the conversation's first message, so that a longer export
extends what is stored. The phone's local time counts as UTC.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import PurePath

from rejoinder.core.conversation import MAX_TEXT_LENGTH, Conversation, Message, format_time
from rejoinder.core.errors import InputError
from rejoinder.formats.dates import DateColumn, parse_time
from rejoinder.formats.decoding import preview, read_lines
from rejoinder.formats.source import ForeignFilesError, ReadLog, ReadOptions, Source, Spool
from rejoinder.formats.whatsapp.lines import Entry, entries, starts_entry
from rejoinder.privacy.senders import as_name
from rejoinder.text.languages import pattern
from rejoinder.text.meaning import is_pleasantry

FORMATS = ("whatsapp",)

# A conversation ends at a pause, if the customer greets anew or it has gone on for long.
_MIN_PAUSE, _PAUSE_BEFORE_GREETING, _LONG = (timedelta(days=days) for days in (1, 3, 14))
_GREETING = pattern(r"\W*<whatsapp.greetings>\b", re.I)
_THANKS = pattern(r"\b<courtesy.thanks>\b", re.I)
_CHAT_NAME = re.compile(r"(?:_chat|whatsapp).*\.txt", re.I)
_NOT_CHATS = (".log", ".csv", ".tsv")  # Their lines may start with a time too.
_NO_AGENT = "a chat in which no agent writes; add their name with --agent"
_MAX_AUTHORS_LISTED = 8


def looks_like_chat(name: str, start: str) -> bool:
    """Say whether a file of this name, which starts with this text, is a chat."""
    lines = start.splitlines()[: 20 if _CHAT_NAME.search(PurePath(name).name) else 1]
    return not name.lower().endswith(_NOT_CHATS) and any(map(starts_entry, lines))


def without_attachments(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> list[Source]:
    """Leave out the files that were sent in a chat, so that an invoice is not taken for history."""
    attached: set[PurePath] = set()
    for source in sources if len(sources) > 1 else ():
        if not source.name.lower().endswith(".txt"):
            continue
        if looks_like_chat(source.name, preview(source, options.encoding).lstrip()):
            found = entries(read_lines(source, options.encoding, ReadLog()))
            attached |= {PurePath(source.name).parent / e.attachment for e in found if e.attachment}
    if not attached:
        return list(sources)
    kept = []
    for source in sources:
        # An attachment may itself be an archive, as a Word document is.
        path = PurePath(source.name)
        if not attached.isdisjoint([path, *path.parents]):
            log.skip("a file that was sent in a WhatsApp chat", source.name)
            log.meter.advance(source.size)
        else:
            kept.append(source)
    return kept


def read_chats(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    """Read every chat before the first conversation, since one may show how all write dates."""
    team = {*map(_key, options.agents)}
    chats: list[tuple[DateColumn, int, str | None]] = []  # with the spool's index and the order
    authors: Counter[str] = Counter()  # with the chats in which each writes
    with closing(Spool()) as spool:
        for source in sources:
            if not (chat := _read(source, options, log)):
                continue
            authors.update(dict.fromkeys((entry.author for entry in chat), 1))
            dates = DateColumn(source.name, log.notice)
            for entry in chat:
                dates.see(entry.time, entry.line)
            chats.append((dates, spool.add(tuple(map(tuple, chat))), dates.proven or _order(chat)))
        if authors and team.isdisjoint(map(_key, authors)):
            problem = _explain_no_agent(authors, options)
            if any(_CHAT_NAME.search(source.name) for source in sources):
                raise InputError(problem)
            for source in sources:  # It may be a log that lay beside another export.
                log.skip(_NO_AGENT, source.name)
            raise ForeignFilesError(problem)
        orders = {order for _, _, order in chats if order}
        usual = orders.pop() if len(orders) == 1 else None
        for dates, index, order in log.meter.storing(chats):
            dates.settle(options.dates or order or usual)
            messages = [_message(Entry._make(entry), team, dates) for entry in spool.get(index)]
            customers = [
                *dict.fromkeys(m.author or m.contact for m in messages if m.role != "agent")
            ]
            if len(customers) > 1 and all(message.role != "agent" for message in messages):
                log.skip(_NO_AGENT, dates.name)
            elif not customers:
                log.skip("a chat in which no customer writes", dates.name)
            else:
                for part in _split(messages):
                    yield Conversation(_id(customers[0] or "", part[0]), tuple(part))


def _read(source: Source, options: ReadOptions, log: ReadLog) -> list[Entry]:
    """Return the entries in which someone typed something."""
    found = [*entries(read_lines(source, options.encoding, log, meter=log.meter))]
    if not found:
        log.skip("not a WhatsApp chat; leave out --format", source.name)
        return []
    log.formats["whatsapp"] += 1
    typed = []
    for entry in found:
        if not entry.text:
            log.skip("a picture, a file, a deleted message or a notice", source.name, entry.line)
        elif len(entry.text) > MAX_TEXT_LENGTH:
            reason = f"a message of over {MAX_TEXT_LENGTH:,} characters; shorten it"
            log.skip(reason, source.name, entry.line)
        else:
            typed.append(entry)
    return typed


def _order(chat: Sequence[Entry]) -> str | None:
    """Return the order of day and month, if only one of them makes the days run forward."""
    days = dict.fromkeys(entry.time.partition(" ")[0] for entry in chat)
    fitting = []
    for order in "day-first", "month-first":
        read = [parse_time(day, order == "day-first") for day in days]
        if all(a and b and a < b for a, b in pairwise(read)):
            fitting.append(order)
    return fitting[0] if len(fitting) == 1 else None


def _explain_no_agent(authors: Counter[str], options: ReadOptions) -> str:
    cause = "A WhatsApp chat does not say who the agent is"
    if options.agents:
        cause = f"No WhatsApp message is by {', '.join(options.agents)}"
    listed = ", ".join(name for name, _ in authors.most_common(_MAX_AUTHORS_LISTED))
    return (
        f"{cause}. Give your team's name as the chat writes it, with --agent NAME. "
        f"The authors, with those in most chats first, are: {listed}."
    )


def _key(author: str) -> str:
    """Spell a name or a phone number in one way. A name may be only an emoji."""
    return as_name(author) or author


def _message(entry: Entry, team: set[str], dates: DateColumn) -> Message:
    moment, key = dates.parse(entry.time, entry.line), _key(entry.author)
    is_number = key.isdigit() and entry.author.startswith("+")
    return Message(
        role="agent" if key in team else "customer",
        text=entry.text,
        author=None if is_number else entry.author,
        time=format_time(moment) if moment else None,
        contact=f"+{key}" if is_number else None,
    )


def _split(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Cut a chat into conversations. No cut looks ahead, so a longer export has the same ones."""
    part: list[Message] = []
    for message in messages:
        if part and _starts_anew(part, message):
            yield part
            part = []
        part.append(message)
    yield part


def _starts_anew(part: Sequence[Message], message: Message) -> bool:
    if not (part[0].time and part[-1].time and message.time):
        return False
    first, last, now = map(datetime.fromisoformat, (part[0].time, part[-1].time, message.time))
    if now - last < _MIN_PAUSE or all(earlier.role != "agent" for earlier in part):
        return False
    if message.role == "agent":
        return now - last >= _LONG and (part[-1].role == "agent" or _only_thanks(part[-1].text))
    if now - last >= _PAUSE_BEFORE_GREETING and _GREETING.match(message.text):
        return bool(not _THANKS.search(message.text) or "?" in message.text or now - first >= _LONG)
    return now - first >= _LONG and not _only_thanks(message.text)


def _only_thanks(text: str) -> bool:
    """Say whether a text closes a matter, as "Ok" and "Thanks, it arrived" do."""
    if "?" in text or _GREETING.match(text):
        return False
    return is_pleasantry(text) or (len(text) < 60 and bool(_THANKS.search(text)))


def _id(customer: str, first: Message) -> str:
    """Name a conversation by its customer and its opening, since the file's name says nothing."""
    opening = " ".join([customer, (first.time or "")[:16], *first.text.split()])
    return f"whatsapp-{hashlib.sha256(opening.encode()).hexdigest()[:12]}"
