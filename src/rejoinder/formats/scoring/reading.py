"""Items from JSON Lines, tables and parallel text files.

A file is read whole or not at all: one row less would shift every pairing after it.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar

from rejoinder.core.errors import InputError
from rejoinder.formats.files import find_sources
from rejoinder.formats.records.files import read_values
from rejoinder.formats.scoring.items import Item, item_of
from rejoinder.formats.scoring.sheets import is_header, sheet_records
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables.delimited import read_delimited
from rejoinder.formats.tables.encoding import encoding_of
from rejoinder.formats.tables.workbook import is_workbook, read_workbook

T = TypeVar("T")


@contextmanager
def one_source(path: Path) -> Iterator[Source]:
    """Open a file, which may be packed. "-" is standard input."""
    with ExitStack() as resources:
        path = Path("/dev/stdin") if str(path) == "-" else path.expanduser()
        sources = list(islice(find_sources(path, resources), 2))
        if len(sources) != 1:
            raise InputError(f"{path} holds several files or none. Unpack it, and name one file.")
        yield sources[0]


def read_items(path: Path, options: ReadOptions, log: ReadLog) -> list[Item]:
    with one_source(path) as source:
        items = parsed(_records(source, options, log), item_of, f"{source.name}, line")
    for reason, places in log.places.items():
        raise InputError(f"{places[0]}: {reason[0].upper()}{reason[1:]}.")
    return items


def read_text_lines(path: Path, options: ReadOptions, log: ReadLog) -> list[str]:
    """Return every line, blank ones too."""
    with one_source(path) as source:
        encoding, errors = encoding_of(source, options.encoding, log)
        try:
            with io.TextIOWrapper(source.open(), encoding, errors) as file:
                return [line.strip("\ufeff\n") for line in file if line != "\x1a"]
        except UnicodeError:
            raise InputError(
                f"{source.name} is not in {encoding}. Give another --encoding, or leave it out."
            ) from None


def parsed(
    numbered: Iterable[tuple[int, object]], parse: Callable[[object], T], place: str
) -> list[T]:
    """Parse each value, and name the place of the first that is wrong."""
    results = []
    for number, value in numbered:
        try:
            results.append(parse(value))
        except InputError as error:
            raise InputError(f"{place} {number}: {error}") from None
    return results


def _records(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[tuple[int, object]]:
    if is_workbook(source):
        for sheet in read_workbook(source, log.meter):
            if any(is_header(cells) for _, cells in sheet.top):
                yield from sheet_records(sheet)
    elif _is_json(source):
        for line, value in read_values(source, options.encoding, log):
            yield from ((line, item) for item in (value if isinstance(value, list) else [value]))
    else:
        yield from sheet_records(read_delimited(source, options, log, is_header))


def _is_json(source: Source) -> bool:
    start = source.head().lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]  # past any byte-order mark
    return start in b"{[" or source.name.lower().endswith((".json", ".jsonl"))
