"""How well scores pick the true reply out of a line-up."""

import numpy as np

from rejoinder.arrays import Floats, Ints

_LINE_UP = 100


def mean_reciprocal_rank(scores: Floats, wordings: Ints) -> float:
    """Return the mean of 1 / rank, with ranks scaled to a line-up of 100.

    `scores` [contexts, replies] has the true replies on its diagonal. Replies with the true
    one's wording are no rivals, and a tie counts against it.
    """
    is_rival = wordings[:, None] != wordings
    ahead = ((scores >= np.diagonal(scores)[:, None]) & is_rival).sum(1)
    return float(np.mean(1 / (1 + (_LINE_UP - 1) * ahead / np.maximum(is_rival.sum(1), 1))))
