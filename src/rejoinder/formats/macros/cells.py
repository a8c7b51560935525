"""How texts and lists are written into a spreadsheet's cells, and read back."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

# Apostrophes that are already there count too, so that guarding can always be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_BETWEEN_ITEMS = re.compile(r"[,;|\n]")


def guarded(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def joined(items: Sequence[str]) -> str:
    cell = ", ".join(items)
    return cell if split(cell) == list(items) else json.dumps(items, ensure_ascii=False)


def split(cell: str) -> list[object]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
    return [item.strip() for item in _BETWEEN_ITEMS.split(cell) if item.strip()]
