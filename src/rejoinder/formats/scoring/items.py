"""One thing to score, and its shape as a record."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from statistics import fmean

from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError

_NO_RATING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}


@dataclass(frozen=True)
class Reply:
    hypothesis: str
    references: tuple[str, ...] = ()
    rating: float | None = None


@dataclass(frozen=True)
class LineUp:
    scores: tuple[float, ...]
    correct: int | None = None  # counted from 0; the first, if it is not given
    rating: float | None = None


Item = Reply | LineUp


def item_of(record: object) -> Item:
    if isinstance(record, str):
        return Reply(record)
    if not isinstance(record, Mapping) or not {"hypothesis", "scores"} & record.keys():
        raise InputError('Give a "hypothesis" with "references", or a list of "scores".')
    rating = rating_of(record.get("rating"))
    if "hypothesis" not in record:
        return _line_up(record, rating)
    if not isinstance(record["hypothesis"], str):
        raise InputError('"hypothesis" is not a text. Put it in quotes; an empty one is "".')
    references = references_of(record.get("references", record.get("reference", ())))
    return Reply(record["hypothesis"], references, rating)


def references_of(given: object) -> tuple[str, ...]:
    """A blank one beside others is padding, as in a table with a column for each."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError('"references" is not a list of texts. Write it as ["one", "another"].')
    return tuple(text for text in texts if text.strip()) or tuple(texts[:1])


def rating_of(given: object) -> float | None:
    """Several people's ratings are averaged."""
    ratings = [
        _number(rating, "The rating")
        for rating in (given if isinstance(given, list | tuple) else [given])
        if str(rating).strip().lower() not in _NO_RATING
    ]
    if not all(abs(rating) < 1e100 for rating in ratings):
        raise InputError("The rating is too large. Give an ordinary number, or leave it out.")
    return fmean(ratings) if ratings else None


def _line_up(record: Record, rating: float | None) -> LineUp:
    if not isinstance(record["scores"], list | tuple) or not record["scores"]:
        raise InputError('"scores" is not a list of numbers. Give one for each candidate.')
    scores = tuple(_number(score, "The score") for score in record["scores"])
    if "correct" not in record:
        return LineUp(scores, None, rating)
    correct = _number(record["correct"], '"correct"')
    if not correct.is_integer() or not 0 <= correct < len(scores):
        raise InputError(
            f'"correct" is {correct:g}. Give the true reply\'s place, from 0 to {len(scores) - 1}.'
        )
    return LineUp(scores, int(correct), rating)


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
