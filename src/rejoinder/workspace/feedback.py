"""Recording what agents did with suggestions, so that ranking and the next training learn."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from rejoinder.completion.autocomplete import PHRASE_ID
from rejoinder.core.conversation import Conversation, Message, Request, now
from rejoinder.core.errors import BusyError, InputError
from rejoinder.core.feedback import AnswerFeedback, Feedback, Insertion
from rejoinder.core.rules import Privacy
from rejoinder.core.template import BRACKETED
from rejoinder.privacy.filling import slot_values
from rejoinder.privacy.redaction import MAX_REPLY_LENGTH
from rejoinder.privacy.senders import as_name
from rejoinder.replies.build.pooling import admit_new
from rejoinder.replies.query import Query
from rejoinder.replies.sources.feedback import (
    FeedbackEvent,
    RecentFeedback,
    context_vector,
    corroborated,
)
from rejoinder.replies.suggest import Suggester
from rejoinder.reply import Reply
from rejoinder.store import curation
from rejoinder.store import feedback as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.text.overlap import CLOSE, numbered, word_f1
from rejoinder.text.sameness import reply_id, spelling
from rejoinder.text.slots import fill_slots
from rejoinder.text.tokens import clip, words
from rejoinder.workspace import usage
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.importing import tidy_all
from rejoinder.workspace.rules import privacy_in
from rejoinder.workspace.suggesting import LiveState

_FIRST_MESSAGES, _LAST_MESSAGES = 8, 24  # No model reads the rest.
_SEARCHED = 1000  # replies that agents wrote
_COMPARED, _COMPARED_OF_ONE_AGENT = 8, 3  # of those, for each customer that the rule asks for
_WORDS_IN_A_SLOT = 4

Batch = Sequence[Feedback | AnswerFeedback]
Result = Literal["recorded", "retried", "forgotten"]


@dataclass(frozen=True)
class FeedbackSummary:
    recorded: int = 0
    retried: int = 0  # The very same was recorded already.
    forgotten: int = 0  # `forget` keeps their customers or conversations out.

    def __str__(self) -> str:
        parts = [f"Feedback recorded: {self.recorded:,}."]
        if self.retried:
            parts.append(f"Recorded already: {self.retried:,}.")
        if self.forgotten:
            parts.append(f"Not stored, since `forget` keeps them out: {self.forgotten:,}.")
        return " ".join(parts)


def record(folder: Folder, state: LiveState, model: str, batch: Batch) -> FeedbackSummary:
    """Store all of a batch, or none of it. Wait for as long as the database is busy."""
    while True:
        with suppress(BusyError):  # Each try waits for a while itself.
            return _record_all(folder, state, model, batch)


def _record_all(folder: Folder, state: LiveState, model: str, batch: Batch) -> FeedbackSummary:
    # A repeat must succeed even if what it names has gone since, so it is not checked again.
    new = folder.read(_unrecorded, batch) if any(given.event_id for given in batch) else batch
    has_suggestions = any(isinstance(given, Feedback) for given in new)
    suggester, known = state.suggester(model) if has_suggestions else None, state.feedback()
    votes = {
        given: state.answering.vote(given)._replace(event_id=given.event_id)
        for given in new
        if isinstance(given, AnswerFeedback)
    }
    with folder.database().writing() as connection:
        new = _unrecorded(connection, new)  # Another process may have been sent them meanwhile.
        results = Counter[Result](retried=len(batch) - len(new))
        if suggester:
            on_suggestions = [given for given in new if isinstance(given, Feedback)]
            results += record_within(connection, suggester, known, on_suggestions)
        if cast := [(votes[g], g.request) for g in new if isinstance(g, AnswerFeedback)]:
            covers = Forgotten(connection).covers
            kept = [v for v, r in cast if not covers(Conversation(r.id or "", r.messages))]
            stored.add_votes(connection, kept)
            results.update(recorded=len(kept), forgotten=len(cast) - len(kept))
    if votes:
        state.answering.expire_votes()
    return FeedbackSummary(results["recorded"], results["retried"], results["forgotten"])


def _unrecorded(connection: sa.Connection, batch: Batch) -> Batch:
    """Leave out the feedback whose event id is stored, or came earlier in the batch."""
    seen = stored.known_event_ids(connection, filter(None, (given.event_id for given in batch)))
    new = []
    for given in batch:
        if given.event_id not in seen:
            new.append(given)
        if given.event_id:
            seen.add(given.event_id)
    return new


def record_within(
    connection: sa.Connection, suggester: Suggester, known: RecentFeedback, batch: list[Feedback]
) -> Counter[Result]:
    """Store feedback within a transaction, and count what became of it."""
    forgotten = Forgotten(connection)
    return Counter(_record(connection, suggester, known, forgotten, given) for given in batch)


def _record(
    connection: sa.Connection,
    suggester: Suggester,
    known: RecentFeedback,
    forgotten: Forgotten,
    feedback: Feedback,
) -> Result:
    reply_set, agent = suggester.reply_set, as_name(feedback.request.agent or "")

    def find(key: str | None) -> Reply | None:
        return (reply_set.find(key) or known.find(key, agent)) if key else None

    query = Query(replace(feedback.request, typed=None), reply_set)
    chosen = find(feedback.suggestion)
    is_phrase = (feedback.suggestion or "").startswith(PHRASE_ID)
    if feedback.suggestion and not (chosen or is_phrase or feedback.text):
        raise InputError(
            f"There is no suggestion {feedback.suggestion!r:.40}. Give an id from "
            '`suggest`, or the reply as it was sent as "text".'
        )
    sent = chosen if feedback.outcome == "used" else None
    if sent and feedback.text and not _is_unchanged(sent.text, feedback.text):
        sent, feedback = None, replace(feedback, outcome="edited")
    text = feedback.text or (query.fill(sent) if sent else None)
    if text and not sent and (same := find(reply_id(text))):
        sent = same if spelling(same.text) == spelling(text) else None
    conversation = _as_conversation(feedback, text)
    vector = context_vector(query).astype("<f2").tobytes()
    if forgotten.covers(conversation):
        return "forgotten"
    if stored.is_retry(connection, feedback, conversation, vector):
        return "retried"
    position = stored.add(connection, feedback, conversation, time := now(), vector)
    offered = query.fill(chosen) if chosen else None
    _count(connection, position, time, replace(feedback, text=text), offered)
    if feedback.outcome == "dismissed" and not is_phrase:
        for reply in filter(None, [chosen] if chosen else map(find, feedback.shown)):
            stored.add_event(connection, position, _fields(reply), was_sent=False)
    # Unnamed agents share their events, so theirs count only for what anyone may be offered.
    if sent and (agent or reply_set.find(sent.id)):
        stored.add_event(connection, position, _fields(sent), was_sent=True)
    elif text and not sent and len(text) <= MAX_REPLY_LENGTH:
        privacy = privacy_in(connection, reply_set.policy.templates.values())
        _learn_wording(connection, text, privacy)
    return "recorded"


def _count(
    connection: sa.Connection, position: int, time: str, feedback: Feedback, offered: str | None
) -> None:
    """Count use and typing saved. `offered` is the named suggestion's text, if that is known."""
    sent, named = feedback.text or "", None
    unchanged = {id for _, text, id in feedback.inserted or () if id and _is_unchanged(text, sent)}
    if offered and feedback.suggestion and feedback.outcome in ("used", "edited"):
        named = Insertion("suggestion", offered, feedback.suggestion)
        unchanged |= {feedback.suggestion} if feedback.outcome == "used" else set()
    usage.count(connection, position, time[:10], feedback, named, unchanged)


def is_recorded(
    connection: sa.Connection, id: str, asked: Sequence[Message], answer: Message
) -> bool:
    """Say whether this answer has come another way, as when it was copied from the console.

    It may have been touched up since, and the console knows no times.
    """

    def is_alike(kept: Message, given: Message) -> bool:
        text = clip(given.text, 2 * MAX_REPLY_LENGTH)
        return kept.text == text or word_f1(kept.text, text) >= CLOSE

    return any(
        is_alike(known.messages[-1], answer) and last.time in (None, m.time) and is_alike(last, m)
        for known in stored.recent_replies(connection, id)
        for last in [message for message in known.messages if message.role == "customer"][-1:]
        for m in asked
    )


def conversations(
    connection: sa.Connection, imported: Iterable[Conversation]
) -> list[Conversation]:
    """Return the feedback to train on, unless an import has brought it too.

    A model speaks to everyone, so it learns only the words on which several agents agree.
    """
    templates = {None, *(template.id for template in curation.templates(connection))}
    uses: defaultdict[Hashable, dict[int, FeedbackEvent]] = defaultdict(dict)
    for position, agent, fields, vector, text in stored.sent_events(connection):
        if (reply := Reply(**fields)).template not in templates:
            continue  # A removed macro must not return.
        if text and (reply.template or _fixed_words(reply.text) <= _fixed_words(text)):
            use = FeedbackEvent(np.frombuffer(vector, "<f2"), as_name(agent or ""), reply, True)
            uses[use.verdict][position] = use
    agreed: dict[int, Reply] = {}
    for own in uses.values():
        positions, listed = [*own], [*own.values()]
        agreed |= {positions[i]: listed[i].reply for i in corroborated(listed)}
    answered = [row for row in stored.recorded(connection) if row.position in agreed]
    sought = {key for row in answered for key in _reply_keys(row.conversation, undated=True)}
    known = {key for c in imported for key in _reply_keys(c) if key in sought} if sought else set()
    return stored.as_customers(
        row._replace(conversation=_ending_with(agreed[row.position], row.conversation))
        for row in answered
        if known.isdisjoint(_reply_keys(row.conversation, undated=True))
    )


def _ending_with(reply: Reply, conversation: Conversation) -> Conversation:
    """Put a reply in place of the text that was sent, which may have anything in its slots."""
    *past, last = conversation.messages
    values = slot_values(Request(tuple(past), agent=last.author), reply.fills, ())
    sent = replace(last, text=fill_slots(reply.text, values))
    return replace(conversation, messages=(*past, sent))


def _is_unchanged(reply: str, text: str) -> bool:
    """Say whether the text is the reply with nothing but its slots filled in."""
    if not (slots := len(BRACKETED.findall(reply))):
        return spelling(reply) == spelling(text)
    fixed, own = _fixed_words(reply), _fixed_words(text)
    return fixed <= own and len(own - fixed) <= _WORDS_IN_A_SLOT * slots


def _fixed_words(text: str) -> frozenset[str]:
    return numbered(words(BRACKETED.sub(" ", text)))


def _learn_wording(connection: sa.Connection, text: str, privacy: Privacy) -> None:
    """Record a new wording as sent by each of its agents, once enough customers have had it."""
    written, needed = stored.latest_written(connection, _SEARCHED), privacy.min_customers
    alike = [position for position, other in written.items() if word_f1(text, other) >= CLOSE]
    if len(alike) < needed:
        return
    counts: Counter[str] = Counter()
    rows = []
    for row in reversed([*stored.recorded(connection, alike)]):  # No agent may crowd out the rest.
        counts[agent := _sender(row)] += 1
        if counts[agent] <= _COMPARED_OF_ONE_AGENT * needed:
            rows.append(row)
    rows = rows[: _COMPARED * needed][::-1]
    for row, reply in zip(rows, admit_new(stored.as_customers(rows), privacy), strict=True):
        if reply and _sender(row):
            stored.add_event(connection, row.position, _fields(reply), was_sent=True)


def _sender(row: stored.StoredFeedback) -> str:
    return as_name(row.conversation.messages[-1].author or "")


def _as_conversation(feedback: Feedback, sent: str | None) -> Conversation:
    """Return the conversation to store: masked, and empty unless a reply was sent."""
    request, messages = feedback.request, feedback.request.messages
    if len(messages) > _FIRST_MESSAGES + _LAST_MESSAGES:
        messages = messages[:_FIRST_MESSAGES] + messages[-_LAST_MESSAGES:]
    if not sent or not sent.strip():
        return Conversation(request.id or "", ())
    messages = (*messages, Message("agent", sent, request.agent, now()))
    tidied = tidy_all(Conversation(request.id or "", messages, request.subject, (), request.inbox))
    *past, reply = [replace(m, text=clip(m.text, 2 * MAX_REPLY_LENGTH)) for m in tidied.messages]
    # Earlier replies had their own turn to be learned from; as a bot's they are only context.
    past = [replace(m, role="bot") if m.role == "agent" else m for m in past]
    # Tidying makes the reply the system's if it reads like an automatic one.
    return replace(tidied, messages=(*past, replace(reply, role="agent")))


def _reply_keys(conversation: Conversation, *, undated: bool = False) -> Iterator[tuple[str, ...]]:
    """Yield what tells each reply apart: its conversation's id, or its question and its day."""
    question = ""
    for message in conversation.messages:
        if message.role == "customer":
            question = message.text
        elif message.role == "agent":
            yield conversation.id, message.text
            yield question, message.text, (message.time or "")[:10]
            yield from [(question, message.text, "")] if undated else []


def _fields(reply: Reply) -> dict[str, Any]:
    return asdict(replace(reply, sources=[]))
