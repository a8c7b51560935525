"""What `score` reads: replies with their references, or a ranker's scores for candidates.

A file is read whole or not at all, since one row less would shift every pairing after it.
"""

import ast
import json
import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from statistics import fmean

from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError
from rejoinder.formats.cells import fold_name
from rejoinder.formats.decoding import read_lines
from rejoinder.formats.files import one_source
from rejoinder.formats.json_files import is_json, read_json
from rejoinder.formats.sheets import Sheet, read_sheets
from rejoinder.formats.source import ReadLog, ReadOptions, Source, StrictLog, parse_each

FileOrList = str | os.PathLike[str] | Sequence[object]

_NO_RATING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_COLUMNS = {
    "hypothesis": re.compile(r"hypothes[ie]s|hyp|prediction"),
    "references": re.compile(r"(references?|refs?)\d*"),
    "rating": re.compile(r"ratings?\d*"),
    "scores": re.compile(r"scores|score\d+"),
    "correct": re.compile(r"correct"),
}
_LISTS = {"references", "refs", "ratings", "scores"}


@dataclass(frozen=True)
class ReplyItem:
    hypothesis: str
    references: tuple[str, ...] = ()
    rating: float | None = None


@dataclass(frozen=True)
class RankingItem:
    """A ranker's scores for one question's candidates."""

    scores: tuple[float, ...]
    correct: int | None = None  # counted from 0; the first, if it is not given
    rating: float | None = None


ScoreItem = ReplyItem | RankingItem


class ScoreInputs:
    """Reads the files or lists of one run, and checks that they line up."""

    def __init__(self, encoding: str | None = None) -> None:
        self.log = StrictLog()
        self._encoding = ReadOptions(encoding=encoding).encoding

    def items(
        self,
        given: FileOrList,
        references: Sequence[object] | None,
        reference_files: Sequence[FileOrList],
        ratings: FileOrList | None,
    ) -> list[ScoreItem]:
        items = self._items(given, is_plain=bool(reference_files))
        if reference_files:
            columns = [self._parallel(file, given, items) for file in reference_files]
            references = list(zip(*columns, strict=True))
        if references is not None:
            lines = enumerate(self._parallel(references, given, items), 1)
            lists = parse_each(lines, _references, "Item")
            items = [
                replace(item, references=texts) if isinstance(item, ReplyItem) else item
                for item, texts in zip(items, lists, strict=True)
            ]
        if ratings is not None:
            lines = enumerate(self._parallel(ratings, given, items), 1)
            numbers = parse_each(lines, _rating, _place(ratings))
            items = [replace(item, rating=n) for item, n in zip(items, numbers, strict=True)]
        if blank := [number for number, item in enumerate(items, 1) if _is_unmatchable(item)]:
            self.log.notice(
                f"Items with an empty reference score 0: {len(blank):,} of them, from item "
                f"{blank[0]:,}. If that is a row of totals or notes, delete it."
            )
        return items

    def second_system(
        self, given: FileOrList, first: Sequence[ScoreItem], is_plain: bool
    ) -> list[ScoreItem]:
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

    def texts(self, given: FileOrList) -> list[str]:
        texts = [str(text) for text in self._lines(given) if str(text).strip()]
        if not texts:
            raise InputError(f"{_name(given)} holds no text. Give one reply a line.")
        return texts

    def _items(self, given: FileOrList, is_plain: bool) -> list[ScoreItem]:
        if isinstance(given, str | os.PathLike) and not is_plain:
            with one_source(Path(given)) as source:
                records = _records(source, self._encoding, self.log)
                items = list(parse_each(records, _item, f"{source.name}, line"))
        else:
            items = list(parse_each(enumerate(self._lines(given), 1), _item, _place(given)))
        if not items:
            raise InputError(
                f'{_name(given)} holds nothing to score. Give each "hypothesis" with its '
                '"references".'
            )
        if len(set(map(type, items))) > 1:
            raise InputError(f'{_name(given)} mixes "hypothesis" and "scores". Score them apart.')
        if any(isinstance(item, RankingItem) and item.correct is None for item in items):
            self.log.notice('Where "correct" is not given, the first score is the true reply\'s.')
        return items

    def _lines(self, given: FileOrList) -> Sequence[object]:
        if isinstance(given, str | os.PathLike):
            with one_source(Path(given)) as source:
                return [line.rstrip("\n") for line in read_lines(source, self._encoding, self.log)]
        return list(given)

    def _parallel(self, given: FileOrList, first: FileOrList, items: Sized) -> Sequence[object]:
        lines = self._lines(given)
        _check_lengths(_name(first), items, _name(given), lines)
        return lines


def _records(source: Source, encoding: str | None, log: ReadLog) -> Iterator[tuple[int, object]]:
    if is_json(source, encoding):
        for line, value in read_json(source, encoding, log):
            yield from ((line, item) for item in (value if isinstance(value, list) else [value]))
        return
    for sheet in read_sheets(source, encoding, log, _is_header):
        if (at := sheet.find_header(_is_header)) is not None:
            yield from _sheet_records(sheet, at, log)
        elif sheet.top and sheet.format != "xlsx":
            raise InputError(
                f'{sheet.name} has no column named "hypothesis". Name the columns "hypothesis" and '
                '"reference". A text file of one reply a line needs --references FILE.'
            )


def _is_header(cells: Sequence[str]) -> bool:
    columns = _columns(cells)
    return "hypothesis" in columns or "scores" in columns


def _sheet_records(sheet: Sheet, at: int, log: ReadLog) -> Iterator[tuple[int, object]]:
    header = sheet.header(at)
    columns, names = _columns(header), list(map(fold_name, header))
    for field in ("hypothesis", "correct"):
        if len(columns.get(field, ())) > 1:
            raise InputError(f'{sheet.name} has two columns for "{field}". Rename one.')
    for line, cells in sheet.rows_below(at, log):
        record: dict[str, object] = {}
        for field, indexes in columns.items():
            values = [value for index in indexes for value in _values(names[index], cells[index])]
            if field == "scores":  # A row with fewer candidates leaves its last cells empty.
                while values and values[-1] == "":
                    values.pop()
            record[field] = values[0] if field in ("hypothesis", "correct") else values
        yield line, record


def _columns(header: Sequence[str]) -> dict[str, list[int]]:
    names = list(map(fold_name, header))
    return {
        field: indexes
        for field, pattern in _COLUMNS.items()
        if (indexes := [index for index, name in enumerate(names) if pattern.fullmatch(name)])
    }


def _values(column: str, cell: str) -> list[object]:
    """Return a cell's values. Under a plural name it may hold a list, as JSON or Python."""
    if column in _LISTS and cell.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                if isinstance(values := parse(cell.strip()), list):
                    return values
    return [cell]


def _item(record: object) -> ScoreItem:
    if isinstance(record, str):
        return ReplyItem(record)
    if not isinstance(record, Mapping) or not {"hypothesis", "scores"} & record.keys():
        raise InputError('Give a "hypothesis" with "references", or a list of "scores".')
    rating = _rating(record.get("rating"))
    if "hypothesis" not in record:
        return _ranking(record, rating)
    if not isinstance(record["hypothesis"], str):
        raise InputError('"hypothesis" is not a text. Put it in quotes; an empty one is "".')
    references = _references(record.get("references", record.get("reference", ())))
    return ReplyItem(record["hypothesis"], references, rating)


def _references(given: object) -> tuple[str, ...]:
    """Check the references, and drop the blank ones that pad a table's columns."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError('"references" is not a list of texts. Write it as ["one", "another"].')
    return tuple(text for text in texts if text.strip()) or tuple(texts[:1])


def _rating(given: object) -> float | None:
    """Read a rating, or the mean of several."""
    ratings = [
        _number(rating, "The rating")
        for rating in (given if isinstance(given, list | tuple) else [given])
        if str(rating).strip().lower() not in _NO_RATING
    ]
    if not all(abs(rating) < 1e100 for rating in ratings):
        raise InputError("The rating is too large. Give an ordinary number, or leave it out.")
    return fmean(ratings) if ratings else None


def _ranking(record: Record, rating: float | None) -> RankingItem:
    if not isinstance(record["scores"], list | tuple) or not record["scores"]:
        raise InputError('"scores" is not a list of numbers. Give one for each candidate.')
    scores = tuple(_number(score, "The score") for score in record["scores"])
    if "correct" not in record:
        return RankingItem(scores, None, rating)
    correct = _number(record["correct"], '"correct"')
    if not correct.is_integer() or not 0 <= correct < len(scores):
        raise InputError(
            f'"correct" is {correct:g}. Give the true reply\'s place, from 0 to {len(scores) - 1}.'
        )
    return RankingItem(scores, int(correct), rating)


def _number(given: object, what: str) -> float:
    number = math.nan
    with suppress(ValueError, OverflowError):
        if isinstance(given, str):
            number = float(given.replace(",", ".").replace("−", "-"))
        elif isinstance(given, Real):
            number = float(given)
    if math.isnan(number):
        raise InputError(f"{what} is {given!r:.40}, not a number. Write one such as 3.5.")
    return number


def _is_unmatchable(item: ScoreItem) -> bool:
    return isinstance(item, ReplyItem) and not any(map(str.strip, item.references))


def _is_same_case(item: ScoreItem, other: ScoreItem) -> bool:
    if isinstance(item, ReplyItem) and isinstance(other, ReplyItem):
        return not other.references or sorted(other.references) == sorted(item.references)
    if isinstance(item, RankingItem) and isinstance(other, RankingItem):
        return len(item.scores) == len(other.scores)
    return False


def _check_lengths(name: str, items: Sized, other_name: str, others: Sized) -> None:
    if len(items) != len(others):
        raise InputError(
            f"The lengths differ. {name}: {len(items):,}. {other_name}: {len(others):,}. "
            "Give one line for each item, in the same order; a blank line counts."
        )


def _name(given: FileOrList) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "A list"


def _place(given: FileOrList) -> str:
    return f"{_name(given)}, line" if isinstance(given, str | os.PathLike) else "Item"
