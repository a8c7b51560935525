"""How well scores pick the true reply out of a line-up."""

from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats, Ints

_LINE_UP = 100

LineUps = Sequence[Sequence[float]] | Floats  # for each case, its candidates' scores
Correct = int | Sequence[int] | Ints  # where the true reply stands, in every case or in each


def mean_reciprocal_rank(scores: Floats, wordings: Ints) -> float:
    """Return the mean of 1 / rank, with ranks scaled to a line-up of 100.

    `scores` [contexts, replies] has the true replies on its diagonal. Replies with the true
    one's wording are no rivals, and a tie counts against it.
    """
    is_rival = wordings[:, None] != wordings
    ahead = ((scores >= np.diagonal(scores)[:, None]) & is_rival).sum(1)
    return float(np.mean(1 / (1 + (_LINE_UP - 1) * ahead / np.maximum(is_rival.sum(1), 1))))


def ranks(scores: LineUps, correct: Correct = 0) -> Ints:
    """Return the true reply's rank in each case, from 1. A tie counts against it."""
    places = np.broadcast_to(correct, len(scores))
    cases = zip(map(np.asarray, scores), places, strict=True)
    return np.array([len(case) - (case < case[place]).sum() for case, place in cases], int)


def recall_at_k(scores: LineUps, k: int, correct: Correct = 0) -> float:
    """Return the share of cases whose true reply is among the best k."""
    return float(np.mean(ranks(scores, correct) <= k))
