"""What `watch` and a webhook both do with a ticket: suggest once, then learn from the answer.

A message is claimed in the database before its note is posted, so that only one process posts it.
If that one fails or dies, the claim falls due, and the desk is asked whether the note arrived.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rejoinder.core.answer import Answers
from rejoinder.core.conversation import Conversation, Suggestion, now
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.feedback import Feedback
from rejoinder.helpdesks.contract import Ticket
from rejoinder.helpdesks.exchanges import CleanedTicket, Exchange, closest, hashed
from rejoinder.helpdesks.notes import Note, PublicNoteError
from rejoinder.replies.suggest import Suggester
from rejoinder.store.articles import sources as article_sources
from rejoinder.store.conversations import find as find_conversation
from rejoinder.store.desks import WatchedMessage, WatchedMessages
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.merging import Saver
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.feedback import is_recorded, record_within
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL
from rejoinder.workspace.suggesting import LiveState

_CLAIM_SECONDS = 30 * 60  # longer than a post can take, with its waits for a rate limit
_QUICK_FAILURE_SECONDS = 10  # After a slower one, such as a timeout, the note may yet arrive.
_MAX_MINUTES_BETWEEN_TRIES = 60
_MAX_RETRIES_PER_POLL = 50
_MAX_SHOWN = 18  # the suggestions of six notes; feedback may name only twenty


@dataclass(frozen=True)
class Event:
    """What became of a message. "suggested" stands for "noted" in a dry run or shadow mode."""

    kind: Literal["noted", "suggested", "silent", "recorded", "failed"]
    ticket: str | None  # its key; none if a whole poll failed
    note: Note = field(default_factory=Note)
    problem: str | None = None


@dataclass(frozen=True)
class WatchOptions:
    dry_run: bool = False
    shadow: bool = False
    always: bool = False
    model: str = DEFAULT_MODEL

    def __post_init__(self) -> None:
        if self.dry_run and self.shadow:
            raise InputError("--dry-run records nothing and --shadow records. Choose one.")


class TicketHandler:
    """Posts notes and records answers. Each thread needs its own, but they may share a desk."""

    def __init__(
        self,
        folder: Folder,
        state: LiveState,
        desk: DeskConnection,
        options: WatchOptions,
        report: Callable[[Event], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.folder, self.desk, self.options, self.report = folder, desk, options, report
        self._state, self._clock = state, clock
        self._printed: set[tuple[str, str]] = set()  # by a dry run, which stores nothing

    def begin(self, moment: str | None = None) -> None:
        """Record when shadow mode first ran, by default now. Only later answers are compared."""
        if self.options.shadow:
            with self.folder.database().writing() as connection:
                if "shadow_began" not in self.desk.recall(connection):
                    self.desk.remember(connection, shadow_began=moment or now())

    def suggester(self) -> Suggester | None:
        """Return the suggester, or None if there is no model and articles can do without."""
        try:
            return self._state.suggester(self.options.model)
        except InputError:
            if self.options.shadow or self.options.model != DEFAULT_MODEL:
                raise
            if not self.folder.read(article_sources):
                raise
        return None

    def handle(self, ticket: Ticket) -> None:
        """Record a ticket's new answers, and post a note if its customer is waiting.

        A fault of this ticket alone is reported. Others, such as the database's, are raised.
        """
        with self._isolated(ticket.key):
            cleaned = self._clean(ticket)
            if cleaned and not self.options.dry_run:
                self._record_answers(cleaned)
            if cleaned and (exchange := cleaned.waiting) and exchange.last not in ticket.noted:
                self._handle_waiting(cleaned, exchange)

    def postpone(self, ticket: str, error: RejoinderError) -> None:
        """Come back later to a ticket that cannot be read now."""
        if not self.options.dry_run:
            unread = WatchedMessage(ticket, "", "posting", Conversation(ticket, ()), {}, False)
            with self._table(to_write=True) as table:
                if "" not in table.of(ticket):
                    table.add(unread)
        self.report(Event("failed", ticket, problem=str(error)))

    def overdue(self) -> list[WatchedMessage]:
        """Return the postponed tickets, and the messages whose notes may never have arrived."""
        if self.options.dry_run:
            return []
        with self._table() as table:
            return table.due(self._clock(), _MAX_RETRIES_PER_POLL)

    def retry(self, watched: WatchedMessage) -> None:
        """Claim one of `overdue` again, and do what is still to be done for it."""
        with self._table(to_write=True) as table:
            if not table.replace(watched, watched := self._claimed(watched)):
                return
        with self._isolated(watched.ticket):
            try:
                ticket = self.desk.client.ticket(watched.ticket)  # after the claim, so it is fresh
            except RejoinderError as error:
                self._failed(watched, error, may_arrive=False)
                return
            if watched.message:
                self._post_again(ticket, watched)
                return
            if ticket:
                self.handle(ticket)
            with self._table(to_write=True) as table:
                table.remove(watched)

    def _post_again(self, ticket: Ticket | None, watched: WatchedMessage) -> None:
        cleaned = ticket and self._clean(ticket)
        exchange = cleaned.waiting if cleaned else None
        if cleaned:  # An answer may have come that no poll has shown yet.
            self._record_answers(cleaned)
        if ticket and watched.message in ticket.noted:
            self._change(watched, state="waiting")
        elif not (cleaned and exchange and exchange.last == watched.message):
            self._change(watched, state="settled", offered={})
        elif note := self._note(cleaned, exchange):
            self._post(cleaned, watched, note)
        else:
            self._change(watched, state="waiting", offered={}, spoke=False)

    def _clean(self, ticket: Ticket) -> CleanedTicket | None:
        """Clean a ticket and give it its stored id. Return None if `forget` covers it."""
        cleaned = CleanedTicket.of(ticket)
        with self.folder.database().reading() as connection:
            prefix = self.desk.recall(connection).get("prefix", "")
            saver = Saver(connection, Forgotten(connection).covers, prefix, self.desk.key)
            named = saver.name(cleaned.conversation)
        return replace(cleaned, conversation=named) if named else None

    def _handle_waiting(self, cleaned: CleanedTicket, exchange: Exchange) -> None:
        key = cleaned.ticket.key
        with self._table() as table:
            if exchange.last in table.of(key) or (key, exchange.last) in self._printed:
                return
        watched, note = self._prepare(cleaned, exchange)
        is_posted = bool(note) and not (self.options.shadow or self.options.dry_run)
        if self.options.dry_run:
            self._printed.add((key, exchange.last))
        elif not self._add(cleaned, watched := self._claimed(watched) if is_posted else watched):
            return
        if is_posted:
            self._post(cleaned, watched, note)
        else:
            self.report(Event("suggested" if note else "silent", key, note))

    def _post(self, cleaned: CleanedTicket, watched: WatchedMessage, note: Note) -> None:
        start = self._clock()
        try:
            self.desk.client.post_note(cleaned.ticket, watched.message, note)
        except PublicNoteError:
            self._change(watched, state="settled", offered={})
            raise
        except RejoinderError as error:
            self._failed(watched, error, may_arrive=self._clock() - start > _QUICK_FAILURE_SECONDS)
            return
        self._change(watched, state="waiting", offered=hashed(note.suggestions))
        self.report(Event("noted", watched.ticket, note))

    def _failed(self, watched: WatchedMessage, error: RejoinderError, *, may_arrive: bool) -> None:
        if not may_arrive:
            minutes = min(2 ** min(watched.attempts - 1, 10) - 1, _MAX_MINUTES_BETWEEN_TRIES)
            self._change(watched, due=int(self._clock()) + 60 * minutes)
        self.report(Event("failed", watched.ticket, problem=str(error)))

    def _record_answers(self, cleaned: CleanedTicket) -> None:
        """Record each answer that an agent has given since the ticket was last seen."""
        with self._table() as table:
            known = table.of(cleaned.ticket.key)
        for exchange in (exchange for exchange in cleaned.exchanges if exchange.answer):
            own = [known[key] for key in exchange.asked if key in known]
            unsettled = [watched for watched in own if watched.state != "settled"]
            if self.options.shadow:
                is_new = self._record_verdict(cleaned, exchange, own)
            else:
                is_new = bool(unsettled) and self._record_feedback(cleaned, exchange, unsettled)
            if is_new:
                self.report(Event("recorded", cleaned.ticket.key))

    def _record_feedback(
        self, cleaned: CleanedTicket, exchange: Exchange, unsettled: Sequence[WatchedMessage]
    ) -> bool:
        """Record an agent's answer as feedback, and say whether it was new."""
        assert exchange.answer
        noted = cleaned.ticket.noted
        seen = [each for each in unsettled if each.state == "waiting" or each.message in noted]
        shown = dict([pair for watched in seen for pair in watched.offered.items()][-_MAX_SHOWN:])
        request, sent = cleaned.request(exchange), exchange.answer.text
        batch = [Feedback(request, "shown", tuple(shown), text=sent)]
        if best := closest(shown, sent):  # Recording tells "used" from "edited".
            used = Feedback(request, "used", tuple(shown), best, sent)
            batch = [Feedback(request, "shown", tuple(shown)), used]
        suggester, recent = self.suggester(), self._state.feedback()
        with self._table(to_write=True) as table:
            if not all(table.replace(each, _settled(each)) for each in unsettled):
                table.connection.rollback()
                return False
            asked = [request.messages[index] for index in exchange.asked.values()]
            ids = {cleaned.conversation.id, cleaned.ticket.conversation.id}  # ours, and the desk's
            is_known = any(is_recorded(table.connection, id, asked, exchange.answer) for id in ids)
            if is_known or not suggester:
                return False
            record_within(table.connection, suggester, recent, batch)
        return True

    def _record_verdict(
        self, cleaned: CleanedTicket, exchange: Exchange, own: Sequence[WatchedMessage]
    ) -> bool:
        """In shadow mode, record whether a suggestion was close, and say whether this is new.

        As in `evaluate`, only the suggestions for the last message of a run count.
        """
        assert exchange.answer
        last = next((watched for watched in own if watched.message == exchange.last), None)
        if last and last.state == "settled":
            return False
        if not (own or self._is_unseen(cleaned, exchange)):
            return False
        watched = last or self._prepare(cleaned, exchange)[0]
        was_close = bool(closest(watched.offered, exchange.answer.text))
        verdict = replace(_settled(watched), was_close=was_close)
        with self._table(to_write=True) as table:
            for earlier in (each for each in own if each is not last):
                table.replace(earlier, _settled(earlier))
            if last:
                return table.replace(last, verdict)
        return self._add(cleaned, verdict)

    def _is_unseen(self, cleaned: CleanedTicket, exchange: Exchange) -> bool:
        """Say whether the model cannot have learned an answer: it is recent and not yet pulled."""
        assert exchange.answer
        with self.folder.database().reading() as connection:
            began = self.desk.recall(connection).get("shadow_began") or now()
            if (exchange.answer.time or "") <= began:
                return False
            stored = find_conversation(connection, cleaned.conversation.id)
        pulled = {(message.time, message.text) for message in stored.messages} if stored else ()
        return (exchange.answer.time, exchange.answer.text) not in pulled

    def _prepare(self, cleaned: CleanedTicket, exchange: Exchange) -> tuple[WatchedMessage, Note]:
        note = self._note(cleaned, exchange)
        compared = note.suggestions
        if self.options.shadow:  # `evaluate` also says how it does with silence turned off.
            compared = self._suggest(cleaned, exchange, always=True)
        owner, key = cleaned.owner(exchange), cleaned.ticket.key
        spoke = bool(note.suggestions)
        return WatchedMessage(key, exchange.last, "waiting", owner, hashed(compared), spoke), note

    def _note(self, cleaned: CleanedTicket, exchange: Exchange) -> Note:
        suggestions = self._suggest(cleaned, exchange, self.options.always)
        answers = Answers() if self.options.shadow else self._answers(cleaned, exchange)
        return Note.of(suggestions, answers, is_draft=self.desk.client.notes_are_drafts)

    def _answers(self, cleaned: CleanedTicket, exchange: Exchange) -> Answers:
        """Find what any agent may see. A damaged index is reported."""
        request, answering = cleaned.request(exchange), self._state.answering
        try:
            found = answering.answers(request, always=self.options.always, role="agent")
            damage = answering.damage()
        except RejoinderError as error:
            found, damage = Answers(), str(error)
        if damage:
            self.report(Event("failed", cleaned.ticket.key, problem=damage))
        return found

    def _suggest(
        self, cleaned: CleanedTicket, exchange: Exchange, always: bool
    ) -> list[Suggestion]:
        if not self.suggester():
            return []
        return self._state.suggest(cleaned.request(exchange), always, self.options.model)

    def _claimed(self, watched: WatchedMessage) -> WatchedMessage:
        due = int(self._clock()) + _CLAIM_SECONDS
        return replace(watched, state="posting", attempts=watched.attempts + 1, due=due)

    def _add(self, cleaned: CleanedTicket, watched: WatchedMessage) -> bool:
        """Store a message. Return False if another process has, or `forget` came meanwhile."""
        with self._table(to_write=True) as table:
            is_forgotten = Forgotten(table.connection).covers(cleaned.conversation)
            if is_forgotten or watched.message in table.of(watched.ticket):
                return False
            table.add(watched)
        return True

    def _change(self, watched: WatchedMessage, **changes: Any) -> None:
        with self._table(to_write=True) as table:
            table.replace(watched, replace(watched, **changes))

    @contextmanager
    def _table(self, *, to_write: bool = False) -> Iterator[WatchedMessages]:
        database = self.folder.database()
        with database.writing() if to_write else database.reading() as connection:
            yield WatchedMessages(connection, self.desk.key, self.options.shadow)

    @contextmanager
    def _isolated(self, ticket: str) -> Iterator[None]:
        """Report an unexpected exception, so that the other tickets go on."""
        try:
            yield
        except (RejoinderError, OSError):
            raise
        except Exception as error:  # Its message may quote the customer.
            problem = f"A fault in Rejoinder ({type(error).__name__})."
            self.report(Event("failed", ticket, problem=problem))


def _settled(watched: WatchedMessage) -> WatchedMessage:
    return replace(watched, state="settled", offered={})
