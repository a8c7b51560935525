"""A sheet is rows of cells. A table is a sheet whose header has been found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.formats.tables.columns import (
    Columns,
    Layout,
    drop_delivery_statuses,
    drop_false_answers,
    find_header,
    layout_of,
)

Row = tuple[int, list[str]]  # the line on which it starts, and its cells
TOP_ROWS = 200


@dataclass(frozen=True)
class Sheet:
    name: str
    format: str
    top: Sequence[Row]  # enough to find the header and to see what the columns hold
    rest: Iterator[Row]

    @classmethod
    def of(cls, name: str, format: str, rows: Iterator[Row]) -> "Sheet":
        filled = (row for row in rows if any(map(str.strip, row[1])))
        return cls(name, format, list(islice(filled, TOP_ROWS)), filled)

    @property
    def is_grid(self) -> bool:
        """Whether this is a table at all, rather than a note that lay in the same folder."""
        widths = {len(cells) for _, cells in self.top}
        return len(self.top) > 1 and len(widths) == 1 and min(widths) > 1


@dataclass(frozen=True)
class Table:
    name: str
    layout: Layout
    header: list[str]
    columns: Columns
    sample: Sequence[list[str]]
    rows: Iterator[Row]  # all as wide as the header

    @classmethod
    def find(cls, sheet: Sheet, options: ReadOptions, log: ReadLog) -> "Table | None":
        at, columns = find_header([cells for _, cells in sheet.top], options.mapping)
        if not columns:
            return None
        header, below = [cell.strip() for cell in sheet.top[at][1]], sheet.top[at + 1 :]
        sample = [cells + [""] * (len(header) - len(cells)) for _, cells in below]
        if "answer" not in options.mapping:
            drop_false_answers(columns, header, sample)
        if "status" not in options.mapping:
            drop_delivery_statuses(columns, sample)
        layout = layout_of(columns, options.mapping)
        if layout is None:
            return None
        rows = _fitted(chain(below, sheet.rest), header, sheet, log)
        return cls(sheet.name, layout, header, columns, sample, rows)

    def column(self, field: str) -> int:
        """Where a field is, preferring a column that is filled in.

        A missing field is at -1, where every row has a blank cell.
        """
        found = self.columns.get(field, [-1])
        return next((at for at in found if any(cells[at] for cells in self.sample)), found[0])


def _fitted(rows: Iterator[Row], header: list[str], sheet: Sheet, log: ReadLog) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        cells = list(map(str.strip, cells))
        if sheet.format != "xlsx" and any(cells[width:]):
            log.skip("more cells than the header has; put the text in quotes", sheet.name, line)
        elif cells != header:  # Files that were joined repeat it.
            cells += [""] * (width - len(cells))
            cells.append("")
            yield line, cells
