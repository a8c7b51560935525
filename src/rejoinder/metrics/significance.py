"""Statistics of scores: intervals, the paired test, and correlations with people's ratings.

The first two take a metric's tally, or plain values whose mean is the score. Items that share a
`group`, such as one conversation's replies, are drawn together.
"""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.errors import InputError
from rejoinder.metrics.contract import Tally

RESAMPLES = 1000
_BATCH_SIZE = 25

Values = Tally | Sequence[float] | Floats
Groups = Sequence[Hashable] | None
Ratings = Sequence[float | None]


def bootstrap_interval(
    values: Values, *, groups: Groups = None, resamples: int = RESAMPLES, seed: int = 0
) -> tuple[float, float]:
    """Return the middle 95% of resampled scores, moved so that their mean is the real score.

    Resampling repeats items, which alone would put all of distinct-n's scores too low.
    """
    tally, random = _tally(values), np.random.default_rng(seed)
    group_of, size = _numbered(groups, tally)

    def draw(count: int) -> Floats:
        times = [np.bincount(random.integers(size, size=size), None, size) for _ in range(count)]
        return tally.score(np.array(times, float)[:, group_of] @ tally.counts)

    scores = np.concatenate([draw(count) for count in _batches(resamples)])
    total = tally.total
    low, high = (np.quantile(scores, [0.025, 0.975]) - scores.mean() + total).clip(*tally.limits)
    return min(float(low), total), max(float(high), total)


def paired_test(
    first: Values,
    second: Values,
    *,
    groups: Groups = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> float:
    """Return the two-sided p-value: how often swapping items at random leaves as wide a gap.

    Two tallies must be parts of one, so that their columns mean the same.
    """
    left, right, random = _tally(first), _tally(second), np.random.default_rng(seed)
    if len(left.items) != len(right.items):
        raise InputError(
            f"One system has {len(left.items):,} items and the other {len(right.items):,}. "
            "Give both the same items in the same order."
        )
    group_of, size = _numbered(groups, left)
    left_sums, right_sums = left.counts.sum(0), right.counts.sum(0)
    change, gap = right.counts - left.counts, abs(left.total - right.total)
    as_wide = 0
    for count in _batches(resamples):
        moved = random.integers(2, size=(count, size)).astype(float)[:, group_of] @ change
        gaps = abs(left.score(left_sums + moved) - left.score(right_sums - moved))
        as_wide += int((gaps >= gap - 1e-12).sum())
    return (as_wide + 1) / (resamples + 1)


def correlations(scores: Floats, ratings: Ratings) -> dict[str, float]:
    """Return Pearson's r and Spearman's rho, with two-sided p-values, over the rated items.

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


def _tally(values: Values) -> Tally:
    tally = values if isinstance(values, Tally) else Tally.mean(values)
    if not len(tally.items):
        raise InputError("There is nothing to resample. Give at least one item.")
    return tally


def _numbered(groups: Groups, tally: Tally) -> tuple[Ints, int]:
    """Return each item's group as a number, and how many groups there are."""
    size = len(tally.items)
    if groups is None:
        return np.arange(size), size
    if len(groups) != size:
        raise InputError(f"There are {size:,} items but {len(groups):,} groups. Give one each.")
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return np.array([numbers[group] for group in groups]), len(numbers)


def _batches(count: int) -> Iterator[int]:
    return (min(_BATCH_SIZE, count - start) for start in range(0, count, _BATCH_SIZE))
