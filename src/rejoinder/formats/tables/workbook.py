"""Rows from Excel workbooks."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from rejoinder.core.errors import InputError
from rejoinder.formats.meter import Meter
from rejoinder.formats.source import Source
from rejoinder.formats.tables.table import Row, Sheet

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ESCAPED_CONTROL = re.compile(r"_x00([01][0-9A-Fa-f])_")


def is_workbook(source: Source) -> bool:
    return source.head(4) in (_ZIP, _OLD_OFFICE)


def read_workbook(source: Source, meter: Meter) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    with source.open() as file:
        content = io.BytesIO(file.read())  # A stream from an archive is slow to seek in.
    with _explaining(source.name), warnings.catch_warnings(action="ignore"):
        book = load_workbook(meter.reading(content), read_only=True, data_only=True)
    with closing(book):
        for sheet in book.worksheets:
            name = f"{source.name}, sheet {sheet.title}" if book.worksheets[1:] else source.name
            yield Sheet.of(name, "xlsx", _rows(sheet, name))


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    with _explaining(name):
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, [_text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
    return "" if value is None else str(value)


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{name} cannot be read as an xlsx workbook: it is damaged, has a password or is in "
            "another format. Save it again as .xlsx or CSV."
        ) from error
