"""Replaying conversations, and comparing what was suggested with what the agent sent."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from rejoinder.core.conversation import Conversation, Request, Suggestion
from rejoinder.privacy.filling import slot_values
from rejoinder.text.meaning import is_pleasantry, negations_and_numbers
from rejoinder.text.overlap import CLOSE, word_f1
from rejoinder.text.slots import NAMES, SLOT
from rejoinder.text.tokens import words

Suggest = Callable[[Request, bool], Sequence[Suggestion]]
"""Takes a request, and whether to answer always."""

FEW_CASES = 200  # Figures from fewer are called rough.
_Z = 1.959964  # for 95%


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
class Interval:
    low: float
    high: float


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
    """The measures when suggestions need confidences that add up to `least_confidence`."""

    least_confidence: float
    spoke: Share
    close_when_speaking: Share


class CaseResult(NamedTuple):
    """How the suggestions for one case compare with the real reply."""

    request: Request
    is_close: bool  # with silence turned off
    is_substantial: bool  # the real reply was more than polite
    differs: bool  # The closest has another number or negation.
    confidence: float | None  # of all its suggestions together, or None if it stayed silent
    offered: Suggestion | None  # the one that was close, or else the first

    def speaks(self, least_confidence: float) -> bool:
        return self.confidence is not None and self.confidence >= least_confidence


def interval(groups: Sequence[Sequence[bool]]) -> Interval:
    """Return Wilson's 95% interval for the share of hits.

    A conversation's cases tend to go the same way, so they count as only so many independent
    ones as would vary as much as the groups do.
    """
    size: float = sum(map(len, groups))
    if not size:
        return Interval(0, 1)
    share = sum(map(sum, groups)) / size
    variance = sum((sum(hits) - share * len(hits)) ** 2 for hits in groups) / size**2
    size = min(size, share * (1 - share) / variance) if variance else len(groups)
    centre = size * share + _Z**2 / 2
    reach = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4)
    low, high = (round((centre + side * reach) / (size + _Z**2), 4) for side in (-1, 1))
    return Interval(abs(low), high)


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
    """Say whether any suggestion is close to the real reply."""
    return any(word_f1(suggestion.text, sent) >= CLOSE for suggestion in shown)


def replay_case(suggest: Suggest, request: Request, sent: str) -> CaseResult:
    shown = suggest(request, True)
    best = max(shown, key=lambda suggestion: word_f1(suggestion.text, sent), default=None)
    closest = best.text if best else ""
    is_close = word_f1(closest, sent) >= CLOSE
    spoken = suggest(request, False)
    return CaseResult(
        request,
        is_close=is_close,
        is_substantial=not is_pleasantry(_without_names(sent, request)),
        differs=_claims_differ(closest, sent),
        confidence=sum(suggestion.confidence for suggestion in spoken) if spoken else None,
        offered=best if is_close else next(iter(shown), None),
    )


def summarise(results: Sequence[CaseResult], least_confidence: float = 0) -> Measures:
    substantial = [r for r in results if r.is_substantial]
    speaking = at_threshold(results, least_confidence)
    return Measures(
        close=_share([r.is_close for r in results]),
        close_without_pleasantries=_share([r.is_close for r in substantial]),
        different_claim=_share([r.differs for r in results if r.is_close]),
        spoke=speaking.spoke,
        close_when_speaking=speaking.close_when_speaking,
        close_interval=_interval(results),
        close_without_pleasantries_interval=_interval(substantial),
    )


def at_threshold(results: Sequence[CaseResult], least_confidence: float) -> Threshold:
    close = [r.is_close for r in results if r.speaks(least_confidence)]
    return Threshold(least_confidence, Share(len(close), len(results)), _share(close))


def _claims_differ(suggestion: str, sent: str) -> bool:
    """Say whether negations or numbers differ. An open slot may stand for any of the numbers."""
    negations, numbers = negations_and_numbers(suggestion)
    real_negations, real_numbers = negations_and_numbers(sent)
    has_open_slot = not NAMES.issuperset(SLOT.findall(suggestion))
    same_numbers = {*numbers} <= {*real_numbers} if has_open_slot else numbers == real_numbers
    return negations != real_negations or not same_numbers


def _without_names(sent: str, request: Request) -> str:
    names = {word for name in slot_values(request, NAMES, ()).values() for word in words(name)}
    return " ".join(word for word in words(sent) if word not in names) if names else sent


def _share(hits: Sequence[bool]) -> Share:
    return Share(sum(hits), len(hits))


def _interval(results: Sequence[CaseResult]) -> Interval:
    by_conversation: dict[object, list[bool]] = {}
    for i, r in enumerate(results):
        by_conversation.setdefault(r.request.id or i, []).append(r.is_close)
    return interval(list(by_conversation.values()))


class ShadowCase(NamedTuple):
    spoke: bool
    was_close: bool  # with silence turned off


@dataclass(frozen=True)
class ShadowReport:
    """How suggestions that no agent saw compare with what was sent. See `Measures`."""

    cases: int
    waiting: int  # tickets in which no agent has answered yet
    close: Share
    close_interval: Interval
    spoke: Share
    close_when_speaking: Share
    close_when_speaking_interval: Interval

    @classmethod
    def of(cls, tickets: Sequence[Sequence[ShadowCase]], waiting: int) -> Self:
        always = [[case.was_close for case in own] for own in tickets]
        spoken = [hits for own in tickets if (hits := [c.was_close for c in own if c.spoke])]
        close, speaking = (Share(sum(map(sum, g)), sum(map(len, g))) for g in (always, spoken))
        spoke = Share(speaking.of, close.of)
        return cls(close.of, waiting, close, interval(always), spoke, speaking, interval(spoken))

    def __str__(self) -> str:
        waiting = f"Tickets that no agent has answered yet: {self.waiting:,}."
        if not self.cases:
            return f"There are no cases yet. Run `rejoinder watch --shadow` for a while.\n{waiting}"
        lines = [
            f"Cases, in which an agent answered a customer: {self.cases:,}. {waiting}",
            f"With silence turned off, a suggestion was close to the real reply in {self.close} "
            f"of cases; {_range(self.close_interval)}.",
            f"Allowed to stay silent, it spoke in {self.spoke} of cases.",
        ]
        if self.spoke.count:
            reach = _range(self.close_when_speaking_interval)
            lines.append(f"It was then close in {self.close_when_speaking}; {reach}.")
        return "\n".join(lines)


def _range(bounds: Interval) -> str:
    return f"the 95% interval is {bounds.low:.0%} to {bounds.high:.0%}"
