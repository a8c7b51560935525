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
from rejoinder.helpdesks.notes import Note, PublicNoteError
from rejoinder.replies.suggest import Suggester
from rejoinder.store import articles, browsing
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.saving import Saver
from rejoinder.store.watched_messages import WatchedMessage, WatchedMessages
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.overlap import CLOSE, f1, numbered
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words
from rejoinder.workspace.desks import DeskConnection
from rejoinder.workspace.exchanges import Exchange, Thread
from rejoinder.workspace.feedback import is_recorded, record_within
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL
from rejoinder.workspace.suggesting import LiveState

_CLAIM_SECONDS = 30 * 60  # longer than a post can take, with its waits for a rate limit
_PROMPT_SECONDS = 10  # After a slower failure, such as a timeout, the note may yet arrive.
_MAX_MINUTES_BETWEEN_TRIES = 60
_RETRIED_AT_ONCE = 50
_MAX_SHOWN = 18

Kind = Literal["noted", "suggested", "silent", "recorded", "failed"]


@dataclass(frozen=True)
class Event:
    kind: Kind  # "suggested" is in a dry run or in the shadow
    ticket: str | None  # its key; none if a whole poll failed
    note: Note = field(default_factory=Note)
    problem: str | None = None

    @property
    def suggestions(self) -> Sequence[Suggestion]:
        return self.note.suggestions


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
    """For one thread. Any number of attendants may share a workspace and a desk."""

    def __init__(
        self,
        folder: Folder,
        current: LiveState,
        link: DeskConnection,
        manner: WatchOptions,
        report: Callable[[Event], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.link, self.manner, self.report = link, manner, report
        self._folder, self._current, self._clock = folder, current, clock
        self._printed: set[tuple[str, str]] = set()  # A dry run's only memory.

    def begin(self, moment: str | None = None) -> None:
        """Only answers after the first such moment, by default now, count in the shadow."""
        if self.manner.shadow:
            with self._folder.database().writing() as connection:
                if "shadow_began" not in self.link.recall(connection):
                    self.link.remember(connection, shadow_began=moment or now())

    def suggester(self) -> Suggester | None:
        """Return the suggester, or None if there is no model and articles can do without."""
        try:
            return self._current.suggester(self.manner.model)
        except InputError:
            if self.manner.shadow or self.manner.model != DEFAULT_MODEL:
                raise
            with self._folder.database().reading() as connection:
                if not articles.sources(connection):
                    raise
        return None

    def attend(self, ticket: Ticket) -> None:
        """Raise only what would befall every other ticket too, such as a database's fault."""
        with self._apart(ticket.key):
            thread = self._thread(ticket)
            if thread and not self.manner.dry_run:
                self._settle(thread)
            if thread and (exchange := thread.waiting) and exchange.last not in ticket.noted:
                self._take_up(thread, exchange)

    def postpone(self, ticket: str, error: RejoinderError) -> None:
        """Come back later to a ticket that cannot be read now."""
        if not self.manner.dry_run:
            with self._cases(to_write=True) as cases:
                if "" not in cases.of(ticket):
                    cases.add(
                        WatchedMessage(ticket, "", "posting", Conversation(ticket, ()), {}, False)
                    )
        self.report(Event("failed", ticket, problem=str(error)))

    def overdue(self) -> list[WatchedMessage]:
        """Return the postponed tickets, and the cases whose notes may never have arrived."""
        if self.manner.dry_run:
            return []
        with self._cases() as cases:
            return cases.due(self._clock(), _RETRIED_AT_ONCE)

    def retry(self, case: WatchedMessage) -> None:
        with self._cases(to_write=True) as cases:
            if not cases.replace(case, case := self._claimed(case)):
                return
        with self._apart(case.ticket):
            try:
                ticket = self.link.desk.ticket(case.ticket)  # only now, lest it be out of date
            except RejoinderError as error:
                self._failed(case, error, may_arrive=False)
                return
            if case.message:
                self._post_again(ticket, case)
                return
            if ticket:
                self.attend(ticket)
            with self._cases(to_write=True) as cases:
                cases.remove(case)

    def _post_again(self, ticket: Ticket | None, case: WatchedMessage) -> None:
        thread = ticket and self._thread(ticket)
        exchange = thread.waiting if thread else None
        if thread:  # An answer may have come that no poll has shown yet.
            self._settle(thread)
        if ticket and case.message in ticket.noted:
            self._change(case, state="waiting")
        elif not (thread and exchange and exchange.last == case.message):
            self._change(case, state="settled", offered={})
        elif note := self._note(thread, exchange):
            self._post(thread, case, note)
        else:
            self._change(case, state="waiting", offered={}, spoke=False)

    def _thread(self, ticket: Ticket) -> Thread | None:
        """Return None for a ticket that `forget` covers."""
        thread = Thread.of(ticket)
        with self._folder.database().reading() as connection:
            prefix = self.link.recall(connection).get("prefix", "")
            saver = Saver(connection, Forgotten(connection).covers, prefix, self.link.key)
            named = saver.name(thread.conversation)
        return replace(thread, conversation=named) if named else None

    def _take_up(self, thread: Thread, exchange: Exchange) -> None:
        key = thread.ticket.key
        with self._cases() as cases:
            if exchange.last in cases.of(key) or (key, exchange.last) in self._printed:
                return
        case, note = self._case(thread, exchange)
        is_posted = bool(note) and not (self.manner.shadow or self.manner.dry_run)
        if self.manner.dry_run:
            self._printed.add((key, exchange.last))
        elif not self._add(thread, case := self._claimed(case) if is_posted else case):
            return
        if is_posted:
            self._post(thread, case, note)
        else:
            self.report(Event("suggested" if note else "silent", key, note))

    def _post(self, thread: Thread, case: WatchedMessage, note: Note) -> None:
        start = self._clock()
        try:
            self.link.desk.post_note(thread.ticket, case.message, note)
        except PublicNoteError:
            self._change(case, state="settled", offered={})
            raise
        except RejoinderError as error:
            self._failed(case, error, may_arrive=self._clock() - start > _PROMPT_SECONDS)
            return
        self._change(case, state="waiting", offered=_hashed(note.suggestions))
        self.report(Event("noted", case.ticket, note))

    def _failed(self, case: WatchedMessage, error: RejoinderError, *, may_arrive: bool) -> None:
        if not may_arrive:
            minutes = min(2 ** min(case.attempts - 1, 10) - 1, _MAX_MINUTES_BETWEEN_TRIES)
            self._change(case, due=int(self._clock()) + 60 * minutes)
        self.report(Event("failed", case.ticket, problem=str(error)))

    def _settle(self, thread: Thread) -> None:
        """Record each answer that an agent has given since the ticket was last seen."""
        with self._cases() as cases:
            known = cases.of(thread.ticket.key)
        for exchange in (exchange for exchange in thread.exchanges if exchange.answer):
            own = [known[key] for key in exchange.asked if key in known]
            unsettled = [case for case in own if case.state != "settled"]
            if self.manner.shadow:
                is_new = self._judge(thread, exchange, own)
            else:
                is_new = bool(unsettled) and self._learn(thread, exchange, unsettled)
            if is_new:
                self.report(Event("recorded", thread.ticket.key))

    def _learn(
        self, thread: Thread, exchange: Exchange, unsettled: Sequence[WatchedMessage]
    ) -> bool:
        assert exchange.answer
        seen = [c for c in unsettled if c.state == "waiting" or c.message in thread.ticket.noted]
        shown = dict([pair for case in seen for pair in case.offered.items()][-_MAX_SHOWN:])
        request, sent = thread.request(exchange), exchange.answer.text
        batch = [Feedback(request, "shown", tuple(shown), text=sent)]
        if closest := _closest(shown, sent):  # Recording tells "used" from "edited".
            used = Feedback(request, "used", tuple(shown), closest, sent)
            batch = [Feedback(request, "shown", tuple(shown)), used]
        suggester, recent = self.suggester(), self._current.feedback()
        with self._cases(to_write=True) as cases:
            if not all(
                cases.replace(c, replace(c, state="settled", offered={})) for c in unsettled
            ):
                cases.connection.rollback()
                return False
            asked = [request.messages[place] for place in exchange.asked.values()]
            ids = {thread.conversation.id, thread.ticket.conversation.id}  # ours, and the desk's
            is_known = any(is_recorded(cases.connection, id, asked, exchange.answer) for id in ids)
            if is_known or not suggester:
                return False
            record_within(cases.connection, suggester, recent, batch)
        return True

    def _judge(self, thread: Thread, exchange: Exchange, own: Sequence[WatchedMessage]) -> bool:
        """As in `evaluate`, what counts is what was suggested for the last message of a run."""
        assert exchange.answer
        last = next((case for case in own if case.message == exchange.last), None)
        if last.state == "settled" if last else not (own or self._is_news(thread, exchange)):
            return False
        case = last or self._case(thread, exchange)[0]
        was_close = bool(_closest(case.offered, exchange.answer.text))
        judged = replace(case, state="settled", offered={}, was_close=was_close)
        with self._cases(to_write=True) as cases:
            for earlier in (c for c in own if c is not last):
                cases.replace(earlier, replace(earlier, state="settled", offered={}))
            if last:
                return cases.replace(last, judged)
        return self._add(thread, judged)

    def _is_news(self, thread: Thread, exchange: Exchange) -> bool:
        """An answer that has been pulled may have been learned, and would flatter the model."""
        assert exchange.answer
        with self._folder.database().reading() as connection:
            began = self.link.recall(connection).get("shadow_began") or now()
            if (exchange.answer.time or "") <= began:
                return False
            stored = browsing.find(connection, thread.conversation.id)
        pulled = {(message.time, message.text) for message in stored.messages} if stored else ()
        return (exchange.answer.time, exchange.answer.text) not in pulled

    def _case(self, thread: Thread, exchange: Exchange) -> tuple[WatchedMessage, Note]:
        note = self._note(thread, exchange)
        offered = spoken = note.suggestions
        if self.manner.shadow:  # `evaluate` also says how it does with silence turned off.
            offered = self._suggest(thread, exchange, always=True)
        owner, key = thread.owner(exchange), thread.ticket.key
        return WatchedMessage(
            key, exchange.last, "waiting", owner, _hashed(offered), bool(spoken)
        ), note

    def _note(self, thread: Thread, exchange: Exchange) -> Note:
        suggestions = self._suggest(thread, exchange, self.manner.always)
        answers = Answers() if self.manner.shadow else self._answers(thread, exchange)
        return Note.of(suggestions, answers, is_draft=self.link.desk.notes_are_drafts)

    def _answers(self, thread: Thread, exchange: Exchange) -> Answers:
        """Find what any agent may see. A damaged index is reported, and gives nothing."""
        request = thread.request(exchange)
        try:
            return self._current.answering.answers(request, always=self.manner.always, role="agent")
        except RejoinderError as error:
            self.report(Event("failed", thread.ticket.key, problem=str(error)))
            return Answers()

    def _suggest(self, thread: Thread, exchange: Exchange, always: bool) -> list[Suggestion]:
        if not self.suggester():
            return []
        return self._current.suggest(thread.request(exchange), always, self.manner.model)

    def _claimed(self, case: WatchedMessage) -> WatchedMessage:
        due = int(self._clock()) + _CLAIM_SECONDS
        return replace(case, state="posting", attempts=case.attempts + 1, due=due)

    def _add(self, thread: Thread, case: WatchedMessage) -> bool:
        """Return False if another process has it, or if `forget` came meanwhile."""
        with self._cases(to_write=True) as cases:
            is_forgotten = Forgotten(cases.connection).covers(thread.conversation)
            if is_forgotten or case.message in cases.of(case.ticket):
                return False
            cases.add(case)
        return True

    def _change(self, case: WatchedMessage, **changes: Any) -> None:
        with self._cases(to_write=True) as cases:
            cases.replace(case, replace(case, **changes))

    @contextmanager
    def _cases(self, *, to_write: bool = False) -> Iterator[WatchedMessages]:
        database = self._folder.database()
        with database.writing() if to_write else database.reading() as connection:
            yield WatchedMessages(connection, self.link.key, self.manner.shadow)

    @contextmanager
    def _apart(self, ticket: str) -> Iterator[None]:
        try:
            yield
        except (RejoinderError, OSError):
            raise
        except Exception as error:  # Its message may quote the customer.
            problem = f"A fault in Rejoinder ({type(error).__name__})."
            self.report(Event("failed", ticket, problem=problem))


def _hashed(suggestions: Sequence[Suggestion]) -> dict[str, list[str]]:
    """A filled suggestion holds the customer's details, and hashes are enough for word F1."""
    return {suggestion.id: _hashes(SLOT.sub(" ", suggestion.text)) for suggestion in suggestions}


def _hashes(text: str) -> list[str]:
    return sorted(f"{stable_hash(word):x}" for word in words(text))


def _closest(offered: dict[str, list[str]], sent: str) -> str | None:
    """Return the id of the suggestion that is closest to what was sent, if any is close."""
    real = numbered(_hashes(sent))
    scores = {id: f1(numbered(hashes), real) for id, hashes in offered.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= CLOSE else None
