"""Word vectors, given or learned from a team's own text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.text.tokens import fold, words

MAX_TEXTS = 200_000
_MAX_WORDS = 20_000
_WINDOW = 4


class WordVectors:
    def __init__(self, vocabulary: Sequence[str], matrix: Floats, name: str = "given") -> None:
        self.matrix = matrix  # [words, dimensions]
        self.name = name
        self._rows = {word: row for row, word in enumerate(vocabulary)}

    def rows(self, token: str) -> list[int]:
        """Find a token as it is written, else without case, else the words within it."""
        for spelling in (token, fold(token)):
            if spelling in self._rows:
                return [self._rows[spelling]]
        return [self._rows[word] for word in words(token) if word in self._rows]

    @classmethod
    def learn(cls, texts: Iterable[str], dimensions: int = 100) -> "WordVectors":
        """Factorise the positive PMI of neighbouring words (Levy, Goldberg and Dagan 2015)."""
        from scipy import sparse
        from sklearn.utils.extmath import randomized_svd

        # A template counts once, however often it was sent.
        sentences = [words(text) for text in islice(dict.fromkeys(texts), MAX_TEXTS)]
        counts = Counter(chain.from_iterable(sentences))
        rows = {word: row for row, (word, _) in enumerate(counts.most_common(_MAX_WORDS))}
        name, size = f"learned-{len(sentences)}-texts", len(rows)
        gap = [""] * _WINDOW
        stream = np.fromiter((rows.get(w, -1) for s in sentences for w in s + gap), np.int32)
        near = sparse.csr_array((size, size))
        for distance in range(1, _WINDOW + 1):
            left, right = stream[:-distance], stream[distance:]
            known = (left >= 0) & (right >= 0)
            weights = np.full(known.sum(), 1 / distance)
            near += sparse.csr_array((weights, (left[known], right[known])), (size, size))
        if not near.nnz:
            return cls([], np.zeros((0, dimensions)), name)
        pmi = (near + near.T).tocoo()
        totals = pmi.sum(1)
        contexts = totals**0.75 / (totals**0.75).sum()  # Else rare neighbours weigh too much.
        pmi.data = np.log(pmi.data / totals[pmi.row] / contexts[pmi.col]).clip(0)
        left, strengths, _ = randomized_svd(pmi.tocsr(), min(dimensions, size), random_state=0)
        return cls(list(rows), (left * np.sqrt(strengths)).astype(np.float32), name)


def spellings(tokens: Iterable[str]) -> set[str]:
    """Return every word that `WordVectors.rows` may look for, so that no others need be read."""
    return {word for token in set(tokens) for word in (token, fold(token), *words(token))}
