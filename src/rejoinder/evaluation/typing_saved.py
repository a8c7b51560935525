"""Replaying replies word by word, to see how much typing completion would have saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import regex

from rejoinder.core.answer import SHOWN
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.core.progress import Progress
from rejoinder.evaluation.suggestions import Share, Suggest
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, words

_KEYS_TO_TAKE = 3  # what looking at a completion and taking it costs
_GREY_FROM = 0.5  # the confidence from which the reply box shows a completion
_MAX_WORDS = 200  # of one reply
_ANY_WORD = "\0"
# A word, with the spaces and marks that follow it.
_WORD = regex.compile(
    rf"(?V1)[^\w\0]*+(?:[{UNSPACED}]|[^\s{UNSPACED}]++)(?:\s*+[^\w\s\0]++(?![\w\0]))*+\s*+"
)


@dataclass(frozen=True)
class TypingSaved:
    replies: int
    saved: Share  # of the characters, by the longest of three suggestions that is right
    saved_first: Share  # by the first alone
    grey_right: Share  # first suggestions that were right, of those sure enough for grey text

    def __str__(self) -> str:
        text = (
            f"Completion saved {self.saved.ratio:.0%} of the typing in {self.replies:,} replies, "
            f"and {self.saved_first.ratio:.0%} with its first suggestion alone."
        )
        return f"{text} Grey text was right in {self.grey_right}." if self.grey_right.of else text


def typing_saved(
    suggest: Suggest,
    replayed: Sequence[tuple[Request, str]],
    progress: Progress,
    enough: int = 5000,
) -> TypingSaved:
    """Type the replies, up to `enough` words in all, and ask for suggestions before each word."""
    replies = characters = saved = saved_first = typed = 0
    grey: list[bool] = []
    for request, sent in replayed:
        if typed >= enough:
            break
        progress("Typing replies", typed / enough)
        real = _WORD.findall(sent)[:_MAX_WORDS]
        offers = _offers(suggest, request, real)
        saved += _keys_saved(real, offers, SHOWN, [])
        saved_first += _keys_saved(real, offers, 1, grey)
        replies, typed = replies + 1, typed + len(real)
        characters += sum(map(len, real))
    right = Share(sum(grey), len(grey))
    return TypingSaved(replies, Share(saved, characters), Share(saved_first, characters), right)


def _offers(
    suggest: Suggest, request: Request, real: list[str]
) -> Callable[[int], Sequence[Suggestion]]:
    return cache(lambda at: suggest(replace(request, typed="".join(real[:at])), False))


def _keys_saved(
    real: list[str], offers: Callable[[int], Sequence[Suggestion]], count: int, grey: list[bool]
) -> int:
    """Take the longest right offer among the first few. Note in `grey` how the sure ones did."""
    known, saved, at = [*map(words, real)], 0, 0
    while at < len(real):
        gains = [_gain(offer.text, real, known, at) for offer in offers(at)[:count]]
        if at and gains and offers(at)[0].confidence >= _GREY_FROM:
            grey.append(gains[0][1] > 0)
        keys, added = max(gains, default=(0, 0))
        saved, at = saved + max(keys, 0), at + (added if keys > 0 else 1)
    return saved


def _gain(offered: str, real: list[str], known: list[list[str]], at: int) -> tuple[int, int]:
    """Return the keys that an offer saves and the words that it adds. An open slot is one word."""
    own = _WORD.findall(SLOT.sub(_ANY_WORD, offered))
    if not at < len(own) <= len(real) or not all(
        _ANY_WORD in own[i] or words(own[i]) == known[i] for i in reversed(range(len(own)))
    ):
        return 0, 0
    keys = sum(len(real[i]) for i in range(at, len(own)) if _ANY_WORD not in own[i])
    return keys - _KEYS_TO_TAKE, len(own) - at
