"""The three-customer rule: which wordings may be suggested to anyone.

No slot catches "your husband was mistaken". So a wording is admitted only if nearly the same
one went to several customers, and each of its words did too: in those same wordings, unless it
is a word that the team uses every day. Personal remarks stay out even then, since "sorry about
your surgery" may well go to three.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Protocol, TypeVar

from rejoinder.privacy.remarks import business_of, remarked_on
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.overlap import numbered, similar_pairs
from rejoinder.text.sameness import SIMILAR
from rejoinder.text.tokens import word_parts

MAX_WORDINGS = 30_000
_VARIANT = 0.9  # word F1
_EVERYDAY_SHARE = 0.03  # of all customers


class Use(Protocol):
    """One sending of a reply."""

    @property
    def reply(self) -> str: ...

    @property
    def wording(self) -> tuple[str, ...]: ...

    @property
    def customer(self) -> str: ...


U = TypeVar("U", bound=Use)


def group_by_wording(uses: Sequence[U]) -> list[list[U]]:
    """Group uses by wording: commonest first, then newest, each led by its usual spelling."""
    by_wording: dict[tuple[str, ...], list[U]] = {}
    for use in reversed(uses):
        by_wording.setdefault(use.wording, []).append(use)
    groups = sorted(by_wording.values(), key=len, reverse=True)[:MAX_WORDINGS]
    for group in (group for group in groups if len(group) > 1):
        spellings = Counter(use.reply for use in group)
        group.sort(key=lambda use: -spellings[use.reply])
    return groups


def admitted_wordings(uses: Sequence[Use], min_customers: int) -> set[tuple[str, ...]]:
    groups = group_by_wording(uses)
    return {groups[i][0].wording for i in admit(groups, min_customers)} if groups else set()


def admit(groups: Sequence[Sequence[Use]], min_customers: int) -> list[int]:
    """Return the indexes of the admitted wordings, among those of `group_by_wording`."""
    customers = [{use.customer for use in uses} for uses in groups]
    parts = [word_parts(uses[0].wording) for uses in groups]
    everyday = max(3 * min_customers, _EVERYDAY_SHARE * len(set().union(*customers)))
    told: dict[object, set[str]] = {}
    for own, theirs in zip(parts, customers, strict=True):
        for part in own:
            if len(told.setdefault(part, set())) < everyday:
                told[part] |= theirs
    eligible = [
        i
        for i, own in enumerate(parts)
        if all(len(told[part]) >= min_customers for part in own)
        and any(word[0] != "[" for word in groups[i][0].wording)
    ]
    if min_customers > 1:  # With 1, the team has said that its replies hold nothing private.
        eligible = _without_remarks(eligible, groups, customers)
    wordings = [numbered(uses[0].wording) for uses in groups]
    near = similar_pairs([wordings[i] for i in eligible], wordings, SIMILAR)
    facts_of = cache(lambda i: negations_and_numbers(groups[i][0].reply))

    def enough(indexes: Iterable[int]) -> bool:
        found: set[str] = set()
        return any(len(found := found | customers[i]) >= min_customers for i in indexes)

    admitted: dict[int, None] = {}
    for row, i in enumerate(eligible):
        if len(customers[i]) < min_customers:
            span = slice(near.indptr[row], near.indptr[row + 1])
            scores = zip(near.indices[span].tolist(), near.data[span].tolist(), strict=True)
            same = {j: f1 for j, f1 in scores if facts_of(j) == facts_of(i)}
            # A rare variant of an admitted reply adds nothing to the pool but its typos.
            if any(f1 >= _VARIANT and j in admitted for j, f1 in same.items()):
                continue
            unusual = [part for part in parts[i] if len(told[part]) < everyday]
            if not enough(same) or not all(
                enough(j for j in same if part in parts[j]) for part in unusual
            ):
                continue
        admitted[i] = None
    return list(admitted)


def _without_remarks(
    indexes: list[int], groups: Sequence[Sequence[Use]], customers: Sequence[set[str]]
) -> list[int]:
    remarks = {i: set(remarked_on(groups[i][0].reply)) for i in indexes}
    if not any(remarks.values()):
        return indexes
    business = business_of(zip((uses[0].reply for uses in groups), customers, strict=True))
    return [i for i in indexes if remarks[i] <= business]
