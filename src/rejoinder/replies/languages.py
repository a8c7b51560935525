"""Keeping suggestions in the conversation's language.

A language identifier labels whole conversations when training. From those labels, the team's own
words tell the language of a single short reply, or of a request, more surely and far faster.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.store.models import Saved
from rejoinder.text.language_id import language_code
from rejoinder.text.ngrams import Vocabulary, stable_hash, tokens

_CLEAR_LEAD = 3.0  # in log-likelihood


@dataclass(frozen=True)
class Languages:
    codes: list[str]  # commonest first
    vocabulary: Vocabulary
    evidence: Floats  # [words, languages], log P(word | language)

    def of_request(self, context: Context, stated: str | None) -> int:
        """Return the language's index in `codes`. The customer's newest clear words decide."""
        if (code := language_code(stated or "")) in self.codes:
            return self.codes.index(code)
        if len(self.codes) == 1:
            return 0
        total = np.zeros(len(self.codes))
        fields = context.latest, context.earlier, context.opening, context.subject, context.said
        for texts in fields:
            total += self._weigh(texts)
            if np.count_nonzero(total > total.max() - 3 * _CLEAR_LEAD) == 1:
                break
        return int(total.argmax())

    def of_replies(self, examples: Sequence[Example]) -> dict[str, int]:
        """Return each reply's languages as bits. "OK" belongs wherever it was sent."""
        bits: dict[str, int] = {}
        for example in examples if len(self.codes) > 1 else ():
            evidence = self._weigh([example.reply])
            evidence[self.of_request(example.context, None)] += _CLEAR_LEAD
            bits[example.reply] = bits.get(example.reply, 0) | 1 << int(evidence.argmax())
        return bits

    def _weigh(self, texts: Iterable[str]) -> Floats:
        indexes = self.vocabulary.find(np.array(word_hashes(texts), np.int64))
        return np.asarray(self.evidence[indexes].sum(0))

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.vocabulary)) | {"evidence": self.evidence}
        return Saved({"codes": self.codes}, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        return cls(saved.config["codes"], vocabulary, saved.arrays["evidence"])


def word_hashes(texts: Iterable[str]) -> list[int]:
    found = (token for text in texts for token in tokens(text))
    return [stable_hash(token) for token in found if token[0].isalpha()]
