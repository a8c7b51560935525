"""What every reader is given: the files, the user's options, and a log of what it left out."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats.meter import Meter

_PLACES_KEPT = 20
# These can yield half an emoji, which cannot be stored.
_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "utf-7", "punycode", "idna")


@dataclass(frozen=True)
class Source:
    """A file, which may lie in a folder or an archive."""

    name: str
    open_packed: Callable[[], BinaryIO]
    size: int = 0  # of the packed stream, since gzip does not tell the other
    unpack: Callable[[BinaryIO], BinaryIO] = lambda stream: stream

    def open(self, meter: Meter | None = None) -> BinaryIO:
        """A new stream at the file's start, already unpacked."""
        packed = self.open_packed()
        return self.unpack(meter.reading(packed) if meter else packed)

    def head(self, size: int = 65_536) -> bytes:
        with self.open() as file:
            return file.read(size)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # --format
    agents: tuple[str, ...] = ()  # --agent: addresses, domains, names or a brand's handle
    mapping: Mapping[str, str] = field(default_factory=dict)  # --map OURS=THEIRS
    encoding: str | None = None  # --encoding
    dates: str | None = None  # --dates: "day-first" or "month-first"

    def __post_init__(self) -> None:
        if self.dates not in (None, "day-first", "month-first"):
            raise InputError(f"--dates is {self.dates!r}; use day-first or month-first.")
        try:
            "".encode(name := self.encoding or "utf-8")
            if codecs.lookup(name).name in _NOT_FOR_FILES:
                raise LookupError(name)
        except (LookupError, ValueError):
            raise InputError(f"--encoding is {self.encoding!r}; use one such as cp1252.") from None


@dataclass
class ReadLog:
    """Nothing is dropped or guessed silently: it is written here, for the import's summary."""

    formats: Counter[str] = field(default_factory=Counter)  # files, by the format found
    skipped: Counter[str] = field(default_factory=Counter)  # records, by reason
    places: dict[str, list[str]] = field(default_factory=dict)  # the first few, by reason
    notices: list[str] = field(default_factory=list)
    meter: Meter = field(default_factory=Meter)
    reading: str = ""  # the file in hand, within which rows without ids may repeat

    def skip(self, reason: str, source: str, line: int | None = None) -> None:
        self.skipped[reason] += 1
        places = self.places.setdefault(reason, [])
        if len(places) < _PLACES_KEPT:
            places.append(source if line is None else f"{source}, line {line}")

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


class ForeignFilesError(InputError):
    """None of a reader's files is in a format that it knows. Each has been logged as skipped."""


Reader = Callable[[Sequence[Source], ReadOptions, ReadLog], Iterator[Conversation]]
"""Reads all of an import's files of one family together, since a thread may span several.

It logs a bad record and goes on. It raises InputError for a file that is ambiguous or unreadable.
"""
