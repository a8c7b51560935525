"""ROUGE-N and ROUGE-L (Lin 2004), as the mean of the items' F-measures."""

from collections.abc import Sequence

from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.ngrams import clipped_matches, ngrams
from rejoinder.metrics.tokenizers import Tokens


def rouge_n(corpus: Corpus, order: int) -> Tally:
    def best(hypothesis: Tokens, references: Sequence[Tokens]) -> float:
        ours = ngrams(hypothesis, order)
        return max(
            2 * clipped_matches(ours, [theirs]) / (len(ours) + len(theirs) or 1)
            for theirs in (ngrams(reference, order) for reference in references)
        )

    return Tally.mean([best(*pair) for pair in corpus.pairs()], {"beta": 1}, (0, 1))


def rouge_l(corpus: Corpus) -> Tally:
    """Precision and recall each come from their own best reference, as in nlg-eval."""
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
    """Return its length. One integer holds a row of the usual table, a zero bit for each rise."""
    places: dict[str, int] = {}
    for place, token in enumerate(left):
        places[token] = places.get(token, 0) | 1 << place
    row = full = (1 << len(left)) - 1
    for token in right:
        if matched := row & places.get(token, 0):
            row = ((row + matched) | (row - matched)) & full
    return len(left) - row.bit_count()
