"""A history as question-answer pairs, redacted and without greetings or signatures."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import dropwhile, takewhile
from typing import NamedTuple

from rejoinder.answers.build.redaction import ReferenceRedaction
from rejoinder.answers.framing import greeting_of, unframed, unsigned
from rejoinder.answers.index import answer_prefix
from rejoinder.answers.question import (
    MAX_MESSAGES,
    MAX_QUESTION_LENGTH,
    OMISSION,
    Question,
    asks_for_details,
    content_words,
    joined,
    read_reply,
    shortened,
)
from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.rules import DEFAULT_PRIVACY, Privacy
from rejoinder.privacy.redaction import FinderCache
from rejoinder.text.guard_rails import secrets_asked_for
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import FUNCTION_WORDS
from rejoinder.text.meaning import is_formality
from rejoinder.text.tokens import sentences

MAX_ANSWER_LENGTH = 20_000
_MIN_SIGNED_MESSAGES, _MIN_SIGNED_SHARE = 5, 0.8
_SIGNATURE_LINE = re.compile(r"(?![-*•\d]).{0,80}[^.!?:。]")  # no sentence, and no item of a list

_FILLER = pattern(
    r"(?i)(?:\b<past_answers.interjections>\W*)*"
    r"|<past_answers.thanks_for_writing>(?: \w+){0,3}[.!]?"
)
_WORKED = pattern(r"(?i)\b<past_answers.worked>\b")
_FAILED = pattern(r"(?i)\b<past_answers.failed>")
_DOUBT = pattern(r"(?i)\?|\b<past_answers.doubts>\b")


@dataclass(frozen=True)
class QAPair:
    """An agent's answer, with the question that led to it. Both are redacted."""

    id: str
    conversation: Conversation
    customer: str
    question: Question
    answer: str
    time: str | None
    only_asks: bool  # It is a clarifying question, and no fix.
    helped: bool | None  # according to the customer's next message, if that says
    agent: str | None = None  # who wrote it
    solved: bool = False  # It is the last answer of a solved ticket.
    greeting: str = ""  # that was taken off it, with the space that followed
    sign_off: str = ""
    fills: frozenset[str] = frozenset()  # the slots that stood for the customer's own details
    names: Sequence[str] = ()  # the folded words that its conversation shows to be people's names


class _AsSent(NamedTuple):
    greeting: str
    sign_off: str
    fills: frozenset[str]


def read_pairs(
    conversations: Sequence[Conversation],
    privacy: Privacy = DEFAULT_PRIVACY,
    public: Iterable[str] = (),
    finders: FinderCache | None = None,
    known_names: Collection[str] = (),
) -> Iterator[QAPair]:
    """Yield a pair for each answer, in order.

    `public` has texts that anyone may read, and `known_names` those that a longer history showed.
    """
    conversations = [replace(c, messages=_public_messages(c)) for c in conversations]
    redaction = ReferenceRedaction(conversations, (), privacy, public, finders, known_names)
    customers, signatures = redaction.customers, _signatures(conversations)
    trimmed = cache(_trimmed)

    def redacted(index: int, position: int) -> Message:
        message = conversations[index].messages[position]
        if message.role == "customer":
            text = shortened(message.text, MAX_QUESTION_LENGTH)
            text = unsigned(redaction.question(index, text))
        else:
            text = trimmed(redaction.answer(index, message.text), signatures[message.author])
        return Message(message.role, text, message.author, message.time)

    def as_sent(index: int, start: int, end: int) -> _AsSent:
        own = [m for m in conversations[index].messages[start:end] if m.role == "agent"]
        greeting = greeting_of(redaction.answer(index, own[0].text))
        sign_off = _sign_off(redaction.answer(index, own[-1].text), signatures[own[-1].author])
        fills = redaction.fills(index, (message.text for message in own))
        return _AsSent(greeting, sign_off, fills)

    for index, conversation in enumerate(conversations):
        subject = conversation.subject and redaction.question(
            index, shortened(conversation.subject)
        )
        # Redacting is slow, and most of what follows the last answer is never needed.
        readers = cache(partial(redacted, index)), partial(as_sent, index)
        pairs = [*_pairs(conversation, customers[index], subject, *readers)]
        fixes = [i for i, pair in enumerate(pairs) if not pair.only_asks]
        if conversation.is_solved and fixes:
            pairs[fixes[-1]] = replace(pairs[fixes[-1]], solved=True)
        yield from (replace(pair, names=redaction.names[index]) for pair in pairs)


def _pairs(
    conversation: Conversation,
    customer: str,
    subject: str | None,
    redacted: Callable[[int], Message],
    as_sent: Callable[[int, int], _AsSent],
) -> Iterator[QAPair]:
    """Yield one conversation's pairs. `redacted` returns the message at a position."""
    messages = conversation.messages
    for start, end in _answer_spans(messages, redacted):
        answer = joined(redacted(i) for i in range(start, end) if messages[i].role == "agent")
        content = read_reply(answer)
        if not content.is_answer or len(answer) > MAX_ANSWER_LENGTH:
            continue
        if secrets_asked_for(answer) - {"pin"}:
            continue
        following = takewhile(lambda i: messages[i].role == "customer", range(end, len(messages)))
        yield QAPair(
            id=f"{answer_prefix(conversation.id)}-{start}",
            conversation=conversation,
            customer=customer,
            question=Question.of([*map(redacted, range(start))], subject),
            answer=answer,
            time=messages[start].time or conversation.started,
            only_asks=content.only_asks,
            helped=None if content.only_asks else _helped(joined(map(redacted, following))),
            agent=messages[start].author,
            **as_sent(start, end)._asdict(),
        )


def _answer_spans(
    messages: Sequence[Message], redacted: Callable[[int], Message]
) -> Iterator[tuple[int, int]]:
    """Yield where each answer starts and ends. A customer's "ok" between steps does not end it."""
    start = end = 0
    for i, message in enumerate(messages):
        if message.role == "agent" and start:
            end = i + 1
        elif message.role == "agent" and i and messages[i - 1].role == "customer":
            start, end = i, i + 1
        elif message.role == "customer" and start:
            last = redacted(end - 1).text
            is_unfinished = last and "?" not in last and not asks_for_details(last)
            if not (is_unfinished and _is_acknowledgement(redacted(i).text)):
                yield start, end
                start = 0
    if start:
        yield start, end


def _is_acknowledgement(text: str) -> bool:
    """Say whether a customer's message only invites the agent to go on, as "ok" does."""
    return not content_words(text) and not _DOUBT.search(text)


def _helped(next_message: str) -> bool | None:
    """Read from the customer's next message whether an answer helped."""
    if any(_WORKED.search(part) and not _DOUBT.search(part) for part in sentences(next_message)):
        return True
    return False if _FAILED.search(next_message) else None


def _public_messages(conversation: Conversation) -> tuple[Message, ...]:
    """Leave out private notes, bots, and pasted logs too long to be an answer."""
    return tuple(
        message
        for message in conversation.messages[:MAX_MESSAGES]
        if message.role == "customer"
        or (message.role == "agent" and len(message.text) <= MAX_ANSWER_LENGTH)
    )


def _signatures(conversations: Sequence[Conversation]) -> defaultdict[str | None, frozenset[str]]:
    """Return, for each agent, the last lines that most of their messages share."""
    written: Counter[str | None] = Counter()
    endings: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for message in (m for c in conversations for m in c.messages if m.role == "agent"):
        written[message.author] += 1
        if "\n" in message.text:
            lines = [line.strip() for line in message.text.split("\n") if line.strip()]
            endings[message.author].update({*filter(_SIGNATURE_LINE.fullmatch, lines[1:][-3:])})
    signatures: defaultdict[str | None, frozenset[str]] = defaultdict(frozenset)
    for agent, counts in endings.items():
        minimum = max(_MIN_SIGNED_MESSAGES, _MIN_SIGNED_SHARE * written[agent])
        signatures[agent] = frozenset(line for line, count in counts.items() if count >= minimum)
    return signatures


def _trimmed(message: str, signature: frozenset[str]) -> str:
    """Remove the greeting and the closing of a redacted message, and the lines of a signature."""
    text = "\n".join(line for line in message.split("\n") if line.strip() not in signature)
    parts = [*dropwhile(_is_filler, sentences(unframed(text)))]
    text = "".join(reversed([*dropwhile(_is_filler, reversed(parts))])).strip()
    lost_capital = message[:1].isupper() and text.partition(" ")[0] in FUNCTION_WORDS
    return text[0].upper() + text[1:] if lost_capital else text


def _sign_off(message: str, signature: frozenset[str]) -> str:
    """Return a redacted message from its closing on, or else its signature."""
    lines = [line.strip() for line in message.split("\n")]
    closing = message[len(unsigned(message)) :].strip()
    return closing or "\n".join(line for line in lines if line in signature)


@lru_cache(10_000)
def _is_filler(sentence: str) -> bool:
    bare = sentence.strip()
    return bare == OMISSION or bool(_FILLER.fullmatch(bare)) or is_formality(bare)
