"""What a column's name or a cell's value means, and how values are written into cells."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache

from rejoinder.formats.source import SkippedError
from rejoinder.text.languages import word_list

NULLS = {"null", "NULL", "nan", "NaN", "#N/A", "#NAME?", "#REF!", "#VALUE!", "\\N"}

_BLANKS = NULLS | {"None", "N/A", "n/a", "NA", "-"}  # These could also be a message.
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d{1,9}[eE]\+\d\d")
# Apostrophes that are already there count too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
# What a spreadsheet would turn into a number, a date, a time or a truth value, such as 007 or 3/4.
_VALUE = re.compile(r"\s*+(?:(?=\D*\d)[\d\s.,:/%()$€£¥e+-]++|true|false)\s*", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_PIECE = re.compile(r'[^;\t\n"]+')
_BETWEEN_ITEMS = re.compile(r"[,;|\n]")


def fold_name(name: str) -> str:
    """Spell a name without case, accents, spaces or punctuation."""
    return _fold(name[:200])  # Cut first, or the cache would keep whole messages.


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


@cache
def known_names(*lists: str) -> tuple[str, ...]:
    """Return the folded entries of word lists, the likeliest first. In each, English leads."""
    entries = (entry for name in lists for entry in word_list(name, "en") + word_list(name))
    return tuple(dict.fromkeys(map(fold_name, entries)))


def is_history_column(name: str) -> bool:
    """Say whether a column or field belongs to conversations, and not to macros or articles."""
    return fold_name(name) in known_names(
        "columns.conversation_id", "columns.inbound", "columns.outbound", "column_hints.history"
    ) and fold_name(name) not in known_names("column_hints.not_history")


def present(cell: str) -> str:
    """Blank out what programs write for a missing value."""
    return "" if cell in _BLANKS else cell


def identifier(cell: str) -> str:
    """Read an id, which a spreadsheet may have taken for a number."""
    if cell.isdecimal():
        return cell
    if whole := _WHOLE_NUMBER.fullmatch(cell):
        return whole[1]
    if _ROUNDED_NUMBER.fullmatch(cell):
        raise SkippedError("an id that a spreadsheet rounded, as in 1.2E+17; use the first export")
    return present(cell)


def flag(cell: str) -> bool | None:
    """Read a yes or a no. Anything else is None."""
    word = fold_name(cell.removesuffix(".0"))
    if word in known_names("cells.yes"):
        return True
    return False if word in known_names("cells.no") else None


def escape_formula(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def escape_value(cell: str) -> str:
    """Keep a spreadsheet from reading a name or an id as a number or a date."""
    return f"'{cell}" if _VALUE.fullmatch(cell) and not _FORMULA.match(cell) else cell


def without_controls(cell: str) -> str:
    return _CONTROL.sub(" ", cell)


def spreadsheet_csv(rows: Iterable[Sequence[str | int]]) -> bytes:
    """Write CSV in which no spreadsheet finds a formula, whichever separator it expects."""

    def escaped(cell: str) -> str:
        # Where Excel expects semicolons it ignores our quotes, so a cell may start in mid-text.
        pieces = _PIECE.sub(lambda piece: escape_formula(piece[0]), without_controls(cell))
        return pieces if pieces.startswith("'") else escape_formula(pieces)

    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([escaped(c) if isinstance(c, str) else c for c in row] for row in rows)
    return file.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to see UTF-8.


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def join_items(items: Sequence[str]) -> str:
    """Write a list with commas, or as JSON if `split_items` could not read that back."""
    cell = ", ".join(items)
    return cell if split_items(cell) == list(items) else json.dumps(items, ensure_ascii=False)


def split_items(cell: str) -> list[object]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
    return [item.strip() for item in _BETWEEN_ITEMS.split(cell) if item.strip()]
