"""What help desks share: tickets, messages and people that arrive apart and are joined by id."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from operator import attrgetter
from typing import ClassVar

from rejoinder.core.conversation import (
    MAX_TEXT_LENGTH,
    Conversation,
    Message,
    Record,
    Role,
    known_time,
)
from rejoinder.core.errors import InputError
from rejoinder.formats.records.fields import moment, text
from rejoinder.formats.records.native import Format, Place
from rejoinder.text.html import html_to_text
from rejoinder.text.markdown import markdown_to_text

_FIELDS = attrgetter(*(part.name for part in fields(Message)))
KeyedMessage = tuple[str, Message]


@dataclass(frozen=True, slots=True)
class Post:
    """A message as a help desk gives it, its fields not yet checked."""

    role: Role
    time: object
    plain: object = None
    html: object = None
    author: object = None
    contact: object = None
    is_markdown: bool = False  # of `plain`


@dataclass(slots=True)
class PendingTicket:
    """What has been read of a ticket so far."""

    place: Place
    subject: str = ""
    tags: tuple[str, ...] = ()
    inbox: str = ""
    channel: str = ""
    status: str = ""
    url: str | None = None
    requester: str = ""
    created: str | None = None
    opening: int | None = None  # in the spool, if the desk keeps it apart from the messages
    messages: dict[str, int] = field(default_factory=dict)  # indexes in the spool, by id
    has_history: bool = False  # false while it is known only from a list of tickets


@dataclass(eq=False)
class DeskFormat(Format):
    """Collects a help desk's records, and joins them once every file has been read."""

    remedy: ClassVar[str]  # how to get the messages that a list of tickets leaves out
    tickets: dict[str, PendingTicket] = field(default_factory=dict)
    people: dict[str, tuple[str, str]] = field(default_factory=dict)  # name and address, by id

    @abstractmethod
    def collect(self, record: Record, place: Place) -> None:
        """Take in a ticket, a page of messages or a person."""

    @abstractmethod
    def post(self, record: Record) -> Post | None:
        """Read a message, or return None for one that was deleted or never sent."""

    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        self.collect(record, place)
        return ()

    def ticket(self, id: object, place: Place, created: object = None) -> PendingTicket:
        """Return the ticket with this id. `created` tells it from another account's."""
        if not text(id):
            self.log.skip("the record names no ticket; export it with its ids", *place)
            return PendingTicket(place)
        ticket, time = self.tickets.setdefault(text(id), PendingTicket(place)), moment(created)
        if time and ticket.created not in (None, time) and ticket.place.source != place.source:
            raise InputError(
                f"{ticket.place.source} and {place.source} each have a different ticket "
                f"{text(id)!r:.40}, so nothing tells whose the other records are. Import each "
                "account's files with a command of its own."
            )
        ticket.created = ticket.created or time
        return ticket

    def add_person(self, id: object, name: object, address: object) -> None:
        if text(id):
            known_name, known_address = self.people.get(text(id), ("", ""))
            self.people[text(id)] = text(name) or known_name, text(address) or known_address

    def add(self, ticket: PendingTicket, records: object, place: Place) -> None:
        """Add a list of messages. One that is there already, from another page, is replaced."""
        if not isinstance(records, list):
            return
        ticket.has_history = True
        for record in records:
            if not isinstance(record, dict):
                self.log.skip("a message is not a JSON object; export the ticket again", *place)
            elif self.has_unknown_sender(record):
                self.log.skip("the sender's type is not one of the help desk's; mend it", *place)
            elif not (post := self.post(record)):
                self.log.skip("the message was deleted or is an unsent draft", *place)
            elif message := self.message(post, place):
                ticket.messages[text(record.get("id")) or _digest(message)] = self.store(message)

    def has_unknown_sender(self, record: Record) -> bool:
        """Say whether the sender's type is none that the help desk documents."""
        return False

    def message(self, post: Post, place: Place) -> Message | None:
        html, plain = text(post.html), text(post.plain)
        if len(html or plain) > MAX_TEXT_LENGTH:
            self.log.skip(f"the message is over {MAX_TEXT_LENGTH:,} characters; shorten it", *place)
            return None
        raw = html if (converted := html and html_to_text(html)) else None
        if post.is_markdown and (seen := markdown_to_text(plain, is_message=True)) != plain:
            plain, raw = seen, plain  # By `raw`, merging knows a copy that was stored as Markdown.
        if not (converted or plain).strip():
            if post.role != "system":
                self.log.skip("the message has no text, as with a bare attachment", *place)
            return None
        time = moment(post.time)
        if post.time and not time:
            self.log.notice(f"{place.source} has times that are not ISO 8601; they were left out.")
        return Message(
            role=post.role,
            text=converted or plain,
            author=text(post.author) or None,
            time=time and known_time(datetime.fromisoformat(time)),
            contact=text(post.contact) or None,
            raw=raw,
        )

    def store(self, message: Message) -> int:
        return self.spool.add(_FIELDS(message))

    def load(self, index: int) -> Message:
        return Message(*self.spool.get(index))

    def set_opening(self, ticket: PendingTicket, post: Post, place: Place) -> None:
        message = self.message(post, place)
        ticket.opening = self.store(message) if message else None

    def history(self, ticket: PendingTicket) -> list[KeyedMessage]:
        by_id = sorted(ticket.messages.items(), key=lambda item: _numeric(item[0]))
        keyed = [(id, self.load(index)) for id, index in by_id]
        if all(message.time for _, message in keyed):
            keyed.sort(key=lambda item: item[1].time or "")
        return [("opening", self.load(ticket.opening)), *keyed] if ticket.opening else keyed

    def finish(self) -> Iterator[Conversation]:
        return (conversation for conversation, _ in self.finish_with_keys())

    def finish_with_keys(self) -> Iterator[tuple[Conversation, tuple[str, ...]]]:
        """Yield each conversation with the desk's ids for its messages."""
        tickets = self.tickets.values()
        if tickets and not any(ticket.has_history for ticket in tickets):
            source = next(iter(tickets)).place.source
            raise InputError(f"{source} lists tickets without their messages. {self.remedy}")
        for id, ticket in self.log.meter.storing(self.tickets.items()):
            history = self.history(ticket)
            messages = tuple(self._with_author(message) for _, message in history)
            if not messages:
                self.log.skip("the ticket has no message text; export its messages", *ticket.place)
                continue
            if not ticket.has_history:
                self.log.notice(f"Some tickets came with their first message only. {self.remedy}")
            conversation = Conversation(
                id=id,
                messages=messages,
                subject=ticket.subject or None,
                tags=ticket.tags,
                inbox=ticket.inbox or None,
                status=ticket.status or None,
                url=ticket.url,
            )
            yield conversation, tuple(key for key, _ in history)

    def _with_author(self, message: Message) -> Message:
        name, address = self.people.get(message.contact or "", ("", ""))
        author, contact = message.author or name or None, address or message.contact
        return replace(message, author=author, contact=contact)


def _digest(message: Message) -> str:
    return hashlib.sha256(f"{message.time} {message.text}".encode()).hexdigest()[:32]


def _numeric(id: str) -> tuple[int, str]:
    """Sort 9 before 10, and leave other ids in the order in which they came."""
    return (len(id), id) if id.isdigit() else (0, "")
