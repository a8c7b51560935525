"""What agents did with suggestions, day by day or week by week."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from rejoinder.core.feedback import OUTCOMES

_MAX_DAYS = 56
_MAX_WEEKS = 52


@dataclass(frozen=True)
class Period:
    """One request may be recorded as shown and then as used, so `shown` is no part of a sum."""

    start: str
    shown: int
    used: int
    edited: int
    dismissed: int


@dataclass(frozen=True)
class Use:
    step: Literal["day", "week"]
    periods: tuple[Period, ...]  # without gaps, oldest first


def use_over_time(outcomes_by_day: Mapping[str, Mapping[str, int]]) -> Use:
    days = {date.fromisoformat(day): counts for day, counts in outcomes_by_day.items()}
    if not days:
        return Use("day", ())
    length = 1 if (max(days) - min(days)).days < _MAX_DAYS else 7
    totals: dict[date, Counter[str]] = {}
    for day, counts in days.items():
        totals.setdefault(day - timedelta(day.weekday() % length), Counter()).update(counts)
    offsets = range(0, (max(totals) - min(totals)).days + 1, length)
    starts = [min(totals) + timedelta(offset) for offset in offsets]
    periods = [
        Period(start.isoformat(), **{o: totals.get(start, Counter())[o] for o in OUTCOMES})
        for start in starts
    ]
    return Use("day", tuple(periods)) if length == 1 else Use("week", tuple(periods[-_MAX_WEEKS:]))
