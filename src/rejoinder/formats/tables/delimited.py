"""Rows from CSV and TSV files, whatever their separator and line ends."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice

from rejoinder.conversation import MAX_TEXT_LENGTH
from rejoinder.errors import InputError
from rejoinder.formats.meter import Meter
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables.columns import find_header, named
from rejoinder.formats.tables.encoding import encoding_of
from rejoinder.formats.tables.table import TOP_ROWS, Row, Sheet

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^\r\n"])', re.IGNORECASE)


def read_delimited(
    source: Source,
    options: ReadOptions,
    log: ReadLog,
    is_header: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """`is_header` is for a table that holds something other than conversations."""
    # Well over the longest message, so that one too long is still read as one row, and skipped.
    csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_TEXT_LENGTH))
    lines = _lines(source, *encoding_of(source, options.encoding, log), log.meter)
    top = list(islice(lines, TOP_ROWS))
    separator = _separator(top, options.mapping, is_header)
    rows = _rows(chain(top, lines), separator, source.name, log)
    return Sheet.of(source.name, "tsv" if separator == "\t" else "csv", rows)


def _lines(source: Source, encoding: str, errors: str, meter: Meter) -> Iterator[str]:
    """Lines that end in a line feed. A stray carriage return within one becomes a space."""
    try:
        head = source.head().decode(encoding, "ignore")
        first_end = re.search(r"\r*\n|\r", head)
        newline = None if first_end and first_end[0] == "\r" else "\n"
        with io.TextIOWrapper(source.open(meter), encoding, errors, newline) as file:
            for line in file:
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
    number = 1

    def feed() -> Iterator[str]:
        for line in chain(again, lines):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            # The line on which a long row failed may well start a sound one.
            again = [taken.pop()] if len(taken) > 1 else []
        for line in taken:
            if loose := _loosely(line, separator):
                yield number, loose
            elif line.strip():
                log.skip("a quotation mark that is never closed; close it", name, number)
            number += 1
        taken.clear()


def _loosely(line: str, separator: str) -> list[str] | None:
    if separator == "\t":  # Many programs write TSV with no quoting at all.
        return line.split("\t")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return None if cells and cells[-1].endswith("\n") else cells
