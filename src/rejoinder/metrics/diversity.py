"""How varied and informative replies are, and how much sampled lines resemble real ones."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.metrics.contract import Corpus, Tally, first_over_second
from rejoinder.metrics.settings import Settings, Tokens
from rejoinder.metrics.word_overlap import bleu, ngrams

_ORDERS = 1, 2, 3
_EDGE = ""  # No token is empty.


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
    total = seen.total() + len(seen) + 1  # All unseen words share one entry.
    counts = np.array(
        [
            [sum(math.log2(total / (seen[token] + 1)) for token in tokens), len(tokens)]
            for tokens in corpus.hypotheses
        ],
        float,
    )
    settings = {"refs": None, "counts": corpus.background_name, "smooth": "add-1"}
    return Tally(counts, first_over_second, first_over_second(counts), settings, (0, np.inf))


def sample_figures(samples: Sequence[Tokens], real: Sequence[Tokens]) -> dict[str, float]:
    """Measure lines sampled with no prompt, for which every real line is a reference."""
    references = _sufficient_references(samples, real)
    corpus = Corpus(samples, references, Settings(), real, "references", None, None)
    return {
        **{f"bleu-{order}": bleu(corpus, order).total for order in _ORDERS[1:]},
        **{f"distinct-{order}": distinct(corpus, order).total for order in _ORDERS},
        "different": len({*map(tuple, samples)}) / len(samples),
    }


def ngram_overlap(samples: Sequence[Tokens], real: Sequence[Tokens]) -> float:
    """Return the share of n-grams that the two sets have in common, up to trigrams.

    Each real n-gram is matched once, so unlike BLEU this is low for one good line repeated.
    """
    ours, theirs = (
        Counter(gram for line in lines for gram in _grams([_EDGE, *line, _EDGE]))
        for lines in (samples, real)
    )
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _sufficient_references(samples: Sequence[Tokens], real: Sequence[Tokens]) -> list[list[Tokens]]:
    """Find for each sample a few real lines, against which its BLEU is the same as against all.

    They are the one that has each of its n-grams most often, and the one closest in length.
    """
    richest: dict[Hashable, tuple[int, Tokens]] = {}
    for line in real:
        for gram, count in Counter(_grams(line)).items():
            if gram not in richest or count > richest[gram][0]:
                richest[gram] = count, line
    by_length = sorted({len(line): line for line in real}.values(), key=len)
    return [
        [
            min(by_length, key=lambda line: abs(len(line) - len(sample))),
            *(richest[gram][1] for gram in _grams(sample) if gram in richest),
        ]
        for sample in samples
    ]


def _grams(line: Tokens) -> list[Hashable]:
    return [gram for order in _ORDERS for gram in ngrams(line, order)]
