"""BLEU (Papineni et al. 2002), pooled over the corpus."""

from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.ngrams import clipped_matches, ngrams
from rejoinder.metrics.tokenizers import Tokens


def bleu(corpus: Corpus, order: int) -> Tally:
    counts = np.array([_count(*pair, order) for pair in corpus.pairs()], float)
    smoothing = corpus.settings.smoothing
    settings: dict[str, object] = {"smooth": "none", "item-smooth": smoothing}
    return Tally(counts, _score, _smoothed(counts, order, smoothing), settings)


def _count(hypothesis: Tokens, references: Sequence[Tokens], order: int) -> list[int]:
    """Return both lengths, then the clipped matches of each order, then the n-grams of each."""
    length = len(hypothesis)
    _, closest = min([(abs(len(other) - length), len(other)) for other in references])
    matches = [0] * order
    for n in range(1, order + 1):
        theirs = [ngrams(reference, n) for reference in references]
        matches[n - 1] = clipped_matches(ngrams(hypothesis, n), theirs)
        if matches[n - 1] < 2:  # A longer match would hold two of these.
            break
    return [length, closest, *matches, *[max(length - n, 0) for n in range(order)]]


def _score(sums: Floats, epsilon: float = 0) -> Floats:
    length, closest = sums[..., 0], sums[..., 1]
    matches, totals = np.split(sums[..., 2:], 2, axis=-1)
    precisions = np.maximum(matches, epsilon) / np.maximum(totals, 1e-9)
    brevity = np.exp(np.minimum(1 - closest / np.maximum(length, 1), 0)) * (length > 0)
    return np.asarray(brevity * precisions.prod(-1) ** (1 / matches.shape[-1]))


def _smoothed(counts: Floats, order: int, smoothing: str) -> Floats:
    if smoothing == "epsilon":
        return _score(counts, epsilon=1e-15)
    from sacrebleu.metrics.bleu import BLEU

    def score(length: int, closest: int, *rest: int) -> float:
        matches, totals = list(rest[:order]), list(rest[order:])
        return BLEU.compute_bleu(
            matches, totals, length, closest, smoothing, effective_order=True, max_ngram_order=order
        ).score

    return np.minimum([score(*row) / 100 for row in counts.astype(int).tolist()], 1)
