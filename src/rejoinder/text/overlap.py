"""Word F1, by which one reply is called close to another."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words

CLOSE = 0.6
"""From this F1 up, an agent could probably have sent the one in place of the other."""

_DENSE_WORDS = 96
_CELLS_AT_ONCE = 1_000_000


def word_f1(suggestion: str, reply: str) -> float:
    """Return the F1 of the words that two texts share. The suggestion's open slots don't count."""
    return f1(numbered(words(SLOT.sub(" ", suggestion))), numbered(words(reply)))


def numbered(wording: Iterable[str]) -> frozenset[str]:
    """Return words as a set, with repeats told apart, so that sets count overlap correctly."""
    distinct: set[str] = set()
    for word in wording:
        while word in distinct:
            word += " "
        distinct.add(word)
    return frozenset(distinct)


def f1(left: frozenset[str], right: frozenset[str]) -> float:
    return 2 * len(left & right) / (len(left) + len(right) or 1)


def similar_pairs(
    left: Sequence[frozenset[str]], right: Sequence[frozenset[str]], min_f1: float
) -> Any:
    """Return a SciPy matrix [left, right] holding every F1 of `min_f1` or more."""
    from scipy import sparse  # Only training needs it, and it is slow to import.

    counts = Counter(word for text in right for word in text)
    columns = {word: i for i, word in enumerate(sorted(counts, key=lambda w: (-counts[w], w)))}

    def matrix(texts: Sequence[frozenset[str]]) -> Any:
        rows = [[columns[word] for word in text if word in columns] for text in texts]
        indices = np.array([column for row in rows for column in row], np.int32)
        starts = np.cumsum([0, *map(len, rows)])
        shape = len(rows), max(len(columns), _DENSE_WORDS + 1)
        return sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), shape=shape)

    # Nearly every pair shares a common word, so those are multiplied densely.
    a, b = matrix(left), matrix(right)
    common, rare = b[:, :_DENSE_WORDS].toarray().T, b[:, _DENSE_WORDS:].T.tocsr()
    left_sizes, right_sizes = (np.array([*map(len, side)], np.float32) for side in (left, right))
    step = max(1, _CELLS_AT_ONCE // max(1, len(right)))
    blocks = [sparse.csr_array((0, len(right)), dtype=np.float32)]
    for start in range(0, len(left), step):
        block = a[start : start + step]
        shared = (block[:, _DENSE_WORDS:] @ rare).toarray()
        shared += block[:, :_DENSE_WORDS].toarray() @ common
        shared /= np.add.outer(left_sizes[start : start + step], right_sizes + 1e-6)
        found = np.flatnonzero(shared >= min_f1 / 2 - 1e-6)
        pairs = (2 * shared.ravel()[found], np.divmod(found, max(1, len(right))))
        blocks.append(sparse.csr_array(pairs, shape=shared.shape))
    return sparse.vstack(blocks, format="csr")
