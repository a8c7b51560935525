"""Finding the files in folders and archives, without unpacking anything to disk."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from rejoinder.core.errors import InputError
from rejoinder.formats.relay import StreamWrapper
from rejoinder.formats.source import Source

MAX_UNPACKED_BYTES = 20 * 10**9
MAX_EXPANSION = 300  # Real text packs to a twentieth at best; a bomb, to a thousandth.
MAX_ARCHIVE_DEPTH = 3
_ALWAYS_ALLOWED_BYTES = 50 * 10**6
_BROKEN = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, RuntimeError)


def find_sources(path: Path, resources: ExitStack) -> Iterator[Source]:
    """Yield every file at the path. Archives stay open until `resources` is closed."""
    files = [path]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.is_file())
        files = [file for file in found if not _is_clutter(file.relative_to(path).as_posix())]
        if not files:
            raise InputError(f"{path} holds no files. Name the folder that holds the export.")
    for file in files:
        try:
            if file.is_fifo() or file.is_char_device():  # A pipe can be read only once.
                content = file.read_bytes()
                source = Source(str(file), partial(io.BytesIO, content), len(content))
            else:
                source = Source(str(file), partial(_open, file), file.stat().st_size)
            limit = min(max(MAX_EXPANSION * source.size, _ALWAYS_ALLOWED_BYTES), MAX_UNPACKED_BYTES)
            yield from _unpack(source, limit, resources, depth=0)
        except _BROKEN as error:
            raise _unreadable(str(file), error) from None


def _unpack(source: Source, limit: int, resources: ExitStack, depth: int) -> Iterator[Source]:
    magic = source.head(4)
    if not magic.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        yield source
    elif depth == MAX_ARCHIVE_DEPTH:
        raise InputError(f"{source.name} is over {depth} archives deep. Unpack it first.")
    elif magic.startswith(b"\x1f\x8b"):

        def gunzip(stream: BinaryIO) -> BinaryIO:
            packed = source.unpack(stream)
            return _guarded(cast(BinaryIO, gzip.open(packed)), source.name, limit, packed)

        yield from _unpack(replace(source, unpack=gunzip), limit, resources, depth + 1)
    else:
        file = resources.enter_context(source.open())
        archive = zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read()))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise _too_big(source.name, limit)
        if "xl/workbook.xml" in archive.namelist():
            yield source
            return
        for name in sorted(archive.namelist()):
            if not name.endswith("/") and not _is_clutter(name):
                label = f"{source.name}/{name}"
                opener = partial(_open_member, archive, name, label, limit)
                member = Source(label, opener, archive.getinfo(name).file_size)
                yield from _unpack(member, limit, resources, depth + 1)


def _open(path: Path) -> BinaryIO:
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, name: str, label: str, limit: int) -> BinaryIO:
    return _guarded(cast(BinaryIO, archive.open(name)), label, limit)


def _guarded(stream: BinaryIO, name: str, limit: int, *others: BinaryIO) -> BinaryIO:
    return io.BufferedReader(_Unpacking(stream, name, limit, others))


class _Unpacking(StreamWrapper):
    """An unpacked stream that refuses to grow past a limit, and names its file when it breaks."""

    def __init__(self, stream: BinaryIO, name: str, limit: int, others: tuple[BinaryIO, ...]):
        super().__init__(stream)
        self._name, self._limit, self._others = name, limit, others

    def fetch(self, size: int) -> bytes:
        try:
            block = super().fetch(size)
        except _BROKEN as error:
            raise _unreadable(self._name, error) from None
        if self.stream.tell() > self._limit:
            raise _too_big(self._name, self._limit)
        return block

    def close(self) -> None:
        super().close()
        for stream in self._others:
            stream.close()


def _is_clutter(name: str) -> bool:
    """Say whether a system left the file there. A Maildir's hidden folders do hold mail."""
    parts = PurePosixPath(name).parts
    is_mail = len(parts) > 1 and parts[-2] in ("cur", "new")
    is_hidden = parts[-1].startswith((".", "~$", "dovecot")) or parts[-1] == "Thumbs.db"
    in_hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts[:-1])
    return is_hidden or (in_hidden and not is_mail)


def _too_big(name: str, limit: int) -> InputError:
    return InputError(f"{name} unpacks to over {limit:,} bytes. If that is right, unpack it first.")


def _unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"Cannot read {name}: {cause}. Check the path, or export the file again.")
