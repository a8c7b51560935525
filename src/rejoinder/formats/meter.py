"""How far an import has come: the share of bytes read, then of conversations stored."""

import io
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from rejoinder.progress import Progress, unwatched

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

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


class _Counting(io.RawIOBase):
    def __init__(self, stream: BinaryIO, count: Callable[[int], None]) -> None:
        self._stream, self._count = stream, count

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._stream.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        block = self._stream.read(len(view))
        view[: len(block)] = block
        self._count(len(block))
        return len(block)

    def close(self) -> None:
        self._stream.close()
        super().close()
