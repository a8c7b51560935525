"""What every help desk offers. None offers a way to write to a customer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol, runtime_checkable

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import RejoinderError
from rejoinder.core.template import Macro
from rejoinder.helpdesks.notes import Note

MALFORMED = "the help desk's record of the ticket is malformed"  # a reason in `Page.skipped`


class UnavailableError(RejoinderError):
    """A fault that may pass, such as a timeout, and that outlasted the retries."""


class MalformedError(RejoinderError):
    """Sound JSON, but not what the API describes."""


@dataclass(frozen=True)
class Ticket:
    """A conversation as the desk has it now, not yet cleaned or masked, without our own notes."""

    key: str  # what `Desk.ticket` finds it by
    conversation: Conversation  # with the id that importing the desk's export would give it
    message_keys: tuple[str, ...]  # the desk's id for each message
    noted: frozenset[str] = frozenset()  # the keys of messages that a note of ours answers
    is_open: bool = True
    assignee: str | None = None


@dataclass(frozen=True)
class Page:
    tickets: Sequence[Ticket]
    position: str  # `Desk.changes` goes on from here without missing anything; it holds no secret
    share: float | None = None  # how much is done, if the desk says
    skipped: Mapping[str, int] = field(default_factory=dict)  # by reason


class Desk(Protocol):
    notes_are_drafts: bool  # which an agent could send on to the customer

    @property
    def address(self) -> str:
        """Tells this account or mailbox from any other, and holds no secret."""

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        """Yield, whole, every ticket that changed after a position, or else after `since`.

        With neither, that is the whole history. There is at least one page, and a ticket may
        come again unchanged.
        """

    def open_tickets(self, most: int) -> Page:
        """Return the open tickets that changed last, whatever their age, without reading the rest.

        From the page's position, `changes` yields what happens after this call.
        """

    def ticket(self, key: str) -> Ticket | None:
        """Return None if it has been deleted or holds no text. Raise if it cannot be read."""

    def macros(self) -> list[Macro]:
        """Return the saved replies, if the desk has such a thing."""

    def articles(self) -> list[Article] | None:
        """Return the whole help centre, without drafts, or None if the desk has none.

        Raise if any part of it cannot be read. Ids are unique within the desk.
        """

    def post_note(self, ticket: Ticket, message: str, note: Note) -> None:
        """Show a note to agents alone, marked so that `Ticket.noted` then has `message`.

        It is never sent twice: after a fault that may have come too late, it raises.
        """

    def close(self) -> None: ...


@runtime_checkable
class FetchesTicketsApart(Protocol):
    def pass_over_failures(self, tell: Callable[[str, RejoinderError], None]) -> None:
        """From now on, leave a ticket that cannot be read out of its page, and tell its key."""


@runtime_checkable
class SendsWebhooks(Protocol):
    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        """Header names are in lower case. A signature that bears a time must be recent."""

    def ticket_in(self, event: object) -> str | None:
        """Return the key of the ticket that a webhook's JSON is about, if it may matter."""
