"""Examples for a classifier: CSV rows of numbers with the label last, or scikit-learn's digits."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.core.errors import InputError
from rejoinder.formats.files import parsed_lines
from rejoinder.formats.sheets import split_line

MAX_FEATURES = 10_000
MAX_CLASSES = 1000
_MAX_NUMBER = 1e100  # Squares must stay finite.


class Labelled(NamedTuple):
    rows: NDArray[np.float64]  # [examples, features]
    labels: list[str]

    def at(self, indexes: Sequence[int]) -> "Labelled":
        return Labelled(self.rows[list(indexes)], [self.labels[index] for index in indexes])


def read_labelled(path: Path, features: int | None = None) -> Labelled:
    """Read rows of this many features, or else of as many as the first. A header is skipped."""
    classes: set[str] = set()
    is_first = True

    def parse(line: str) -> tuple[NDArray[np.float64], str] | None:
        nonlocal features, is_first
        *cells, label = _cells(line)
        features = features or len(cells)
        if not 0 < features <= MAX_FEATURES:
            raise InputError(
                f"Expected 1 to {MAX_FEATURES:,} numbers and then a label, with commas between."
            )
        if len(cells) != features:
            raise InputError(
                f"Expected {features + 1} cells, the last a label, and found {len(cells) + 1}."
            )
        is_header, is_first = is_first and is_header_line(line), False
        if is_header:
            return None
        if not label:
            raise InputError("The label is blank. Fill it, or drop the line.")
        classes.add(label)
        if len(classes) > MAX_CLASSES:
            raise InputError(f"There are over {MAX_CLASSES:,} labels. Put the class last.")
        return _numbers(cells), label

    if not (examples := [example for example in parsed_lines(path, parse) if example]):
        raise InputError(f"{path} has no examples. Give it rows of numbers, each with a label.")
    return Labelled(np.stack([row for row, _ in examples]), [label for _, label in examples])


def read_features(line: str, features: int) -> NDArray[np.float64]:
    """Read a row that is to be classified. It may still have its label."""
    if len(cells := _cells(line)) not in (features, features + 1):
        raise InputError(f"Expected {features} numbers with commas between, not {len(cells)}.")
    return _numbers(cells[:features])


def is_header_line(line: str) -> bool:
    """Say whether a line has no numbers, and names something before its last cell."""
    cells = _cells(line)
    return any(cells[:-1]) and all(_number(cell) is None for cell in cells)


def digits(split: str) -> Labelled:
    """Return the "train" or "test" images, 8 by 8. The test is always the same fifth."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    rows, labels = load_digits(return_X_y=True)
    indexes = train_test_split(range(len(rows)), test_size=0.2, stratify=labels, random_state=0)
    return Labelled(rows, [*map(str, labels)]).at(indexes[split == "test"])


def _cells(line: str) -> list[str]:
    if not (cells := split_line(line, ",")):
        raise InputError("This is no row of CSV. Put one example on each line.")
    return [cell.strip() for cell in cells]


def _numbers(cells: Sequence[str]) -> NDArray[np.float64]:
    numbers = [*map(_number, cells)]
    for column, number in enumerate(numbers):
        if number is None or not abs(number) <= _MAX_NUMBER:
            raise InputError(
                f"Column {column + 1} is {cells[column]!r:.40}. Use a number within ±{_MAX_NUMBER}."
            )
    return np.array(numbers)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
