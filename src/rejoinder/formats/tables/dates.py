"""Times as spreadsheets spell them, with the order of day and month decided once per column."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dateutil import parser

from rejoinder.core.conversation import known_time
from rejoinder.core.errors import InputError

_NUMERIC = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)[,T ]*(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)(?!\d)[,T ]*(.*)")
_CLOCK = re.compile(r"(\d\d?)[:.](\d\d)(?:[:.](\d\d))? ?(?:([ap])\.?m\.?)?(?: UTC)?", re.I)
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) (\S{8}) ([+-]\d{4}) (\d{4})")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")  # dateutil would reverse its sign
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_ZONE_HOURS |= {"PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"WET": 0, "WEST": 1, "MEZ": 1, "MESZ": 2, "MSK": 3, "SAST": 2, "BRT": -3, "KST": 9}
_ZONE_HOURS |= {"SGT": 8, "HKT": 8, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_EXCEL_EPOCH = datetime(1899, 12, 30)
_NO_DATE = datetime(1, 1, 1)


class DateColumn:
    """Call `see` on every value, then `settle`, and only then `parse`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._orders: set[str] = set()  # those that some value proves
        self._doubt: tuple[int, str] | None = None
        self._day_first = True
        self.unknown_zone: str | None = None  # one that `parse` took for UTC

    def see(self, value: str, line: int) -> None:
        if match := _NUMERIC.match(value):
            first, second = int(match[1]), int(match[3])
            if first > 12 >= second:
                self._orders.add("day-first")
            elif second > 12 >= first:
                self._orders.add("month-first")
            elif first != second and match[2] != ".":  # Only day-first countries write dots.
                self._doubt = self._doubt or (line, value)

    def settle(self, given: str | None) -> None:
        order = next(iter(self._orders)) if len(self._orders) == 1 else given
        if order is None and self._doubt:
            line, value = self._doubt
            raise InputError(
                f"{self._name}, line {line}: {value!r:.40} could start with the day or with the "
                "month. Add --dates day-first or --dates month-first."
            )
        self._day_first = order != "month-first"

    def parse(self, value: str) -> datetime | None:
        """The moment in UTC, without a zone, or None if the value is not a date."""
        try:
            moment = self._parse(value)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
        except (ValueError, ArithmeticError):
            return None
        return moment if known_time(moment) else None

    def _parse(self, value: str) -> datetime:
        if _NUMBER.fullmatch(value):
            return _from_number(value)
        try:
            return datetime.fromisoformat(value)
        except ValueError:
            value = " ".join(value[:100].split())
        if match := _NUMERIC.match(value):
            day, month, year = int(match[1]), int(match[3]), int(match[4])
            if month > 12 or (day <= 12 and not self._day_first):
                day, month = month, day
            if year < 100:
                year += 2000 if year < 70 else 1900
            return _at(datetime(year, month, day), match[5], self._freely)
        if match := _YEAR_FIRST.match(value):
            return _at(
                datetime(int(match[1]), int(match[2]), int(match[3])), match[4], self._freely
            )
        if match := _TWITTER.fullmatch(value):
            month = _MONTHS.index(match[1].title()) + 1
            return datetime.fromisoformat(f"{match[5]}-{month:02}-{match[2]}T{match[3]}{match[4]}")
        return self._freely(value, _NO_DATE)

    def _freely(self, value: str, default: datetime) -> datetime:
        """Read any other spelling, about twenty times more slowly."""
        return parser.parse(_NAMED_OFFSET.sub("", value), default=default, tzinfos=self._offset)

    def _offset(self, zone: str | None, seconds: int | None) -> int:
        if zone in _ZONE_HOURS:
            return _ZONE_HOURS[zone] * 3600
        if zone and seconds is None:
            self.unknown_zone = zone
        return seconds or 0


def _from_number(value: str) -> datetime:
    number = float(value.replace(",", "."))
    if len(value) in (8, 14) and value.isdigit():
        return datetime.fromisoformat(f"{value[:8]}T{value[8:] or '00'}")
    if number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    while number > 1e11:  # Unix time in thousandths of a second, or finer
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _at(day: datetime, clock: str, freely: Callable[[str, datetime], datetime]) -> datetime:
    if not clock:
        return day
    if not (match := _CLOCK.fullmatch(clock)):
        return freely(clock, day)
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + 12 * (match[4] in "pP")
    return day.replace(hour=hour, minute=int(match[2]), second=int(match[3] or 0))
