"""Suggestions for an agent who has begun to type."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from rejoinder.completion.completer import Completer
from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Suggestion
from rejoinder.replies.choosing import SHOWN
from rejoinder.replies.model import Guess
from rejoinder.replies.offer import Offer
from rejoinder.replies.pool import Reply
from rejoinder.replies.query import Query

_TEMPLATE_CHANCE = 0.01  # An agent who begins a template means it, however ill it seems to fit.
_completer_of = lru_cache(maxsize=64)(Completer)


class Completing:
    def __init__(self, offer: Offer, completer: Completer) -> None:
        """`completer` has the texts of the offer's replies."""
        self._offer, self._completer = offer, completer
        self._least = _TEMPLATE_CHANCE * np.array([bool(r.template) for r in offer.replies])

    def complete(self, turn: Query, typed: str, others: Sequence[Guess]) -> list[Suggestion]:
        """`others` are the guesses that are not the model's. Some may be new to the pool."""
        chances, new = np.maximum(turn.chances, self._least) * (turn.worth > 0), []
        for guess in others:
            if (place := self._offer.places.get(guess.reply.id)) is None:
                new.append(guess)
            else:
                chances[place] += guess.confidence
        found = [*_completions(turn, typed, self._completer, self._offer.replies, chances, 1)]
        if new:
            replies, confidences = zip(*new, strict=True)
            completer = _completer_of(tuple(reply.text for reply in replies))
            # A Completer takes its replies for all that there are, which these few are not.
            share = min(1, sum(confidences))
            found += _completions(turn, typed, completer, replies, np.array(confidences), share)
        distinct = {s.text: s for s in found if not self._offer.is_barred(s.text, s.id)}
        return sorted(distinct.values(), key=lambda suggestion: -suggestion.confidence)[:SHOWN]


def _completions(
    turn: Query,
    typed: str,
    completer: Completer,
    replies: Sequence[Reply],
    chances: Floats,
    share: float,
) -> Iterator[Suggestion]:
    for place, text, chance in completer.complete(typed, chances, lambda i: turn.fill(replies[i])):
        yield turn.show(replies[place], share * chance, text)
