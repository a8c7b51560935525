"""Replaying conversations, and comparing what was suggested with what the agent sent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rejoinder.core.conversation import Conversation, Request, Suggestion
from rejoinder.evaluation.intervals import Interval, interval
from rejoinder.privacy.filling import slot_values
from rejoinder.text.meaning import is_pleasantry, negations_and_numbers
from rejoinder.text.overlap import CLOSE, word_f1
from rejoinder.text.slots import NAMES, SLOT
from rejoinder.text.tokens import words

Suggest = Callable[[Request, bool], Sequence[Suggestion]]
"""Takes a request, and whether to answer always."""


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @property
    def ratio(self) -> float:
        return self.count / self.of if self.of else 0.0

    def __str__(self) -> str:
        return f"{self.count / self.of:.0%} ({self.count:,} of {self.of:,})" if self.of else "none"


@dataclass(frozen=True)
class Measures:
    close: Share  # cases in which one of the suggestions was close, with silence turned off
    close_without_pleasantries: Share  # the same, where the real reply was more than polite
    different_claim: Share  # close cases in which the closest had another number or negation
    spoke: Share
    close_when_speaking: Share
    close_interval: Interval
    close_without_pleasantries_interval: Interval


@dataclass(frozen=True)
class Threshold:
    """How it does when it speaks only if its confidences add up to `least_confidence`."""

    least_confidence: float
    spoke: Share
    close_when_speaking: Share


class Attempt(NamedTuple):
    request: Request
    is_close: bool  # with silence turned off
    is_substantial: bool  # the real reply was more than polite
    differs: bool
    confidence: float | None  # of all its suggestions together, or None if it stayed silent

    def speaks(self, least_confidence: float) -> bool:
        return self.confidence is not None and self.confidence >= least_confidence


def cases(conversations: Sequence[Conversation]) -> Iterator[tuple[Request, str]]:
    """Yield each agent message that answers a customer's, with the conversation before it."""
    for conversation in conversations:
        is_waiting = False
        for i, message in enumerate(conversation.messages):
            if message.role == "agent" and is_waiting and message.text.strip():
                past = conversation.messages[:i]
                request = Request(past, conversation.subject, message.author, conversation.language)
                yield request, message.text
            if message.role in ("customer", "agent"):
                is_waiting = message.role == "customer"


def is_useful(shown: Sequence[Suggestion], sent: str) -> bool:
    return any(word_f1(suggestion.text, sent) >= CLOSE for suggestion in shown)


def attempt(suggest: Suggest, request: Request, sent: str) -> Attempt:
    shown = [suggestion.text for suggestion in suggest(request, True)]
    closest = max(shown, key=lambda text: word_f1(text, sent), default="")
    spoken = suggest(request, False)
    return Attempt(
        request,
        is_close=word_f1(closest, sent) >= CLOSE,
        is_substantial=not is_pleasantry(_without_names(sent, request)),
        differs=claims_differ(closest, sent),
        confidence=sum(suggestion.confidence for suggestion in spoken) if spoken else None,
    )


def measure(suggest: Suggest, replayed: Sequence[tuple[Request, str]]) -> Measures:
    return summarise([attempt(suggest, *case) for case in replayed])


def summarise(attempts: Sequence[Attempt], least_confidence: float = 0) -> Measures:
    substantial = [a for a in attempts if a.is_substantial]
    speaking = at_threshold(attempts, least_confidence)
    return Measures(
        close=_share([a.is_close for a in attempts]),
        close_without_pleasantries=_share([a.is_close for a in substantial]),
        different_claim=_share([a.differs for a in attempts if a.is_close]),
        spoke=speaking.spoke,
        close_when_speaking=speaking.close_when_speaking,
        close_interval=_interval(attempts),
        close_without_pleasantries_interval=_interval(substantial),
    )


def at_threshold(attempts: Sequence[Attempt], least_confidence: float) -> Threshold:
    close = [a.is_close for a in attempts if a.speaks(least_confidence)]
    return Threshold(least_confidence, Share(len(close), len(attempts)), _share(close))


def claims_differ(suggestion: str, sent: str) -> bool:
    """Say whether negations or numbers differ. An open slot may stand for any of the numbers."""
    (negations, numbers), (real_negations, real_numbers) = (
        negations_and_numbers(suggestion),
        negations_and_numbers(sent),
    )
    has_open_slot = not NAMES.issuperset(SLOT.findall(suggestion))
    same_numbers = {*numbers} <= {*real_numbers} if has_open_slot else numbers == real_numbers
    return negations != real_negations or not same_numbers


def _without_names(sent: str, request: Request) -> str:
    names = {word for name in slot_values(request, NAMES, ()).values() for word in words(name)}
    return " ".join(word for word in words(sent) if word not in names) if names else sent


def _share(hits: Sequence[bool]) -> Share:
    return Share(sum(hits), len(hits))


def _interval(attempts: Sequence[Attempt]) -> Interval:
    by_conversation: dict[object, list[bool]] = {}
    for place, a in enumerate(attempts):
        by_conversation.setdefault(a.request.id or place, []).append(a.is_close)
    return interval(list(by_conversation.values()))
