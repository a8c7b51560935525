"""Which macro fits a conversation, judged by a pretrained encoder's sense of what both mean."""

from collections.abc import Sequence

import numpy as np

from rejoinder.arrays import Floats
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import Encoder

_EVEN = 0.31  # the likeness that speaks neither for a macro nor against it
_STEEPNESS = 15
_FURTHER_BACK = 0.8  # what the subject and the opening count for, against the latest messages
_NO_SHARED_WORD = 0.01  # the odds that a macro starts from
_VARIED = 5  # Among this many macros, one is surely about something else.


class MacroMeanings:
    def __init__(self, encoder: Encoder, macros: Sequence[tuple[str, str]]) -> None:
        """Each macro is its title, which may be empty, and its text."""
        self._encoder = encoder
        wholes = [f"{title}. {text}" if title else text for title, text in macros]
        titles = [title or text for title, text in macros]
        self._vectors = (encoder.meanings(wholes) + encoder.meanings(titles)) / 2

    def revise(self, odds: Floats, context: Context) -> Floats:
        """Raise or lower the odds that the macros have by their words."""
        fields = (
            (context.latest, 1),
            (context.subject, _FURTHER_BACK),
            (context.opening, _FURTHER_BACK),
        )
        said = [(" ".join(texts), weight) for texts, weight in fields if texts]
        if not said or not len(odds):
            return odds
        texts, weights = zip(*said, strict=True)
        cosines = self._vectors @ self._encoder.meanings(texts).T
        # An encoder finds all texts alike in a language that it does not know.
        unrelated = np.full(len(texts), self._encoder.usual_cosine)
        if len(odds) >= _VARIED:
            unrelated = np.maximum(unrelated, cosines.min(0))
        likeness = ((cosines - unrelated) / np.maximum(1 - unrelated, 0.01) * weights).max(1)
        return np.asarray(np.sqrt(odds + _NO_SHARED_WORD) * np.exp(_STEEPNESS * (likeness - _EVEN)))
