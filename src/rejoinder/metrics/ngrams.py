"""N-grams of tokens, and how many of them texts share."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain

from rejoinder.metrics.tokenizers import Tokens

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
