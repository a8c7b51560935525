"""Rows from CSV and TSV files, whatever their separator and line ends."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from rejoinder.core.conversation import MAX_TEXT_LENGTH
from rejoinder.core.errors import InputError
from rejoinder.formats.meter import Meter
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables.columns import find_header, named
from rejoinder.formats.tables.encoding import encoding_of
from rejoinder.formats.tables.table import TOP_ROWS, Row, Sheet

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^\r\n"])', re.IGNORECASE)
_CUT_OFF = "a row at which the file is cut off; export it again"
_DIGIT = re.compile(r"\d")
_TIME_SHAPE = re.compile(r"0[-/.]0+[-/.]0|0:00")


@dataclass
class _Ending:
    is_open: bool = False  # The last line has no line end, as in a file that was cut off.


def read_delimited(
    source: Source,
    options: ReadOptions,
    log: ReadLog,
    is_header: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """`is_header` is for a table that holds something other than conversations."""
    # Well over the longest message, so that one too long is still read as one row, and skipped.
    csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_TEXT_LENGTH))
    ending = _Ending()
    lines = _lines(source, *encoding_of(source, options.encoding, log), log.meter, ending)
    top = list(islice(lines, TOP_ROWS))
    separator = _separator(top, options.mapping, is_header)
    rows = _rows(chain(top, lines), separator, source.name, log)
    rows = _without_stump(rows, ending, source.name, log)
    return Sheet.of(source.name, "tsv" if separator == "\t" else "csv", rows)


def _lines(
    source: Source, encoding: str, errors: str, meter: Meter, ending: _Ending
) -> Iterator[str]:
    """Lines that end in a line feed. A stray carriage return within one becomes a space."""
    try:
        head = source.head().decode(encoding, "ignore")
        first_end = re.search(r"\r*\n|\r", head)
        newline = None if first_end and first_end[0] == "\r" else "\n"
        with io.TextIOWrapper(source.open(meter), encoding, errors, newline) as file:
            for line in file:
                ending.is_open = line[-1] != "\n"
                yield line.rstrip("\r\n").lstrip("\ufeff").replace("\r", " ") + "\n"
    except UnicodeError:
        raise InputError(
            f"{source.name} is not in {encoding}. Give another --encoding, or leave it out."
        ) from None


def _separator(
    top: list[str], mapping: Mapping[str, str], is_header: Callable[[list[str]], bool] | None
) -> str:
    if top and (declared := _DECLARATION.match(top[0])):
        return declared[1]

    def fit(separator: str) -> tuple[int, int]:
        rows = [line[:10_000].split(separator) for line in top]
        if is_header:
            return len(next(filter(is_header, rows), [])), 0
        count = named(find_header(rows, mapping)[1])
        return count if count > 1 else 0, sum(len(cells) > 1 for cells in rows)

    return max(_SEPARATORS, key=fit)


def _rows(lines: Iterator[str], separator: str, name: str, log: ReadLog) -> Iterator[Row]:
    """Parse strictly, so that a quote left open costs its own row and not those after it."""
    taken: list[str] = []  # the lines of the row being read
    again: list[str] = []
    number, width, has_line_breaks, is_at_end = 1, 0, False, False

    def feed() -> Iterator[str]:
        nonlocal is_at_end
        for line in chain(again, lines):
            taken.append(line)
            yield line
        is_at_end = True

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield number, cells
                number, width = number + len(taken), len(cells) or width
                has_line_breaks |= len(taken) > 1
                taken.clear()
            return
        except csv.Error:
            # The last lines are either rows after a stray quote, or those of a cell cut off.
            is_cell = is_at_end and len(taken) > 1
            if is_cell and (has_line_breaks or not _are_rows(taken, separator, width)):
                log.skip(_CUT_OFF, name, number)
                return
            # The line on which a long row failed may well start a sound one.
            again = [taken.pop()] if len(taken) > 1 else []
        for line in taken:
            if loose := _loosely(line, separator):
                yield number, loose
            elif line.strip():
                log.skip("a quotation mark that is never closed; close it", name, number)
            number += 1
        taken.clear()


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Say whether most later lines have a row's cells. In prose, a space follows a comma."""
    is_spaced = f'{separator} "' in lines[0]
    bare = (line if is_spaced else line.replace(f"{separator} ", "") for line in lines[1:])
    fits = [line.count(separator) + 1 == width for line in bare if line.strip()]
    return 2 * sum(fits) > len(fits) or not fits


def _without_stump(rows: Iterator[Row], ending: _Ending, name: str, log: ReadLog) -> Iterator[Row]:
    """Leave out a last row that was cut off, or just its time if that is all that it lacks."""
    recent: deque[Row] = deque(islice(rows, 1), maxlen=TOP_ROWS)
    for row in rows:
        yield recent[-1]
        recent.append(row)
    if not recent:
        return
    line, cells = recent.pop()
    above = [others for _, others in recent if len(others) > 1]
    if ending.is_open and above and cells:
        if len(cells) < min(map(len, above)):
            log.skip(_CUT_OFF, name, line)
            return
        shape = _DIGIT.sub("0", cells[-1])
        shapes = {_DIGIT.sub("0", others[-1]) for others in above}
        if shape and shape not in shapes and any(_is_longer_time(s, shape) for s in shapes):
            log.notice(f"{name} is cut off within the time on line {line}, which is left out.")
            cells = [*cells[:-1], ""]
    yield line, cells


def _is_longer_time(shape: str, start: str) -> bool:
    return shape.startswith(start) and bool(_TIME_SHAPE.search(shape))


def _loosely(line: str, separator: str) -> list[str] | None:
    if separator == "\t":  # Many programs write TSV with no quoting at all.
        return line.split("\t")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return None if cells and cells[-1].endswith("\n") else cells
