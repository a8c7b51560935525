"""What the learners of all trained rankers share: batches, targets, and limits on time."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.examples.history import Example
from rejoinder.ranking.contract import Ranker

MAX_VALIDATED = 2000  # held-out examples; each is scored against all the others
_MIN_BATCHES = 4


def shuffled_batches(size: int, batch_size: int, rng: np.random.Generator) -> list[Ints]:
    """Return one epoch as batches of example numbers. A tiny history is repeated, to get steps."""
    count = math.ceil(size / batch_size)
    orders = (rng.permutation(size) for _ in range(math.ceil(_MIN_BATCHES / count)))
    return [batch for order in orders for batch in np.array_split(order, count)]


def numbered(items: Iterable[Hashable]) -> Ints:
    """Number the items in the order in which they first appear, equal ones alike."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items])


def in_batch_targets(wordings: Ints) -> Floats:
    """Return [contexts, replies]: the right answers, if a batch's other replies are the negatives.

    Identical replies share the target, so that none is pushed away.
    """
    same = (wordings[:, None] == wordings).astype(np.float32)
    return np.asarray(same / same.sum(1, keepdims=True))


def score_all_pairs(ranker: Ranker, examples: Sequence[Example]) -> Floats:
    """Return [contexts, replies], with each example's own reply on the diagonal."""
    index = ranker.index([[example] for example in examples])
    return np.array([ranker.search(example.context, index) for example in examples])


def seconds_allowed(options: TrainingOptions) -> float:
    return math.inf if options.minutes is None else 60 * options.minutes


def limit_epochs(epochs: int, examples: int, max_seen: int) -> int:
    """Cut the epochs so that at most `max_seen` examples are seen, but never to fewer than two."""
    return min(epochs, max(2, max_seen // examples))
