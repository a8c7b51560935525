"""Joining the files or lists of one run into items, and checking that they line up."""

import os
from collections.abc import Sequence, Sized
from dataclasses import replace
from pathlib import Path

from rejoinder.core.errors import InputError
from rejoinder.formats.scoring.items import Item, LineUp, Reply, item_of, rating_of, references_of
from rejoinder.formats.scoring.reading import parsed, read_items, read_text_lines
from rejoinder.formats.source import ReadLog, ReadOptions

Given = str | os.PathLike[str] | Sequence[object]  # a file, or what one would hold


class Inputs:
    def __init__(self, encoding: str | None = None) -> None:
        self.log = ReadLog()
        self._options = ReadOptions(encoding=encoding)

    def items(
        self,
        given: Given,
        references: Sequence[object] | None,
        reference_files: Sequence[Given],
        ratings: Given | None,
    ) -> list[Item]:
        items = self._items(given, is_plain=bool(reference_files))
        if reference_files:
            columns = [self._beside(file, given, items) for file in reference_files]
            references = list(zip(*columns, strict=True))
        if references is not None:
            lists = parsed(
                enumerate(self._beside(references, given, items), 1), references_of, "Item"
            )
            items = [
                replace(item, references=texts) if isinstance(item, Reply) else item
                for item, texts in zip(items, lists, strict=True)
            ]
        if ratings is not None:
            lines = enumerate(self._beside(ratings, given, items), 1)
            numbers = parsed(lines, rating_of, _place(ratings))
            items = [replace(item, rating=n) for item, n in zip(items, numbers, strict=True)]
        if blank := [number for number, item in enumerate(items, 1) if _is_unmatchable(item)]:
            self.log.notice(
                f"Items with an empty reference score 0: {len(blank):,} of them, from item "
                f"{blank[0]:,}. If that is a row of totals or notes, delete it."
            )
        return items

    def second(self, given: Given, first: Sequence[Item], is_plain: bool) -> list[Item]:
        """Read a second system's answers to the same items. They need not repeat the references."""
        others = self._items(given, is_plain)
        _check_lengths("The first system", first, _name(given), others)
        for number, (item, other) in enumerate(zip(first, others, strict=True), 1):
            if not _is_same_case(item, other):
                raise InputError(
                    f"Item {number} of the second system has other references or candidates "
                    "than the first's. Give both the same items in the same order."
                )
        return others

    def texts(self, given: Given) -> list[str]:
        texts = [str(text) for text in self._lines(given) if str(text).strip()]
        if not texts:
            raise InputError(f"{_name(given)} holds no text. Give one reply a line.")
        return texts

    def _items(self, given: Given, is_plain: bool) -> list[Item]:
        if isinstance(given, str | os.PathLike) and not is_plain:
            items = read_items(Path(given), self._options, self.log)
        else:
            items = parsed(enumerate(self._lines(given), 1), item_of, _place(given))
        if not items:
            raise InputError(
                f'{_name(given)} holds nothing to score. Give each "hypothesis" with its '
                '"references".'
            )
        if len(set(map(type, items))) > 1:
            raise InputError(f'{_name(given)} mixes "hypothesis" and "scores". Score them apart.')
        if any(isinstance(item, LineUp) and item.correct is None for item in items):
            self.log.notice('Where "correct" is not given, the first score is the true reply\'s.')
        return items

    def _lines(self, given: Given) -> Sequence[object]:
        if isinstance(given, str | os.PathLike):
            return read_text_lines(Path(given), self._options, self.log)
        return list(given)

    def _beside(self, given: Given, first: Given, items: Sized) -> Sequence[object]:
        lines = self._lines(given)
        _check_lengths(_name(first), items, _name(given), lines)
        return lines


def _is_unmatchable(item: Item) -> bool:
    return isinstance(item, Reply) and not any(map(str.strip, item.references))


def _is_same_case(item: Item, other: Item) -> bool:
    if isinstance(item, Reply) and isinstance(other, Reply):
        return not other.references or sorted(other.references) == sorted(item.references)
    if isinstance(item, LineUp) and isinstance(other, LineUp):
        return len(item.scores) == len(other.scores)
    return False


def _check_lengths(name: str, items: Sized, other_name: str, others: Sized) -> None:
    if len(items) != len(others):
        raise InputError(
            f"The lengths differ. {name}: {len(items):,}. {other_name}: {len(others):,}. "
            "Give one line for each item, in the same order; a blank line counts."
        )


def _name(given: Given) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "A list"


def _place(given: Given) -> str:
    return f"{_name(given)}, line" if isinstance(given, str | os.PathLike) else "Item"
