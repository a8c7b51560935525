"""The rating sheet: written for a spreadsheet, and read back however one has saved it."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.formats.cells import (
    escape_formula,
    fold_name,
    spreadsheet_csv,
    unescape_formula,
    without_controls,
)
from rejoinder.formats.files import one_source
from rejoinder.formats.sheets import Row, Sheet, read_sheets
from rejoinder.formats.source import StrictLog

WORST, BEST = 1, 5
_HEADER = "item", "conversation", "reply", f"rating ({WORST} = useless to {BEST} = ready to send)"
_WIDTHS = {"A": 14, "B": 70, "C": 50, "D": 22}
_MAX_BYTES = 20 * 10**6
_NUMBER = re.compile(r"\d+(?:[.,٫]\d*)?")


class RatingItem(NamedTuple):
    """One reply to be rated."""

    code: str
    conversation: str
    reply: str


class Rated(NamedTuple):
    place: str  # the file and the row, for messages
    item: RatingItem
    rating: float | None


def write_sheet(path: Path, items: Sequence[RatingItem]) -> None:
    """Write CSV, or a workbook if the name ends in .xlsx."""
    rows = [_HEADER, *([*map(without_controls, item), ""] for item in items)]
    path.write_bytes(_workbook(rows) if path.suffix.lower() == ".xlsx" else spreadsheet_csv(rows))


def _workbook(rows: Sequence[Sequence[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book, file = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for row in rows:
        sheet.append([escape_formula(cell) or None for cell in row])
    for cell in chain.from_iterable(sheet.iter_rows()):
        cell.alignment = Alignment(wrap_text=True, vertical="top")
        cell.font = Font(bold=cell.row == 1)
    for column, width in _WIDTHS.items():
        sheet.column_dimensions[column].width = width
    sheet.freeze_panes = "A2"
    book.save(file)
    return file.getvalue()


def read_sheet(path: Path) -> list[Rated]:
    """Return every row that names an item. The file is read whole or not at all."""
    with one_source(path) as source:
        if len(source.head(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise InputError(f"{path} is over {_MAX_BYTES // 10**6} MB. Name the rating sheet.")
        sheets = read_sheets(source, None, StrictLog(), _is_header)
        rows = [row for sheet in sheets for row in _rated(sheet)]
    if not rows:
        raise InputError(
            f'{path} has no rows under the headings "item" and "rating". Name the sheet that '
            "`rejoinder compare --sheet` wrote, and keep its first row."
        )
    return rows


def _rated(sheet: Sheet) -> Iterator[Rated]:
    """Yield the rows, also those above the header, which sorting may have moved down."""
    rows = list(_numbered_rows(sheet))
    header = next((cells for _, cells in rows if _is_header(cells)), None)
    if header is None:
        return
    names = _names(header)
    if names.count("rating") > 1:
        raise InputError(
            f"{sheet.name} has two columns of ratings. Give each person a copy of the sheet, and "
            "name each copy with its own --ratings."
        )
    for number, cells in rows:
        values = dict(zip(names, (unescape_formula(cell).strip() for cell in cells), strict=False))
        item = RatingItem(*(values.get(name, "") for name in _HEADER[:3]))
        place, rating = f"{sheet.name}, row {number}", values.get("rating", "")
        is_note = sum(map(bool, map(str.strip, cells))) == 1 and not _NUMBER.fullmatch(rating)
        if is_note or _names(cells) == names:
            continue
        if sheet.format != "xlsx" and any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{place}: More cells than the header has. Put a rating such as 3,5 in quotes, "
                "and give any column of your own a heading."
            )
        if rating and not item.code:
            raise InputError(f"{place}: A rating has no item. Restore its code, or delete the row.")
        if item.code:
            yield Rated(place, item, _rating(rating, f"{place} ({item.code:.30})"))


def _numbered_rows(sheet: Sheet) -> Iterator[Row]:
    """Number the rows as a spreadsheet does. In a CSV file, one row may take several lines."""
    folded = 0
    for line, cells in chain(sheet.top, sheet.rest):
        yield line - folded, cells
        folded += 0 if sheet.format == "xlsx" else sum(cell.count("\n") for cell in cells)


def _is_header(cells: Sequence[str]) -> bool:
    return {"item", "rating"} <= {*_names(cells)}


def _names(cells: Sequence[str]) -> list[str]:
    return [fold_name(cell.partition("(")[0]) for cell in cells]


def _rating(cell: str, place: str) -> float | None:
    if not cell:
        return None
    if _NUMBER.fullmatch(cell) and WORST <= (value := float(re.sub("[,٫]", ".", cell))) <= BEST:
        return value
    raise InputError(
        f"{place}: The rating is {cell!r:.40}. Write a number from {WORST} to {BEST}, or leave "
        "it blank."
    )
