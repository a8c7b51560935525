"""Whether a problem is asked about more than it was.

Every test compares a problem's share of the tickets in two spans of time, so a team that simply
gets more tickets sees nothing rise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rejoinder.core.arrays import Flags, Floats, Ints

Direction = Literal["rising", "falling", "steady"]

_PERIODS, _LATELY = 12, 3  # in all, and the last ones, which are compared with the others
_STEPS = 7, 28, 91  # days in a period
_ENOUGH_TICKETS = 400  # in all the periods; with fewer, they are made longer
_SURGE_DAYS = 2, 7, 14, 28
_ALPHA = 0.05
_CHANGE, _SURGE = 1.5, 2.5  # the least ratio of shares, since a real topic is never quite steady
_MIN_SURGE = 4  # customers


@dataclass(frozen=True)
class Trend:
    days: int  # in a period
    end: str  # the last day of the last period, which is that of the latest ticket
    counts: tuple[int, ...]  # of tickets in each period, oldest first
    direction: Direction  # "steady" also where there are too few tickets to tell

    @property
    def lately(self) -> int:
        return sum(self.counts[-_LATELY:])

    @property
    def lately_days(self) -> int:
        return self.days * min(_LATELY, len(self.counts))


@dataclass(frozen=True)
class Surge:
    """A sudden rise, in the history's last days."""

    days: int
    customers: int  # who asked in those days
    expected: float  # at the problem's earlier share of the tickets


class Timeline:
    """When each ticket of a history was opened. Problems are given as lists of their indexes."""

    def __init__(self, days: Floats, customers: Sequence[str]) -> None:
        """`days` counts from 1970, and is NaN for an undated ticket. At least one is dated."""
        median, late = np.nanquantile(days, [0.5, 0.98])
        self._end = int(np.nanmax(days[days <= late + max((late - median) / 2, _STEPS[0])]))
        self._ages = np.where(days <= self._end, self._end - days, np.inf)  # A clock was wrong.
        self._customers = np.unique(customers, return_inverse=True)[1]
        is_enough = (s for s in _STEPS if (self._ages < _PERIODS * s).sum() >= _ENOUGH_TICKETS)
        span = self._ages[np.isfinite(self._ages)].max() + 1
        spans_all = (step for step in _STEPS if span <= _PERIODS * step)
        self._step = min([*is_enough, *spans_all, _STEPS[-1]])
        self._periods = int(min(_PERIODS, span // self._step))  # whole ones

    @classmethod
    def of(cls, times: Sequence[str | None], customers: Sequence[str]) -> "Timeline | None":
        """Return None if most tickets have no time."""
        if 2 * sum(map(bool, times)) <= len(times):
            return None
        dates = np.array([(time or "NaT")[:10] for time in times], "datetime64[D]")
        return cls(np.where(np.isnat(dates), np.nan, dates.astype(float)), customers)

    def trend(self, problem: Sequence[int], compared: int) -> Trend | None:
        """Return None if the history is too short. `compared` problems share the risk of error."""
        if self._periods <= _LATELY:
            return None
        periods = np.floor(self._ages / self._step)
        counts = (int((periods[problem] == p).sum()) for p in reversed(range(self._periods)))
        is_late = periods < _LATELY
        is_early = ~is_late & (periods < self._periods)
        spans: dict[Direction, tuple[Flags, Flags]] = {
            "rising": (is_late, is_early),
            "falling": (is_early, is_late),
        }
        direction: Direction = "steady"
        for name, (more, fewer) in spans.items():
            count, expected, p = self._test([problem], more, fewer)
            if count[0] >= _CHANGE * expected[0] and p[0] * 2 * compared <= _ALPHA:
                direction = name
        end = str(np.datetime64(self._end, "D"))
        return Trend(self._step, end, (*counts,), direction)

    def surges(self, problems: Sequence[Sequence[int]], since: int = 0) -> dict[int, Surge]:
        """Return the problems that are suddenly rising, by position, the surest first.

        Only tickets from the index `since` on count. With Bonferroni's correction over all
        problems and spans, chance alone gives one report in twenty a surge, at most.
        """
        is_counted = (np.arange(len(self._ages)) >= since) & (self._ages < _PERIODS * self._step)
        found = []
        for days in _SURGE_DAYS:
            is_late, is_early = is_counted & (self._ages < days), is_counted & (self._ages >= days)
            if not problems or is_early.sum() < is_late.sum():
                continue
            count, expected, p = self._test(problems, is_late, is_early)
            is_sure = p * len(problems) * len(_SURGE_DAYS) <= _ALPHA
            for i in np.flatnonzero(is_sure & (count >= (_SURGE * expected).clip(_MIN_SURGE))):
                found.append(
                    (p[i], int(i), Surge(days, int(count[i]), round(float(expected[i]), 1)))
                )
        surges: dict[int, Surge] = {}
        for _, position, surge in sorted(found, key=lambda entry: entry[:2]):
            surges.setdefault(position, surge)
        return surges

    def _test(
        self, problems: Sequence[Sequence[int]], one: Flags, other: Flags
    ) -> tuple[Ints, Floats, Floats]:
        """Return each problem's customers in one span, how many the other's share predicts, and p.

        That is from Fisher's exact test, one-sided. A customer who writes ten times counts once.
        """
        from scipy.stats import hypergeom  # Reading a saved report must not pay for this import.

        def customers(span: Flags) -> tuple[Ints, int]:
            counts = [len({*self._customers[own][span[own]]}) for own in problems]
            return np.array(counts), len({*self._customers[span]})

        (ours, all_ours), (theirs, all_theirs) = customers(one), customers(other)
        p = hypergeom.sf(ours - 1, all_ours + all_theirs, ours + theirs, all_ours)
        return ours, theirs * all_ours / max(all_theirs, 1), p
