"""Blind ratings: the replies to be rated, the key to whose they are, and what people gave them."""

import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.errors import InputError
from rejoinder.evaluation.comparison.results import (
    Comparison,
    Estimate,
    ShownCase,
    with_significance,
)
from rejoinder.formats.ratings import BEST, WORST, Rated, RatingItem
from rejoinder.metrics.contract import Tally
from rejoinder.metrics.significance import bootstrap_interval, paired_test
from rejoinder.text.tokens import clip

_NOTHING = "(no suggestion)"
_MIN_RESAMPLED = 5  # conversations; fewer would give an interval far too narrow
_REPLY_LENGTH = 10_000  # well within what a cell may hold


@dataclass(frozen=True)
class KeyedCase:
    group: int
    codes: dict[str, str]  # the item that holds each model's reply


@dataclass(frozen=True)
class Key:
    """What turns a filled sheet back into a table. It holds no text of any conversation."""

    name: str
    comparison: Comparison
    cases: tuple[KeyedCase, ...]


def blind(comparison: Comparison) -> tuple[list[RatingItem], Key]:
    """Return each case's different first suggestions, together but in no order, and their key."""
    name = f"r{secrets.token_hex(4)}"  # With its letter, no spreadsheet takes it for a number.
    rng, keyed = random.SystemRandom(), []
    codes: dict[tuple[str, str], str] = {}
    for example in rng.sample(comparison.examples, len(comparison.examples)):
        shown = {model: (example.conversation, _first(r)) for model, r in example.replies.items()}
        different = list({*shown.values()})
        for pair in rng.sample(different, len(different)):
            codes.setdefault(pair, f"{name}-{len(codes) + 1:04d}")
        keyed.append(KeyedCase(example.group, {m: codes[pair] for m, pair in shown.items()}))
    # An error's message may quote anything.
    failures = dict.fromkeys(comparison.failures, "The reason was not kept.")
    key = Key(name, replace(comparison, examples=(), failures=failures), tuple(keyed))
    return [RatingItem(code, *pair) for pair, code in codes.items()], key


def key_name(row: Rated) -> str:
    return row.item.code.casefold().partition("-")[0]


def with_ratings(key: Key, rows: Sequence[Rated]) -> Comparison:
    """Add the mean ratings to the table. An item that was rated twice counts once, at its mean."""
    given: dict[str, list[float]] = {code: [] for c in key.cases for code in c.codes.values()}
    for row in rows:
        if (code := row.item.code.casefold()) not in given:
            raise InputError(
                f"{row.place}: The item {row.item.code!r:.40} is not in comparison {key.name}, as "
                "the others are. Restore its code, or read each comparison's sheets apart."
            )
        given[code] += [] if row.rating is None else [row.rating]
    if not (means := {code: fmean(own) for code, own in given.items() if own}):
        raise InputError(
            f"No reply has been rated. Fill in the rating column with numbers from {WORST} to "
            f"{BEST}, and save the sheet."
        )
    ratings = {
        entry.model: np.array([means.get(case.codes[entry.model], np.nan) for case in key.cases])
        for entry in key.comparison.entries
    }
    found = _estimates(ratings, np.array([case.group for case in key.cases]))
    entries = []
    for entry in key.comparison.entries:
        rating = {"rating": found[entry.model]} if entry.model in found else {}
        rated = int(np.isfinite(ratings[entry.model]).sum())
        entries.append(replace(entry, measures=rating | entry.measures, rated=rated))
    items = {row.item.code.casefold(): row.item for row in rows if row.item.reply}
    examples = (_shown_case(case, items, means) for case in key.cases)
    return replace(key.comparison, entries=tuple(entries), examples=(*filter(None, examples),))


def _estimates(ratings: dict[str, Floats], groups: Ints) -> dict[str, Estimate]:
    """Return each model's mean rating, given its rating in each case, or NaN."""

    def estimate(own: Floats) -> Estimate:
        is_rated = np.isfinite(own)
        tally, rated = Tally.mean(own[is_rated], limits=(WORST, BEST)), groups[is_rated].tolist()
        if len({*rated}) < _MIN_RESAMPLED:
            return Estimate(tally.total, WORST, BEST)
        return Estimate(tally.total, *bootstrap_interval(tally, groups=rated))

    def test(model: str, best: str) -> float:
        both = np.isfinite(ratings[model] + ratings[best])
        own, other = ratings[model][both], ratings[best][both]
        # With blanks, the best mean need not be the better one in the cases that both have.
        return paired_test(own, other, groups=groups[both].tolist()) if sum(other - own) > 0 else 1

    estimates = {model: estimate(own) for model, own in ratings.items() if np.isfinite(own).any()}
    return with_significance(estimates, test)


def _first(replies: Sequence[str]) -> str:
    return clip(replies[0].strip(), _REPLY_LENGTH) if replies else _NOTHING


def _shown_case(
    case: KeyedCase, items: dict[str, RatingItem], means: dict[str, float]
) -> ShownCase | None:
    """Take a rated case's text from the sheet, since the key has none."""
    own = {model: items[code] for model, code in case.codes.items() if code in items}
    ratings = {model: means[code] for model, code in case.codes.items() if code in means}
    if not own or not ratings:
        return None
    replies: dict[str, tuple[str, ...]] = {model: (item.reply,) for model, item in own.items()}
    return ShownCase(case.group, next(iter(own.values())).conversation, None, replies, ratings)
