"""Which macro fits a conversation, judged by a pretrained encoder's sense of what both mean."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.template import CACHED_TEMPLATES
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import Encoder

_EVEN = 0.31  # the likeness that speaks neither for a macro nor against it
_STEEPNESS = 15
_FURTHER_BACK = 0.8  # what the subject and the opening count for, against the latest messages
_NO_SHARED_WORD = 0.01  # the odds that a macro starts from
_VARIED = 5  # Among this many macros, one is surely about something else.
_TRANSLATIONS = (
    ("The river froze early that winter.", "Река рано замёрзла той зимой."),
    ("She plays the cello in an orchestra.", "Sie spielt Cello in einem Orchester."),
    ("When does the next train leave?", "¿Cuándo sale el próximo tren?"),
    ("I repainted the kitchen yellow.", "我把厨房重新刷成了黄色。"),
)
_MIN_TRANSLATED = 0.6  # the likeness of translations, to an encoder that knows their languages
_IDENTIFIED_LENGTH = 600


class MacroMeanings:
    def __init__(self, encoder: Encoder, macros: Sequence[tuple[str, str]]) -> None:
        """Each macro is its title, which may be empty, and its text."""
        self._encoder = encoder
        wholes = [f"{title}. {text}" if title else text for title, text in macros]
        titles = [title or text for title, text in macros]
        # To an English encoder, any two texts in another language mean much the same.
        is_multilingual = _is_multilingual(encoder)
        self._known = [i for i, text in enumerate(wholes) if is_multilingual or _is_english(text)]
        vectors = (encoder.meanings([texts[i] for i in self._known]) for texts in (wholes, titles))
        self._vectors = np.mean([*vectors], axis=0)

    def revise(self, odds: Floats, context: Context) -> Floats:
        """Raise or lower the odds by words of those macros whose language the encoder knows."""
        fields = (
            (context.latest, 1),
            (context.subject, _FURTHER_BACK),
            (context.opening, _FURTHER_BACK),
        )
        said = [(" ".join(texts), weight) for texts, weight in fields if texts]
        if not said or not self._known:
            return odds
        texts, weights = zip(*said, strict=True)
        cosines = self._vectors @ self._encoder.meanings(texts).T
        unrelated = np.full(len(texts), self._encoder.usual_cosine)
        if len(self._known) >= _VARIED:
            unrelated = np.maximum(unrelated, cosines.min(0))
        likeness = ((cosines - unrelated) / np.maximum(1 - unrelated, 0.01) * weights).max(1)
        revised, factors = odds.astype(float), np.exp(_STEEPNESS * (likeness - _EVEN))
        revised[self._known] = np.sqrt(odds[self._known] + _NO_SHARED_WORD) * factors
        return revised


def _is_multilingual(encoder: Encoder) -> bool:
    english, others = map(encoder.meanings, zip(*_TRANSLATIONS, strict=True))
    usual = encoder.usual_cosine
    return bool(np.vecdot(english, others).mean() - usual >= _MIN_TRANSLATED * (1 - usual))


@lru_cache(CACHED_TEMPLATES)
def _is_english(text: str) -> bool:
    from py3langid import classify

    return bool(classify(text[:_IDENTIFIED_LENGTH])[0] == "en")
