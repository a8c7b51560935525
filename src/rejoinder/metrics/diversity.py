"""How varied and how informative the replies are, whatever their references say."""

import math
from collections import Counter
from collections.abc import Hashable
from itertools import chain

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.metrics.contract import Corpus, Tally, first_over_second
from rejoinder.metrics.ngrams import ngrams


def distinct(corpus: Corpus, order: int) -> Tally:
    """Different n-grams over tokens (Li et al. 2016).

    The first column counts an item's tokens, and each of the others marks one n-gram.
    """
    from scipy import sparse

    columns: dict[Hashable, int] = {}
    rows = [
        [0, *(columns.setdefault(gram, len(columns) + 1) for gram in set(ngrams(tokens, order)))]
        for tokens in corpus.hypotheses
    ]
    starts = np.cumsum([0, *map(len, rows)])
    lengths = np.array([*map(len, corpus.hypotheses)])
    values = np.ones(starts[-1])
    values[starts[:-1]] = lengths
    counts = sparse.csr_array((values, np.fromiter(chain.from_iterable(rows), int), starts))

    def score(sums: Floats) -> Floats:
        return np.asarray((sums[..., 1:] > 0).sum(-1) / np.maximum(sums[..., 0], 1))

    return Tally(counts, score, (np.diff(starts) - 1) / np.maximum(lengths, 1), {"refs": None})


def entropy(corpus: Corpus) -> Tally:
    """Bits a token, under the background's add-one unigram distribution (Mou et al. 2016)."""
    seen = Counter(chain.from_iterable(corpus.background))
    total = seen.total() + len(seen) + 1  # All unseen words share one place.
    counts = np.array(
        [
            [sum(math.log2(total / (seen[token] + 1)) for token in tokens), len(tokens)]
            for tokens in corpus.hypotheses
        ],
        float,
    )
    settings: dict[str, object] = {
        "refs": None,
        "counts": corpus.background_name,
        "smooth": "add-1",
    }
    return Tally(counts, first_over_second, first_over_second(counts), settings, (0, np.inf))
