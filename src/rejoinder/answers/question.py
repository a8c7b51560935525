"""Reading a conversation: what the customer is asking, and how much an agent's reply says."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Self

from rejoinder.core.conversation import Message, Request
from rejoinder.privacy.name_cues import ASKS_FOR_NAME
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import terms
from rejoinder.text.meaning import without_courtesy
from rejoinder.text.tokens import clip, sentences

OMISSION = "[…]"
MAX_MESSAGES = 200  # of one conversation, which keeps the cost of an endless thread linear
MAX_QUESTION_LENGTH = 1000
MIN_ANSWER_WORDS = 3  # distinct content words

_MAX_EARLIER_LENGTH, _MAX_SHOWN_LENGTH, _MAX_TRIED_LENGTH = 2000, 240, 8000
_MAX_DETAIL_REQUEST_LENGTH = 160
_MIN_REQUEST_WORDS = 2  # With fewer content words it is a greeting, and the request is to come.
_QUESTION_MARK = re.compile("[?？؟]")
_LINK = re.compile(r"://\S+")
_REQUEST = pattern(r"(?i)[?？؟]|\b<past_answers.requests>\b")
_IDENTIFIER = pattern(r"(?i)\b<past_answers.identifiers>\b")
_TRIED = pattern(r"(?i)\b<past_answers.tried>")


class Question(NamedTuple):
    """What the customer wants, at one point in a conversation."""

    opening: str  # the subject and the first request
    earlier: str  # what both sides have said between that and the latest
    latest: str  # the customer's latest run of messages, unless that is the opening
    stage: int  # how many answers the customer has had

    @classmethod
    def of(cls, messages: Sequence[Message], subject: str | None) -> Self:
        """Read the question. A name or number that the agent asked for is not the latest one."""
        texts: list[str] = []  # after the opening
        opening, latest, stage = [subject or ""], -1, 0
        has_opened = was_asked = False
        half = MAX_MESSAGES // 2
        for role, run in runs([*messages[:half], *messages[half:][-half:]]):
            text = joined(run)[:MAX_QUESTION_LENGTH]
            if not has_opened:
                if role == "customer":
                    opening.append(text)
                    has_opened = is_request(text)
                continue
            if role == "agent":
                content = read_reply(text)
                stage += content.is_answer
                was_asked = content.asks_for_details and not content.is_answer
            elif not was_asked:
                latest = len(texts)
            texts.append(text)
        last = texts.pop(latest) if latest >= 0 else ""
        first = "\n".join(opening).strip()[:MAX_QUESTION_LENGTH]
        return cls(first, "\n".join(texts)[-_MAX_EARLIER_LENGTH:], last, stage)

    @property
    def text(self) -> str:
        """What the encoder reads. The latest comes first, since a long text is cut."""
        return f"{self.latest}\n{self.opening}".strip()

    @property
    def context(self) -> str:
        """What a search by words reads."""
        return f"{self.opening}\n{self.earlier}\n{self.latest}"


class ReplyContent(NamedTuple):
    """How much a reply says. The words of a request for details are not counted."""

    words: int  # distinct content words
    stated_words: int  # those outside its questions
    asks_for_details: bool

    @property
    def is_answer(self) -> bool:
        return self.words >= MIN_ANSWER_WORDS

    @property
    def only_asks(self) -> bool:
        """Whether it is a clarifying question, and no fix."""
        return self.stated_words < MIN_ANSWER_WORDS or 2 * self.stated_words < self.words


@lru_cache(MAX_MESSAGES)  # Each question of a conversation reads all the replies before it.
def read_reply(text: str) -> ReplyContent:
    stated: set[str] = set()
    asked: set[str] = set()
    wants_details = False
    for sentence in sentences(text):
        if (own := _words_unless_asking_for_details(sentence)) is None:
            wants_details = True
        else:
            (asked if is_question(sentence) else stated).update(own)
    return ReplyContent(len(stated | asked), len(stated), wants_details)


def asks_for_details(sentence: str) -> bool:
    """Say whether a sentence asks for the customer's name, address or number."""
    return bool(
        len(sentence) <= _MAX_DETAIL_REQUEST_LENGTH
        and _REQUEST.search(sentence)
        and (_IDENTIFIER.search(sentence) or ASKS_FOR_NAME.search(sentence))
    )


def content_words(text: str) -> set[str]:
    """Return the words that are neither courtesies, function words nor slots."""
    return {*terms(" ".join(word for word in without_courtesy(text) if word[0] != "["))}


def already_tried(request: Request) -> str:
    """Return what the customer has been told, and the sentences on what they have tried."""
    parts: list[str] = []
    for message in request.messages:
        if message.role in ("agent", "bot"):
            parts.append(message.text)
        elif message.role == "customer":
            parts += filter(_TRIED.search, sentences(clip(message.text, _MAX_TRIED_LENGTH)))
    return clip("\n".join(parts), _MAX_TRIED_LENGTH)


def shown_question(opening: str, latest: str) -> str:
    """Shorten a question for the agent to read beside its answer."""
    parts = opening, latest if is_request(latest) else ""
    return f"\n{OMISSION}\n".join(shortened(text) for text in parts if text)


def shortened(text: str, length: int = _MAX_SHOWN_LENGTH) -> str:
    """Cut a long text, after a sentence if possible. Half a detail would escape redaction."""
    if len(text) <= length:
        return text
    *whole, last = sentences(text[:length])
    return ("".join(whole) if whole else last.rpartition(" ")[0] or last).rstrip() + " …"


def runs(messages: Iterable[Message]) -> Iterator[tuple[str, list[Message]]]:
    """Yield each run of the customer's or the agents' messages, after its role."""
    public = (message for message in messages if message.role in ("customer", "agent"))
    return ((role, [*run]) for role, run in groupby(public, lambda message: message.role))


def joined(messages: Iterable[Message]) -> str:
    texts = [message.text for message in messages if message.text]
    return ("\n\n" if any("\n" in text for text in texts) else "\n").join(texts)


@lru_cache(10_000)  # Agents repeat their sentences.
def _words_unless_asking_for_details(sentence: str) -> tuple[str, ...] | None:
    return None if asks_for_details(sentence) else (*content_words(sentence),)


def is_request(text: str) -> bool:
    return len(content_words(text[:_MAX_SHOWN_LENGTH])) >= _MIN_REQUEST_WORDS


def is_question(sentence: str) -> bool:
    return bool(_QUESTION_MARK.search(sentence) and _QUESTION_MARK.search(_LINK.sub("", sentence)))
