"""Recording what agents did with suggestions, so that ranking and the next training learn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa

from rejoinder.conversation import Conversation, Message, now
from rejoinder.errors import InputError
from rejoinder.feedback import AnswerFeedback, Feedback
from rejoinder.metrics.overlap import CLOSE, numbered, word_f1
from rejoinder.privacy import MIN_CUSTOMERS
from rejoinder.store import curation, votes
from rejoinder.store import feedback as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.suggesting.advisor import Advisor
from rejoinder.suggesting.new_wordings import admit_new
from rejoinder.suggesting.pool import Reply, reply_id
from rejoinder.suggesting.precedents import Precedents
from rejoinder.suggesting.turn import Turn
from rejoinder.template import BRACKETED
from rejoinder.text.customers import as_name
from rejoinder.text.redaction import MAX_REPLY_LENGTH
from rejoinder.text.tidying import tidy
from rejoinder.text.tokens import clip, words
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.privacy import privacy_in
from rejoinder.workspace.suggesting import Current

_FIRST_MESSAGES, _LAST_MESSAGES = 8, 24  # No model reads the rest.
_SEARCHED, _COMPARED = 1000, 24  # replies that agents wrote
_STOCK_QUESTION_LENGTH = 160
_WORDS_IN_A_SLOT = 4


def record(
    folder: Folder, current: Current, model: str, batch: Sequence[Feedback | AnswerFeedback]
) -> None:
    """Store all of a batch, or none of it."""
    on_suggestions = [given for given in batch if isinstance(given, Feedback)]
    on_answers = [given for given in batch if isinstance(given, AnswerFeedback)]
    advisor, known = current.advisor(model) if on_suggestions else None, current.precedents()
    cast = [(current.answering.vote(given), given.request) for given in on_answers]
    with folder.database().writing() as connection:
        if advisor:
            record_within(connection, advisor, known, on_suggestions)
        if cast:
            covers = Forgotten(connection).covers
            votes.add(
                connection, [v for v, r in cast if not covers(Conversation(r.id or "", r.messages))]
            )
    if cast:
        current.answering.expire_votes()


def record_within(
    connection: sa.Connection, advisor: Advisor, known: Precedents, batch: Sequence[Feedback]
) -> None:
    learnt = {precedent.reply.id: precedent.reply for precedent in known.listed}

    def find(key: str | None) -> Reply | None:
        return (advisor.offer.find(key) or learnt.get(key)) if key else None

    forgotten = Forgotten(connection)
    for feedback in batch:
        turn = Turn(replace(feedback.request, typed=None), advisor.offer)
        chosen = find(feedback.suggestion)
        if feedback.suggestion and not chosen and not feedback.text:
            raise InputError(
                f"There is no suggestion {feedback.suggestion!r:.40}. Give an id from "
                '`suggest`, or the reply as it was sent as "text".'
            )
        sent = chosen if feedback.outcome == "used" else None
        if sent and feedback.text and not _is_unchanged(sent, feedback.text):
            sent, feedback = None, replace(feedback, outcome="edited")
        text = feedback.text or (turn.fill(sent) if sent else None)
        conversation = _as_conversation(feedback, text)
        situation = turn.situation.astype("<f2").tobytes()
        if forgotten.covers(conversation) or stored.is_repeat(connection, feedback, situation):
            continue
        position = stored.add(connection, feedback, conversation, now(), situation)
        if feedback.outcome == "dismissed":
            for reply in filter(None, [chosen] if chosen else map(find, feedback.shown)):
                stored.add_precedent(connection, position, _fields(reply), was_sent=False)
        if text and (sent := sent or find(reply_id(text))):
            stored.add_precedent(connection, position, _fields(sent), was_sent=True)
        elif text and len(text) <= MAX_REPLY_LENGTH:
            _learn_wording(connection, text)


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

    A model speaks to everyone, so what one named agent alone has sent stays their own precedent.
    """
    templates = {None, *(template.id for template in curation.templates(connection))}
    senders: dict[str, dict[int, str | None]] = {}
    for position, agent, fields in stored.sent_precedents(connection):
        if (reply := Reply(**fields)).template in templates:  # A removed macro must not return.
            senders.setdefault(reply.id, {})[position] = as_name(agent) if agent else None
    agreed = {
        position
        for agents in senders.values()
        if len(names := {*agents.values()}) > 1 or None in names
        for position in agents
    }
    answered = [row for row in stored.recorded(connection) if row.position in agreed]
    sought = {mark for row in answered for mark in _marks(row.conversation, undated=True)}
    known = {mark for c in imported for mark in _marks(c) if mark in sought} if sought else set()
    new = (row for row in answered if known.isdisjoint(_marks(row.conversation, undated=True)))
    return _as_customers(new)


def _as_customers(rows: Iterable[stored.Recorded]) -> list[Conversation]:
    """Without an id each is a new customer's, unless it repeats too much to be a coincidence."""
    ids: dict[str, str] = {}
    found = []
    for row in rows:
        conversation, past = row.named, row.conversation.messages[:-1]
        text = "\n".join(f"{m.author} {m.contact} {m.text}" for m in past)
        if not row.conversation.id and (len(past) > 1 or len(text) > _STOCK_QUESTION_LENGTH):
            conversation = replace(conversation, id=ids.setdefault(text, conversation.id))
        found.append(conversation)
    return found


def _is_unchanged(reply: Reply, text: str) -> bool:
    """Say whether the text is the reply with nothing but its slots filled in."""
    fixed = numbered(words(BRACKETED.sub(" ", reply.text)))
    own, slots = numbered(words(BRACKETED.sub(" ", text))), len(BRACKETED.findall(reply.text))
    return fixed <= own and len(own - fixed) <= _WORDS_IN_A_SLOT * slots


def _learn_wording(connection: sa.Connection, text: str) -> None:
    """Let a new wording be suggested once it has gone to enough customers."""
    written = stored.latest_written(connection, _SEARCHED)
    alike = [position for position, other in written.items() if word_f1(text, other) >= CLOSE]
    if len(alike) < MIN_CUSTOMERS:
        return
    rows = [*stored.recorded(connection, alike[:_COMPARED])]
    for row, reply in zip(
        rows, admit_new(_as_customers(rows), privacy_in(connection)), strict=True
    ):
        if reply:
            stored.add_precedent(connection, row.position, _fields(reply), was_sent=True)


def _as_conversation(feedback: Feedback, sent: str | None) -> Conversation:
    """Keep the text, masked, only if there is a reply to learn from it."""
    request, messages = feedback.request, feedback.request.messages
    if len(messages) > _FIRST_MESSAGES + _LAST_MESSAGES:
        messages = messages[:_FIRST_MESSAGES] + messages[-_LAST_MESSAGES:]
    if not sent or not sent.strip():
        return Conversation(request.id or "", ())
    # Earlier replies had their own turn to be learned from; as a bot's they are only context.
    past = (replace(m, role="bot") if m.role == "agent" else m for m in messages)
    messages = (*past, Message("agent", sent, request.agent, now()))
    whole = Conversation(request.id or "", messages, request.subject, (), request.inbox)
    tidied = tidy(whole, lambda: None)
    kept = [replace(m, text=clip(m.text, 2 * MAX_REPLY_LENGTH)) for m in tidied.messages]
    return replace(tidied, messages=tuple(kept))


def _marks(conversation: Conversation, *, undated: bool = False) -> Iterator[tuple[str, ...]]:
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
