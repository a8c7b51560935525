"""Comparing times that exports give with more or less precision, or in different zones."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import IntEnum
from typing import NamedTuple, Self

from rejoinder.core.conversation import Message, format_time

MINUTE, HOUR, DAY = 60, 3600, 86_400
_ZONE_STEP, _MAX_SHIFT = 15 * MINUTE, 14 * HOUR


class Precision(IntEnum):
    NONE = 0
    DAY = 1
    MINUTE = 2
    SECOND = 3


class Timestamp(NamedTuple):
    """A message's time. Midnight counts as a date alone, and second 0 as a minute alone."""

    time: str
    seconds: int  # since 1970
    precision: Precision

    @classmethod
    def of(cls, time: str | None) -> Self:
        if not time:
            return cls("", 0, Precision.NONE)
        seconds = int(datetime.fromisoformat(time).timestamp())
        if seconds % MINUTE:
            return cls(time, seconds, Precision.SECOND)
        return cls(time, seconds, Precision.MINUTE if seconds % DAY else Precision.DAY)

    @property
    def day(self) -> str:
        return self.time[:10]

    @property
    def minute(self) -> int | None:
        return self.seconds // MINUTE if self.precision >= Precision.MINUTE else None

    @property
    def phase(self) -> int:
        """The seconds into its quarter of an hour, which are the same in every zone."""
        return self.seconds % _ZONE_STEP

    def coincides(self, other: "Timestamp", shift: int = 0) -> bool:
        """Say whether both may be one moment, once `shift` seconds are added to the other."""
        precision = min(self.precision, other.precision)
        if precision == Precision.NONE or (precision == Precision.DAY and self.day == other.day):
            return True
        gap = abs(self.seconds - other.seconds - shift)
        return gap < (1 if precision == Precision.SECOND else MINUTE) or self.is_misread(other)

    def is_misread(self, other: "Timestamp") -> bool:
        """Say whether the other is this time with day and month swapped, by a wrong `--dates`."""
        time = self.time
        swapped = f"{time[:5]}{time[8:10]}-{time[5:7]}{time[10:16]}"
        return self.day != other.day and swapped == other.time[:16]

    def shifted(self, shift: int) -> "Timestamp":
        if not shift or self.precision < Precision.MINUTE:
            return self
        return Timestamp.of(format_time(datetime.fromtimestamp(self.seconds + shift, UTC)))

    def is_before(self, other: "Timestamp") -> bool:
        """Say whether this is surely the earlier of the two."""
        return self.seconds < other.seconds and not self.coincides(other)


def has_one_time(messages: Sequence[Message]) -> bool:
    """Say whether all messages have one time, which may be the ticket's or the export's own."""
    return len(messages) > 1 and all(message.time == messages[0].time for message in messages)


def zone_shift(one: Timestamp, other: Timestamp) -> int:
    """Return the seconds by which two zones differ if both stamps are one moment, else 0."""
    if min(one.precision, other.precision) < Precision.MINUTE:
        return 0
    shift = round((one.seconds - other.seconds) / _ZONE_STEP) * _ZONE_STEP
    return shift if abs(shift) <= _MAX_SHIFT and one.coincides(other, shift) else 0
