"""How far a measured share may be from the true one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_Z = 1.959964  # for 95%


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def interval(groups: Sequence[Sequence[bool]]) -> Interval:
    """Return Wilson's 95% interval for the share of hits.

    A conversation's cases tend to go the same way, so they count as only so many independent
    ones as would vary as much as the groups do.
    """
    size: float = sum(map(len, groups))
    if not size:
        return Interval(0, 1)
    share = sum(map(sum, groups)) / size
    variance = sum((sum(hits) - share * len(hits)) ** 2 for hits in groups) / size**2
    size = min(size, share * (1 - share) / variance) if variance else len(groups)
    centre = size * share + _Z**2 / 2
    reach = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4)
    low, high = (round((centre + side * reach) / (size + _Z**2), 4) for side in (-1, 1))
    return Interval(abs(low), high)
