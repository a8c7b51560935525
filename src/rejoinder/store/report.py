"""The last evaluation's report, as one JSON file that is replaced in one atomic step."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

_FILE, _DRAFT = "report.json", "report.draft"


def save(workspace: Path, record: Mapping[str, object]) -> None:
    """Writers share the draft, so call this while holding the database's write lock."""
    with (workspace / _DRAFT).open("w", encoding="utf-8") as file:
        json.dump(record, file, ensure_ascii=False)
        file.flush()
        os.fsync(file.fileno())
    (workspace / _DRAFT).replace(workspace / _FILE)


def load(workspace: Path) -> object:
    """Return None if there is none, and raise ValueError if it is damaged."""
    try:
        return json.loads((workspace / _FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove(workspace: Path) -> None:
    for name in (_DRAFT, _FILE):
        (workspace / name).unlink(missing_ok=True)
