"""How well scores pick the true reply out of some candidates."""

from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats, Ints

_SCALED_CANDIDATES = 100

CandidateScores = Sequence[Sequence[float]] | Floats  # a row for each case
Correct = int | Sequence[int] | Ints  # the true reply's index, in every case or in each


def mean_reciprocal_rank(scores: Floats, wordings: Ints) -> float:
    """Return the mean of 1 / rank, with ranks scaled to 100 candidates.

    `scores` [contexts, replies] has the true replies on its diagonal. Replies with the true
    one's wording are no rivals, and a tie counts against it.
    """
    is_rival = wordings[:, None] != wordings
    ahead = ((scores >= np.diagonal(scores)[:, None]) & is_rival).sum(1)
    share_ahead = ahead / np.maximum(is_rival.sum(1), 1)
    return float(np.mean(1 / (1 + (_SCALED_CANDIDATES - 1) * share_ahead)))


def ranks(scores: CandidateScores, correct: Correct = 0) -> Ints:
    """Return the true reply's rank in each case, from 1. A tie counts against it."""
    cases = zip(map(np.asarray, scores), np.broadcast_to(correct, len(scores)), strict=True)
    return np.array([len(case) - (case < case[index]).sum() for case, index in cases], int)


def recall_at_k(scores: CandidateScores, k: int, correct: Correct = 0) -> float:
    """Return the share of cases whose true reply is among the best k."""
    return float(np.mean(ranks(scores, correct) <= k))
