"""Suggestions for an agent who has begun to type."""

from collections.abc import Sequence

import numpy as np

from rejoinder.conversation import Suggestion
from rejoinder.suggesting.choosing import SHOWN
from rejoinder.suggesting.completion import Completer
from rejoinder.suggesting.offer import Offer
from rejoinder.suggesting.suggester import Guess
from rejoinder.suggesting.turn import Turn


class Completing:
    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        self._completer = Completer([reply.text for reply in offer.replies])

    def complete(self, turn: Turn, typed: str, others: Sequence[Guess]) -> list[Suggestion]:
        """`others` are the guesses that are not the model's. Some may be new to the pool."""
        chances, new = turn.chances * (turn.worth > 0), []
        for guess in others:
            if (place := self._offer.places.get(guess.reply.id)) is None:
                new.append(guess)
            else:
                chances[place] += guess.confidence
        searches = [(self._completer, self._offer.replies, chances)]
        if new:
            replies, confidences = [g.reply for g in new], np.array([g.confidence for g in new])
            searches.append((Completer([reply.text for reply in replies]), replies, confidences))
        found = {
            completion.text: turn.show(
                replies[completion.place], completion.chance, completion.text
            )
            for completer, replies, chances in searches
            for completion in completer.complete(typed, chances, lambda i: turn.fill(replies[i]))  # noqa: B023
        }
        return sorted(found.values(), key=lambda suggestion: -suggestion.confidence)[:SHOWN]
