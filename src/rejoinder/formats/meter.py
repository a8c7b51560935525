"""How far an import has come: the share of bytes read, then of conversations stored."""

import io
from collections.abc import Callable, Collection, Iterator
from typing import BinaryIO, TypeVar

from rejoinder.core.progress import Progress, unwatched
from rejoinder.formats.relay import StreamWrapper

T = TypeVar("T")


class Meter:
    def __init__(self, progress: Progress = unwatched, total_bytes: int = 0) -> None:
        self._progress, self._total = progress, max(total_bytes, 1)
        self._done = 0.0

    def advance(self, size: float) -> None:
        self._done += size
        self._progress("Reading", min(self._done / self._total, 1))

    def reading(self, stream: BinaryIO) -> BinaryIO:
        """Count what is read from the stream. Of the passes over a file, only one should."""
        return io.BufferedReader(_Counting(stream, self.advance))

    def storing(self, conversations: Collection[T]) -> Iterator[T]:
        """Count off the conversations that had to wait for every file."""
        for done, conversation in enumerate(conversations, 1):
            yield conversation
            self._progress("Storing conversations", done / len(conversations))


class _Counting(StreamWrapper):
    def __init__(self, stream: BinaryIO, count: Callable[[int], None]) -> None:
        super().__init__(stream)
        self._count = count

    def fetch(self, size: int) -> bytes:
        self._count(len(block := super().fetch(size)))
        return block
