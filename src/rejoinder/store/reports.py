"""The JSON files of a workspace: the last evaluation's report, and the keys of rating sheets."""

import json
from collections.abc import Mapping
from pathlib import Path

from rejoinder.store.models import write_through

_REPORT, _DRAFT = "report.json", "report.draft"
_COMPARISONS = "comparisons"


def save_report(workspace: Path, record: Mapping[str, object]) -> None:
    """Replace the report atomically. Hold the database's write lock: writers share the draft."""
    write_through(workspace / _DRAFT, json.dumps(record, ensure_ascii=False).encode())
    (workspace / _DRAFT).replace(workspace / _REPORT)


def load_report(workspace: Path) -> object:
    """Return the report, or None. Raise ValueError if it is damaged."""
    try:
        return json.loads((workspace / _REPORT).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove_report(workspace: Path) -> None:
    for name in (_DRAFT, _REPORT):
        (workspace / name).unlink(missing_ok=True)


def save_comparison(workspace: Path, name: str, record: Mapping[str, object]) -> None:
    (workspace / _COMPARISONS).mkdir(exist_ok=True)
    with (workspace / _COMPARISONS / f"{name}.json").open("x", encoding="utf-8") as file:
        json.dump(record, file)


def load_comparison(workspace: Path, name: str) -> object:
    """Return a comparison's key, or None. Raise ValueError if it is damaged."""
    # The name comes from a sheet, so it is looked for and never made into a path.
    found = (path for path in (workspace / _COMPARISONS).glob("*.json") if path.stem == name)
    return next((json.loads(path.read_bytes()) for path in found), None)
