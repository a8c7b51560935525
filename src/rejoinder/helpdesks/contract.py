"""The contract of a help desk's client. It has no way to write to a customer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
    """A transient fault, such as a timeout, outlasted the retries."""


class MalformedError(RejoinderError):
    """The desk sent valid JSON that does not have the documented shape."""


@contextmanager
def reading_position() -> Iterator[None]:
    """Explain a failure to parse a saved position."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, KeyError):
        raise RejoinderError(
            "The saved position at this help desk is damaged. Pull from the start again."
        ) from None


@dataclass(frozen=True)
class DeskOptions:
    """What some desks need besides a URL. The command line makes its flags from these fields."""

    account: int | None = field(
        default=None,
        metadata={"flag": "--account", "metavar": "N", "help": "For Chatwoot: the account's id."},
    )
    agents: Sequence[str] = field(
        default=(),
        metadata={"flag": "--agent", "help": "For IMAP: the team's address or domain. Repeats."},
    )
    folders: Sequence[str] = field(
        default=(), metadata={"flag": "--folder", "help": "For IMAP: a folder to read. Repeats."}
    )

    def __post_init__(self) -> None:
        for name in "agents", "folders":
            given = getattr(self, name) or ()
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))


@dataclass(frozen=True)
class Ticket:
    """A conversation as the desk has it now, not yet cleaned or masked, without our own notes."""

    key: str  # what `Desk.ticket` finds it by
    conversation: Conversation  # with the id that importing the desk's export would give it
    message_keys: tuple[str, ...]  # the desk's id for each message
    noted: frozenset[str] = frozenset()  # the keys of messages that a note of ours answers
    is_open: bool = True
    assignee: str | None = None
    # A template's scope may name the team, or the conversation's inbox, or give either's number.
    team: str | None = None
    team_id: str | None = None
    inbox_id: str | None = None  # or another name for it: Zendesk's brand, or a mail address


@dataclass(frozen=True)
class Page:
    tickets: Sequence[Ticket]
    position: str  # `Desk.changes` goes on from here without missing anything; it holds no secret
    share: float | None = None  # how much is done, if the desk says
    skipped: Mapping[str, int] = field(default_factory=dict)  # by reason


class Desk(Protocol):
    notes_are_drafts: bool  # If so, an agent could send one to the customer.

    @property
    def address(self) -> str:
        """Identifies this account or mailbox. It holds no secret."""

    def check(self) -> bool:
        """Sign in, and say whether any ticket can be seen. From now on, nothing is retried."""

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        """Yield every ticket, with all its messages, that changed after a position.

        Without a position it starts at `since`, or else at the beginning. There is at least one
        page, and a ticket may come again unchanged.
        """

    def open_tickets(self, limit: int) -> Page:
        """Return the open tickets that changed last, whatever their age, without reading the rest.

        From the page's position, `changes` yields what happens after this call.
        """

    def ticket(self, key: str) -> Ticket | None:
        """Fetch a ticket, or None if it is deleted or has no text. Raise if it is unreadable."""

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
class SkipsTickets(Protocol):
    """A desk that fetches tickets one by one, so that one can fail alone."""

    def skip_unreadable(self, report: Callable[[str, RejoinderError], None]) -> None:
        """From now on, leave a ticket that cannot be read out of its page, and report its key."""


@runtime_checkable
class SendsWebhooks(Protocol):
    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        """Check a webhook's signature, and its time if it has one. Header names are lower case."""

    def ticket_in(self, event: object) -> str | None:
        """Return the key of the ticket that a webhook's JSON is about, if it may matter."""
