"""The comparisons that have a rating sheet, a JSON file each. They hold no one's text."""

import json
from collections.abc import Mapping
from pathlib import Path

_FOLDER = "comparisons"


def save(workspace: Path, name: str, record: Mapping[str, object]) -> None:
    (workspace / _FOLDER).mkdir(exist_ok=True)
    with (workspace / _FOLDER / f"{name}.json").open("x", encoding="utf-8") as file:
        json.dump(record, file)


def load(workspace: Path, name: str) -> object:
    """Return None if there is none, and raise ValueError if it is damaged."""
    # The name comes from a sheet, so it is looked for and never made into a path.
    found = (path for path in (workspace / _FOLDER).glob("*.json") if path.stem == name)
    return next((json.loads(path.read_bytes()) for path in found), None)
