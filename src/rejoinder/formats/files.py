"""Finding files, also in folders and archives, without unpacking anything to disk."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeVar, cast

from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import MAX_LINE_LENGTH, read_lines
from rejoinder.formats.source import Source, parse_each, watched

T = TypeVar("T")

MAX_UNPACKED_BYTES = 20 * 10**9
MAX_EXPANSION = 300  # Real text packs to a twentieth at best; a bomb, to a thousandth.
MAX_ARCHIVE_DEPTH = 3
_MIN_LIMIT_BYTES = 50 * 10**6
_DAMAGED = (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile)
# What Apple Mail keeps beside its mail. An attached table is no export.
_APPLE_MAIL = re.compile(
    r"(?:^|/)(?:Attachments/\d+/[\d.]+/|(?:Info\.plist|table_of_contents)$)|\.emlxpart$"
)
_SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}


def find_sources(path: Path, resources: ExitStack) -> Iterator[Source]:
    """Yield every file at the path. Archives stay open until `resources` is closed."""
    files = [path]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.is_file())
        files = [file for file in found if not _is_clutter(file.relative_to(path).as_posix())]
        if not files:
            raise InputError(f"{path} holds no files. Name the folder that holds the export.")
    for file in files:
        with _reading(file):
            if file.is_fifo() or file.is_char_device():  # A pipe can be read only once.
                source = Source.of(str(file), file.read_bytes())
            else:
                source = Source(str(file), partial(_open, file), file.stat().st_size)
            yield from _unpack(source, resources)


@contextmanager
def one_source(path: Path) -> Iterator[Source]:
    """Open a single file, which may be packed. "-" is standard input."""
    with ExitStack() as resources:
        if str(path) == "-":
            found = _unpack(Source.of("Standard input", sys.stdin.buffer.read()), resources)
        else:
            found = find_sources(path.expanduser(), resources)
        with _reading(path):
            sources = list(islice(found, 2))
        if len(sources) != 1:
            raise InputError(f"{path} holds several files or none. Name one file.")
        yield sources[0]


def parsed_lines(path: Path, parse: Callable[[str], T], *, blanks: bool = False) -> Iterator[T]:
    """Parse each line of a Unicode text file. An error names the line."""

    def checked(line: str) -> T:
        if len(line) > MAX_LINE_LENGTH or "\0" in line:
            raise InputError("The line is far too long, or is not text. Put one item on each line.")
        return parse(line.removesuffix("\n"))

    with one_source(path) as source:
        lines = (pair for pair in enumerate(read_lines(source), 1) if blanks or pair[1].strip())
        yield from parse_each(lines, checked, f"{source.name}, line")


def lines_of(path: Path) -> list[str]:
    return list(parsed_lines(path, str, blanks=True))


def split_file(data: Path, split: str) -> Path:
    """Return the file itself, or the folder's file for "train" or "test"."""
    if not data.is_dir():
        return data
    if not (found := split_if_any(data, split)):
        raise InputError(f"{data} has no file called {split}.*. Name the file itself.")
    return found


def split_if_any(data: Path, split: str) -> Path | None:
    """Return a folder's file for "train", "valid" or "test", if it has one."""
    names = _SPLIT_NAMES[split]
    found = [path for name in names for path in sorted(data.glob(f"{name}.*")) if path.is_file()]
    if len(found) > 1:
        raise InputError(
            f"{data} has both {found[0].name} and {found[1].name}. Keep one {split} file there; "
            "join parallel files with a tab between, as `paste` does."
        )
    return found[0] if found else None


def _unpack(
    source: Source, resources: ExitStack, limit: int = 0, depth: int = 0
) -> Iterator[Source]:
    """Yield a file, or the files in it if it is an archive. The outermost one sets the limit."""
    limit = limit or min(max(MAX_EXPANSION * source.size, _MIN_LIMIT_BYTES), MAX_UNPACKED_BYTES)
    magic = source.head(4)
    if not magic.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        yield source
    elif depth == MAX_ARCHIVE_DEPTH:
        raise InputError(f"{source.name} is over {depth} archives deep. Unpack it first.")
    elif magic.startswith(b"\x1f\x8b"):

        def gunzip(stream: BinaryIO) -> BinaryIO:
            packed = source.unpack(stream)
            return _limited(cast(BinaryIO, gzip.open(packed)), source.name, limit, packed)

        yield from _unpack(replace(source, unpack=gunzip), resources, limit, depth + 1)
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
                yield from _unpack(member, resources, limit, depth + 1)


def _open(path: Path) -> BinaryIO:
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, name: str, label: str, limit: int) -> BinaryIO:
    return _limited(cast(BinaryIO, archive.open(name)), label, limit)


def _limited(stream: BinaryIO, name: str, limit: int, *under: BinaryIO) -> BinaryIO:
    """Keep an unpacked stream from growing past a limit, and name its file when it breaks."""

    def read(size: int) -> bytes:
        with _reading(name):
            block = stream.read(size)
        if stream.tell() > limit:
            raise _too_big(name, limit)
        return block

    return watched(stream, read, *under)


def _is_clutter(name: str) -> bool:
    """Say whether a system left the file there. A Maildir's hidden folders do hold mail."""
    parts = PurePosixPath(name).parts
    is_mail = len(parts) > 1 and parts[-2] in ("cur", "new")
    is_hidden = parts[-1].startswith((".", "~$", "dovecot")) or parts[-1] == "Thumbs.db"
    in_hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts[:-1])
    return is_hidden or (in_hidden and not is_mail) or bool(_APPLE_MAIL.search(name))


def _too_big(name: str, limit: int) -> InputError:
    return InputError(f"{name} unpacks to over {limit:,} bytes. If that is right, unpack it first.")


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGED:
        raise InputError(
            f"Cannot read {name}: it is cut off or damaged, as when a download breaks off. "
            "Download or export the file again."
        ) from None
    except (OSError, NotImplementedError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        remedy = "Check the path, or export the file again."
        raise InputError(f"Cannot read {name}: {cause}. {remedy}") from None
