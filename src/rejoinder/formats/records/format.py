"""What each JSON format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from rejoinder.core.conversation import Conversation, Record
from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.formats.spool import Spool


class Place(NamedTuple):
    source: str
    line: int


class Format(ABC):
    name: ClassVar[str]

    def __init__(self, options: ReadOptions, log: ReadLog, spool: Spool) -> None:
        self.options = options
        self.log = log
        self.spool = spool

    @abstractmethod
    def recognises(self, record: Record) -> bool: ...

    @abstractmethod
    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        """Give the conversations that the record holds whole."""

    def finish(self) -> Iterable[Conversation]:
        """Give the conversations that had to wait for every file."""
        return ()
