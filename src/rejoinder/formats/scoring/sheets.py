"""Records from a table's rows."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from rejoinder.core.errors import InputError
from rejoinder.formats.tables.columns import plain
from rejoinder.formats.tables.table import Sheet

_COLUMNS = {
    "hypothesis": re.compile(r"hypothes[ie]s|hyp|prediction"),
    "references": re.compile(r"(references?|refs?)\d*"),
    "rating": re.compile(r"ratings?\d*"),
    "scores": re.compile(r"scores|score\d+"),
    "correct": re.compile(r"correct"),
}
_LISTS = {"references", "refs", "ratings", "scores"}


def is_header(cells: Sequence[str]) -> bool:
    columns = _columns(cells)
    return "hypothesis" in columns or "scores" in columns


def sheet_records(sheet: Sheet) -> Iterator[tuple[int, object]]:
    at = next((at for at, (_, cells) in enumerate(sheet.top) if is_header(cells)), None)
    if at is None:
        raise InputError(
            f'{sheet.name} has no column named "hypothesis". Name the columns "hypothesis" and '
            '"reference". A text file of one reply a line needs --references FILE.'
        )
    header = sheet.top[at][1]
    columns, names = _columns(header), list(map(plain, header))
    for field in ("hypothesis", "correct"):
        if len(columns.get(field, ())) > 1:
            raise InputError(f'{sheet.name} has two columns for "{field}". Rename one.')
    for line, cells in chain(sheet.top[at + 1 :], sheet.rest):
        if cells == header:  # Files that were joined repeat it.
            continue
        if sheet.format != "xlsx" and any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{sheet.name}, line {line}: More cells than the header has. "
                "Put the text in quotes."
            )
        cells = cells + [""] * (len(header) - len(cells))
        record: dict[str, object] = {}
        for field, places in columns.items():
            values = [value for place in places for value in _values(names[place], cells[place])]
            if field == "scores":  # A shorter line-up leaves its last cells empty.
                while values and values[-1] == "":
                    values.pop()
            record[field] = values[0] if field in ("hypothesis", "correct") else values
        yield line, record


def _columns(header: Sequence[str]) -> dict[str, list[int]]:
    names = list(map(plain, header))
    return {
        field: places
        for field, pattern in _COLUMNS.items()
        if (places := [place for place, name in enumerate(names) if pattern.fullmatch(name)])
    }


def _values(column: str, cell: str) -> list[object]:
    """Under a plural name, a cell may hold a list as JSON or as pandas writes it."""
    if column in _LISTS and cell.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                if isinstance(values := parse(cell.strip()), list):
                    return values
    return [cell]
