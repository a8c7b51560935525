"""The entries in a CSV file or a workbook."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from rejoinder.core.errors import InputError
from rejoinder.formats.macros.cells import unguarded
from rejoinder.formats.macros.entries import FIELD_NAMES, Entry
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables.columns import HISTORY_NAMES, plain
from rejoinder.formats.tables.encoding import encoding_of
from rejoinder.formats.tables.table import Row, Sheet
from rejoinder.formats.tables.workbook import is_workbook, read_workbook

_HEADER_ROWS = 20
_SEPARATORS = "\x1f,;\t|"  # The first reads a lone column, whose commas are often not in quotes.
_TEXT_NAMES = {plain(name) for name in FIELD_NAMES["text"]}
_KNOWN = {plain(name) for names in FIELD_NAMES.values() for name in names}


def sheet_entries(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Entry]:
    if is_workbook(source):
        sheets = read_workbook(source, log.meter)
    else:
        sheets = iter([Sheet.of(source.name, "csv", _rows(source, options, log))])
    without_text = []
    found = False
    for sheet in sheets:
        at, (named, _) = _find_header([cells for _, cells in sheet.top])
        if named:
            found = True
            if at:
                log.notice(f"{sheet.name} was read from its header on line {sheet.top[at][0]}.")
            yield from _entries(sheet, at)
        elif sheet.top:
            without_text.append(sheet)
    if without_text and not found:
        first_row = ", ".join(without_text[0].top[0][1])
        raise InputError(
            f"{without_text[0].name} has no column of texts: it starts with {first_row!r:.80}. "
            'Put a header above them, named "text".'
        )
    for sheet in without_text:
        log.skip('a sheet with no column named "text"', sheet.name)


def _find_header(rows: Sequence[list[str]]) -> tuple[int, tuple[int, int]]:
    """Return the row that names the most columns, one of them the text, and how well it fits."""

    def fit(cells: list[str]) -> tuple[int, int]:
        names = set(map(plain, cells))
        return (len(names & _KNOWN), len(cells)) if names & _TEXT_NAMES else (0, 0)

    fits = enumerate(map(fit, rows[:_HEADER_ROWS]))
    return max(fits, key=lambda pair: pair[1][0], default=(0, (0, 0)))


def _entries(sheet: Sheet, at: int) -> Iterator[Entry]:
    header = list(map(plain, sheet.top[at][1]))
    # Taken for macros, one customer's messages would be suggested for another.
    if telling := [name for name in sheet.top[at][1] if plain(name) in HISTORY_NAMES]:
        raise InputError(
            f"{sheet.name} holds conversations, to judge by its column {telling[0]!r:.40}. Add "
            "those with `rejoinder import`. If they are macros, delete that column."
        )
    text_name = Entry("", dict.fromkeys(header)).name_of("text")
    if header.count(text_name or "") > 1:
        raise InputError(f'{sheet.name} has two columns named "{text_name}". Rename one.')
    for line, cells in chain(sheet.top[at + 1 :], sheet.rest):
        place = f"{sheet.name}, line {line}"
        if sheet.format == "csv" and any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{place}: More cells than the header has. Put the text in quotes.")
        values = dict.fromkeys(header, "") | dict(zip(header, map(unguarded, cells), strict=False))
        entry = Entry(place, values)
        adds_a_group = entry.desk == "zammad" and not values["name"] and not values["content"]
        if not adds_a_group and list(map(plain, cells)) != header:  # Joined files repeat it.
            yield entry


def _rows(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Row]:
    """Unlike a history, the file is read whole or not at all, so no broken row is passed over."""
    encoding, errors = encoding_of(source, options.encoding, log)
    number = 1
    try:
        with io.TextIOWrapper(source.open(), encoding, errors) as file:
            lines = (line.lstrip("\ufeff").rstrip("\x1a") for line in file)
            top = list(islice(lines, _HEADER_ROWS))
            separator = max(_SEPARATORS, key=lambda s: _find_header([t.split(s) for t in top])[1])
            rows = csv.reader(
                chain(top, lines), delimiter=separator, skipinitialspace=True, strict=True
            )
            for cells in rows:
                yield number, cells
                number = rows.line_num + 1
    except UnicodeError:
        raise InputError(
            f"{source.name} is not in {encoding}. Give another --encoding, or leave it out."
        ) from None
    except csv.Error:
        raise InputError(
            f"{source.name}, line {number}: A quotation mark is out of place or never closed, or "
            'the text is far too long. Put the text in quotes, and write a quote within it as "".'
        ) from None
