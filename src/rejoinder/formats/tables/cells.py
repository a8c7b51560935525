"""What the value in a cell means."""

import re

from rejoinder.core.conversation import MAX_TEXT_LENGTH
from rejoinder.formats.tables.columns import plain

_NULLS = {"null", "NULL", "nan", "NaN", "#N/A", "#NAME?", "#REF!", "#VALUE!", "\\N"}
_BLANKS = _NULLS | {"None", "N/A", "n/a", "NA", "-"}  # These could also be a message.
_YES = {"true", "yes", "y", "t", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "si", "sim"}
_NO = {"false", "no", "n", "f", "0", "falsch", "nein", "faux", "non", "falso", "nao", "nee"}
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d{1,9}[eE]\+\d\d")


class BadRowError(Exception):
    """A row is left out. The message is the reason, with its remedy."""


def present(cell: str) -> str:
    """Blank out what programs write for a missing value."""
    return "" if cell in _BLANKS else cell


def identifier(cell: str) -> str:
    """Undo a spreadsheet's taking an id for a number."""
    if cell.isdecimal():
        return cell
    if whole := _WHOLE_NUMBER.fullmatch(cell):
        return whole[1]
    if _ROUNDED_NUMBER.fullmatch(cell):
        raise BadRowError("an id that a spreadsheet rounded, as in 1.2E+17; use the first export")
    return present(cell)


def flag(cell: str) -> bool | None:
    word = plain(cell.removesuffix(".0"))
    return True if word in _YES else False if word in _NO else None


def message_text(cell: str) -> str:
    if not cell or cell in _NULLS:
        raise BadRowError("a row with no text; fill it in or delete it")
    if len(cell) > MAX_TEXT_LENGTH:
        raise BadRowError(f"a message of over {MAX_TEXT_LENGTH:,} characters; shorten it")
    return cell
