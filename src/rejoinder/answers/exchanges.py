"""A history as exchanges: each answer that an agent gave, with the question that led to it."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Self

from rejoinder.answers.redaction import OMISSION, ReferenceRedaction
from rejoinder.answers.substance import (
    MIN_ANSWER_WORDS,
    Outcome,
    asks_for_details,
    content_words,
    is_acknowledgement,
    outcome,
    substance,
    trim,
    unsigned,
)
from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.rules import DEFAULT_PRIVACY, Privacy
from rejoinder.privacy.customers import identify_customers
from rejoinder.text.secret_requests import secrets_asked_for
from rejoinder.text.tokens import sentences

MAX_ANSWER_LENGTH = 20_000
_QUESTION_LENGTH, _EARLIER_LENGTH, _SHOWN_LENGTH = 1000, 2000, 240
_MAX_MESSAGES = 200  # of one conversation, which keeps the cost of an endless thread linear
_MIN_OPENING_WORDS = 2  # With fewer content words it is a greeting, and the request is to come.
_MIN_SIGNED = 5  # messages
_NO_SENTENCE = re.compile(r"(?![-*•\d]).{0,80}[^.!?:。]")  # nor an item of a list


class Question(NamedTuple):
    """What the customer wants, at one point in a conversation."""

    opening: str  # the subject and the first request
    earlier: str  # what both sides have said between that and the latest
    latest: str  # the customer's latest run of messages, unless that is the opening
    stage: int  # how many answers of substance the customer has had

    @classmethod
    def of(cls, messages: Sequence[Message], subject: str | None) -> Self:
        """A run that only hands over a name or a number, when asked, leaves the question as is."""
        texts: list[str] = []  # after the opening
        opening, latest, stage = [subject or ""], -1, 0
        is_open = was_asked = False
        for role, run in _runs(_ends(messages)):
            text = _joined(run)[:_QUESTION_LENGTH]
            if not is_open:
                opening += [text] if role == "customer" else []
                is_open = _is_request(opening[-1]) if role == "customer" else False
                continue
            if role == "agent":
                has_substance, was_asked = _read(text)
                stage += has_substance
            elif not was_asked:
                latest = len(texts)
            texts.append(text)
        last = texts.pop(latest) if latest >= 0 else ""
        first = "\n".join(opening).strip()[:_QUESTION_LENGTH]
        return cls(first, "\n".join(texts)[-_EARLIER_LENGTH:], last, stage)

    @property
    def text(self) -> str:
        """What the encoder reads. The latest comes first, since a long text is cut."""
        return f"{self.latest}\n{self.opening}".strip()

    @property
    def context(self) -> str:
        """What a search by words reads."""
        return f"{self.opening}\n{self.earlier}\n{self.latest}"


def shown_question(opening: str, latest: str) -> str:
    """Shorten a question for the agent to read beside its answer."""
    parts = opening, latest if _is_request(latest) else ""
    return f"\n{OMISSION}\n".join(_shortened(text) for text in parts if text)


@dataclass(frozen=True)
class Exchange:
    """All its texts are redacted."""

    id: str
    conversation: Conversation
    customer: str
    question: Question
    answer: str
    time: str | None
    only_asks: bool  # It is a clarifying question, and no fix.
    outcome: Outcome
    agent: str | None = None  # who wrote it
    solved: bool = False  # It is the last answer of a solved ticket.


def answer_prefix(conversation: str) -> str:
    """Return what the ids of a conversation's answers have before their hyphen."""
    return hashlib.sha256(conversation.encode()).hexdigest()[:14]


def read_exchanges(
    conversations: Sequence[Conversation],
    privacy: Privacy = DEFAULT_PRIVACY,
    public: Iterable[str] = (),
) -> Iterator[Exchange]:
    """Yield one for each answer of substance, in order.

    `public` has texts that anyone may read, such as articles.
    """
    conversations = [replace(c, messages=_public_messages(c)) for c in conversations]
    customers, signatures = identify_customers(conversations), _signatures(conversations)
    redaction = ReferenceRedaction(conversations, customers, privacy, public)

    def redacted(index: int, message: Message) -> Message:
        if message.role == "customer":
            text = unsigned(redaction.question(index, _shortened(message.text, _QUESTION_LENGTH)))
        else:
            text = trim(redaction.answer(index, message.text), signatures[message.author])
        return Message(message.role, text, message.author, message.time)

    for index, conversation in enumerate(conversations):
        subject = redaction.question(index, _shortened(conversation.subject or ""))
        messages = [redacted(index, message) for message in conversation.messages]
        found = [*_exchanges(conversation, customers[index], subject, messages)]
        fixes = [i for i, exchange in enumerate(found) if not exchange.only_asks]
        if conversation.is_solved and fixes:
            found[fixes[-1]] = replace(found[fixes[-1]], solved=True)
        yield from found


def _exchanges(
    conversation: Conversation, customer: str, subject: str, messages: Sequence[Message]
) -> Iterator[Exchange]:
    for start, end in _answer_spans(messages):
        answer = _joined(m for m in messages[start:end] if m.role == "agent")
        content, stated = substance(answer)
        if content < MIN_ANSWER_WORDS or len(answer) > MAX_ANSWER_LENGTH:
            continue
        if secrets_asked_for(answer) - {"pin"}:
            continue
        following = next((run for _, run in _runs(messages[end:])), [])
        only_asks = stated < MIN_ANSWER_WORDS or 2 * stated < content
        yield Exchange(
            id=f"{answer_prefix(conversation.id)}-{start}",
            conversation=conversation,
            customer=customer,
            question=Question.of(messages[:start], subject),
            answer=answer,
            time=messages[start].time or conversation.started,
            only_asks=only_asks,
            outcome=Outcome.UNKNOWN if only_asks else outcome(_joined(following)),
            agent=messages[start].author,
        )


def _answer_spans(messages: Sequence[Message]) -> Iterator[tuple[int, int]]:
    """Yield where each answer starts and ends. A customer's "ok" between steps does not end it."""
    start = end = 0
    for i, message in enumerate(messages):
        if message.role == "agent" and start:
            end = i + 1
        elif message.role == "agent" and i and messages[i - 1].role == "customer":
            start, end = i, i + 1
        elif message.role == "customer" and start:
            last = messages[end - 1].text
            is_unfinished = last and "?" not in last and not asks_for_details(last)
            if not (is_unfinished and is_acknowledgement(message.text)):
                yield start, end
                start = 0
    if start:
        yield start, end


def _public_messages(conversation: Conversation) -> tuple[Message, ...]:
    """Leave out private notes, bots, and pasted logs too long to be an answer."""
    return tuple(
        message
        for message in conversation.messages[:_MAX_MESSAGES]
        if message.role == "customer"
        or (message.role == "agent" and len(message.text) <= MAX_ANSWER_LENGTH)
    )


def _signatures(conversations: Sequence[Conversation]) -> defaultdict[str | None, Collection[str]]:
    """Return, for each agent, the last lines that most of their messages share."""
    written: Counter[str | None] = Counter()
    endings: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for message in (m for c in conversations for m in c.messages if m.role == "agent"):
        lines = [line.strip() for line in message.text.split("\n") if line.strip()]
        written[message.author] += 1
        endings[message.author].update({*filter(_NO_SENTENCE.fullmatch, lines[1:][-3:])})
    signatures: defaultdict[str | None, Collection[str]] = defaultdict(tuple)
    for agent, counts in endings.items():
        minimum = max(_MIN_SIGNED, 0.8 * written[agent])
        signatures[agent] = {line for line, count in counts.items() if count >= minimum}
    return signatures


def _ends(messages: Sequence[Message]) -> Sequence[Message]:
    half = _MAX_MESSAGES // 2
    return [*messages[:half], *messages[half:][-half:]]


@lru_cache(maxsize=_MAX_MESSAGES)  # Each question of a conversation reads all that came before.
def _read(reply: str) -> tuple[bool, bool]:
    """Say whether an agent's run has substance, and whether it only asks for details."""
    has_substance = substance(reply)[0] >= MIN_ANSWER_WORDS
    return has_substance, not has_substance and any(map(asks_for_details, sentences(reply)))


def _runs(messages: Iterable[Message]) -> Iterator[tuple[str, list[Message]]]:
    public = (message for message in messages if message.role in ("customer", "agent"))
    return ((role, [*run]) for role, run in groupby(public, lambda message: message.role))


def _joined(messages: Iterable[Message]) -> str:
    texts = [message.text for message in messages if message.text]
    return ("\n\n" if any("\n" in text for text in texts) else "\n").join(texts)


def _is_request(text: str) -> bool:
    return len(content_words(text[:_SHOWN_LENGTH])) >= _MIN_OPENING_WORDS


def _shortened(text: str, length: int = _SHOWN_LENGTH) -> str:
    """Cut after a sentence if one ends in time, since half a detail might pass for none."""
    if len(text) <= length:
        return text
    *whole, last = sentences(text[:length])
    return ("".join(whole) if whole else last.rpartition(" ")[0] or last).rstrip() + " …"
