"""BLEU (Papineni et al. 2002) and ROUGE (Lin 2004), which count the words that texts share."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.settings import Tokens

Ngrams = Sequence[Hashable]


def ngrams(tokens: Tokens, order: int) -> Ngrams:
    if order == 1:
        return tokens
    return [*zip(*[tokens[start:] for start in range(order)], strict=False)]


def clipped_matches(ours: Ngrams, references: Sequence[Ngrams]) -> int:
    """Count our n-grams, each at most as often as one reference has it."""
    different = set(ours)
    shared = different.intersection(chain(*references))
    if not shared or len(different) == len(ours):  # Most replies repeat nothing.
        return len(shared)
    counts, others = Counter(ours), [*map(Counter, references)]
    repeats = (
        min(counts[gram], max(other[gram] for other in others)) - 1
        for gram in shared
        if counts[gram] > 1
    )
    return len(shared) + sum(repeats)


def bleu(corpus: Corpus, order: int) -> Tally:
    """BLEU from counts pooled over the corpus. Only the items' own scores are smoothed."""
    counts = np.array([_bleu_counts(*pair, order) for pair in corpus.pairs()], float)
    smoothing = corpus.settings.smoothing
    settings = {"smooth": "none", "item-smooth": smoothing}
    return Tally(counts, _bleu_score, _smoothed_bleu(counts, order, smoothing), settings)


def _bleu_counts(hypothesis: Tokens, references: Sequence[Tokens], order: int) -> list[int]:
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


def _bleu_score(sums: Floats, epsilon: float = 0) -> Floats:
    length, closest = sums[..., 0], sums[..., 1]
    matches, totals = np.split(sums[..., 2:], 2, axis=-1)
    precisions = np.maximum(matches, epsilon) / np.maximum(totals, 1e-9)
    brevity = np.exp(np.minimum(1 - closest / np.maximum(length, 1), 0)) * (length > 0)
    return np.asarray(brevity * precisions.prod(-1) ** (1 / matches.shape[-1]))


def _smoothed_bleu(counts: Floats, order: int, smoothing: str) -> Floats:
    if smoothing == "epsilon":
        return _bleu_score(counts, epsilon=1e-15)
    from sacrebleu.metrics.bleu import BLEU

    def score(length: int, closest: int, *rest: int) -> float:
        matches, totals = list(rest[:order]), list(rest[order:])
        return BLEU.compute_bleu(
            matches, totals, length, closest, smoothing, effective_order=True, max_ngram_order=order
        ).score

    return np.minimum([score(*row) / 100 for row in counts.astype(int).tolist()], 1)


def rouge_n(corpus: Corpus, order: int) -> Tally:
    """The mean of the items' F1 of n-grams, each against its best reference."""

    def best(hypothesis: Tokens, references: Sequence[Tokens]) -> float:
        ours = ngrams(hypothesis, order)
        return max(
            2 * clipped_matches(ours, [theirs]) / (len(ours) + len(theirs) or 1)
            for theirs in (ngrams(reference, order) for reference in references)
        )

    return Tally.mean([best(*pair) for pair in corpus.pairs()], {"beta": 1}, (0, 1))


def rouge_l(corpus: Corpus) -> Tally:
    """ROUGE-L. Precision and recall each come from their own best reference, as in nlg-eval."""
    beta = corpus.settings.rouge_beta

    def best(hypothesis: Tokens, references: Sequence[Tokens]) -> float:
        common = [longest_common_subsequence(hypothesis, reference) for reference in references]
        if not any(common):
            return 0
        precision = max(common) / len(hypothesis)
        recall = max(n / len(other) for n, other in zip(common, references, strict=True) if n)
        return (1 + beta**2) * precision * recall / (recall + beta**2 * precision)

    return Tally.mean([best(*pair) for pair in corpus.pairs()], {"beta": f"{beta:g}"}, (0, 1))


def longest_common_subsequence(left: Tokens, right: Tokens) -> int:
    """Return the length of the longest common subsequence, by the bit-parallel method.

    One integer holds a row of the dynamic-programming table, with a zero bit for each increase.
    """
    positions: dict[str, int] = {}
    for position, token in enumerate(left):
        positions[token] = positions.get(token, 0) | 1 << position
    row = full = (1 << len(left)) - 1
    for token in right:
        if matched := row & positions.get(token, 0):
            row = ((row + matched) | (row - matched)) & full
    return len(left) - row.bit_count()
