"""Replaying conversations, and comparing what was suggested with what the agent sent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rejoinder.conversation import Conversation, Request, Suggestion
from rejoinder.metrics.overlap import CLOSE, word_f1
from rejoinder.text.meaning import claims, is_pleasantry
from rejoinder.text.slots import NAMES, SLOT, slot_values
from rejoinder.text.tokens import words

Suggest = Callable[[Request, bool], Sequence[Suggestion]]
"""Takes a request, and whether to answer always."""


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count / self.of:.0%} ({self.count:,} of {self.of:,})" if self.of else "none"


@dataclass(frozen=True)
class Measures:
    close: Share  # cases in which one of the suggestions was close, with silence turned off
    close_without_pleasantries: Share  # the same, where the real reply was more than polite
    different_claim: Share  # close cases in which the closest had another number or negation
    spoke: Share
    close_when_speaking: Share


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


def measure(suggest: Suggest, replayed: Sequence[tuple[Request, str]]) -> Measures:
    close, substantial, differs, spoke = [], [], [], []
    for request, sent in replayed:
        shown = [suggestion.text for suggestion in suggest(request, True)]
        closest = max(shown, key=lambda text: word_f1(text, sent), default="")
        close.append(word_f1(closest, sent) >= CLOSE)
        substantial.append(not is_pleasantry(_without_names(sent, request)))
        differs.append(claims_differ(closest, sent))
        spoke.append(bool(suggest(request, False)))
    return Measures(
        close=Share(sum(close), len(close)),
        close_without_pleasantries=_among(close, substantial),
        different_claim=_among(differs, close),
        spoke=Share(sum(spoke), len(spoke)),
        close_when_speaking=_among(close, spoke),
    )


def claims_differ(suggestion: str, sent: str) -> bool:
    """Say whether negations or numbers differ. An open slot may stand for any of the numbers."""
    (negations, numbers), (real_negations, real_numbers) = claims(suggestion), claims(sent)
    has_open_slot = not NAMES.issuperset(SLOT.findall(suggestion))
    same_numbers = {*numbers} <= {*real_numbers} if has_open_slot else numbers == real_numbers
    return negations != real_negations or not same_numbers


def _without_names(sent: str, request: Request) -> str:
    names = {word for name in slot_values(request, NAMES, ()).values() for word in words(name)}
    return " ".join(word for word in words(sent) if word not in names) if names else sent


def _among(hits: Sequence[bool], counted: Sequence[bool]) -> Share:
    return Share(sum(hit and is_in for hit, is_in in zip(hits, counted, strict=True)), sum(counted))
