"""How closely scores follow people's ratings."""

from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError

Ratings = Sequence[float | None]


def correlations(scores: Floats, ratings: Ratings) -> dict[str, float]:
    """Return Pearson's and Spearman's, with two-sided p-values, over the items that are rated.

    They are undefined, and left out, if either side is constant or under three items are rated.
    """
    from scipy import stats

    if len(ratings) != len(scores):
        raise InputError(
            f"There are {len(scores):,} items but {len(ratings):,} ratings. Give one for each."
        )
    people = np.array(ratings, float)
    sides = scores[np.isfinite(people)], people[np.isfinite(people)]
    if len(sides[0]) < 3 or any(np.ptp(side) <= 1e-9 * abs(side).max() for side in sides):
        return {}
    pearson, spearman = stats.pearsonr(*sides), stats.spearmanr(*sides)
    found = {"pearson": pearson.statistic, "pearson_p": pearson.pvalue}
    found |= {"spearman": spearman.statistic, "spearman_p": spearman.pvalue}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
