"""The files of the lab: finding a folder's splits, and reading lines with errors that name them."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from rejoinder.core.errors import InputError
from rejoinder.formats.jsonl import MAX_LINE_BYTES

T = TypeVar("T")

_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # The range stands for bytes that did not decode.


def split_file(data: Path, split: str) -> Path:
    """Return the file itself, or the folder's file for "train" or "test"."""
    if not data.is_dir():
        return data
    if not (found := split_if_any(data, split)):
        raise InputError(f"{data} has no file called {split}.*. Name the file itself.")
    return found


def split_if_any(data: Path, split: str) -> Path | None:
    found = [p for name in _NAMES[split] for p in sorted(data.glob(f"{name}.*")) if p.is_file()]
    if len(found) > 1:
        raise InputError(
            f"{data} has both {found[0].name} and {found[1].name}. Keep one {split} file there; "
            "join parallel files with a tab between, as `paste` does."
        )
    return found[0] if found else None


def parsed_lines(path: Path, parse: Callable[[str], T], *, blanks: bool = False) -> Iterator[T]:
    """Parse each line of a file, or of standard input for "-", until one is broken."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        with _opened(path) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), ""), 1):
                try:
                    if (text := _text(line)).strip() or blanks:
                        yield parse(text)
                except InputError as error:
                    raise InputError(f"{name}, line {number}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def lines_of(path: Path) -> list[str]:
    return list(parsed_lines(path, str, blanks=True))


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    """A line may end in LF, CRLF or CR."""
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        text = io.TextIOWrapper(file, "utf-8", "surrogateescape")
        try:
            yield text
        finally:
            text.detach()  # or it would close standard input


def _text(line: str) -> str:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"The line is over {MAX_LINE_BYTES:,} bytes. Put one item on each line.")
    if _NOT_TEXT.search(line):
        raise InputError("The text is not UTF-8. Save the file as UTF-8.")
    return line.removeprefix("\N{BYTE ORDER MARK}").removesuffix("\n")
