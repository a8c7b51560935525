"""Which replies mean the same. Two that differ in a negation or a number never do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rejoinder.core.arrays import Floats, SparseRows
from rejoinder.metrics.overlap import CLOSE, f1, similar_pairs
from rejoinder.replies.pool import Reply

_SAME = 0.8  # F1 of all the words, or of those that carry the meaning
_RELATED = 0.5
_MAX_COSINE_ASKED = 0.6  # Where replies are canned, the usual cosine is nearly 1.


def say_the_same(a: Reply, b: Reply) -> bool:
    if a.content_stems.isdisjoint(b.content_stems):
        return False
    shared = f1(a.content_stems, b.content_stems)
    is_alike = shared >= _SAME or f1(a.words, b.words) >= _SAME
    return is_alike and a.negations_and_numbers == b.negations_and_numbers


def are_near_duplicates(a: Reply, b: Reply) -> bool:
    """Stricter than `say_the_same`, since here a mistake takes a good reply away for good."""
    return a.substance.is_same(b.substance)


def find_paraphrases(replies: Sequence[Reply], vectors: Floats | None) -> SparseRows:
    """Return each reply's paraphrases, itself among them. `vectors` help where words differ."""
    gists, wordings = [reply.content_stems for reply in replies], [reply.words for reply in replies]
    pairs = similar_pairs(gists, gists, _RELATED).tocoo()
    is_same = pairs.data >= _SAME - 1e-5
    alike = similar_pairs(wordings, wordings, CLOSE)
    if vectors is not None and len(usual := _cosines(vectors, alike.tocoo())):
        # Vectors tell when replies are used, not what they say: two different answers to one
        # question have much the same vector. So they only settle pairs with a related gist.
        enough = min(float(np.median(usual)), _MAX_COSINE_ASKED)
        is_same[pairs.row != pairs.col] |= _cosines(vectors, pairs) >= enough
    pairs.data = is_same.astype(np.float32)
    pairs = (pairs + (alike >= _SAME - 1e-5)).tocoo()
    numbers: dict[object, int] = {}
    negations_and_numbers = np.array(
        [numbers.setdefault(reply.negations_and_numbers, len(numbers)) for reply in replies], int
    )
    pairs.data *= negations_and_numbers[pairs.row] == negations_and_numbers[pairs.col]
    pairs.eliminate_zeros()
    return SparseRows.from_scipy(pairs)


def _cosines(vectors: Floats, pairs: Any) -> Floats:
    """Return the cosine of each pair of two different replies."""
    one, other = pairs.row[pairs.row != pairs.col], pairs.col[pairs.row != pairs.col]
    blocks = np.array_split(np.arange(len(one)), len(one) // 50_000 + 1)
    return np.concatenate([np.vecdot(vectors[one[i]], vectors[other[i]]) for i in blocks])
