"""The three-customer rule: which wordings may be suggested to anyone.

No slot catches "your husband was mistaken". So a wording is admitted only if nearly the same
one went to several customers, and each of its words did too: in those same wordings, unless it
is a word that the team uses every day. Personal remarks stay out even then, since "sorry about
your surgery" may well go to three.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Protocol, TypeVar

from rejoinder.privacy.remarks import Topic, business_of, remarked_on
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.overlap import f1, numbered, similar_pairs
from rejoinder.text.sameness import SIMILAR
from rejoinder.text.tokens import word_parts

MAX_WORDINGS = 30_000
_MAX_HOLDERS = 200  # wordings that are compared one by one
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
    """Group uses by wording: commonest first, then newest, each led by its commonest spelling."""
    by_wording: dict[tuple[str, ...], list[U]] = {}
    for use in reversed(uses):
        by_wording.setdefault(use.wording, []).append(use)
    groups = sorted(by_wording.values(), key=len, reverse=True)[:MAX_WORDINGS]
    for group in (group for group in groups if len(group) > 1):
        spellings = Counter(use.reply for use in group)
        group.sort(key=lambda use: -spellings[use.reply])
    return groups


def admitted_wordings(uses: Sequence[Use], min_customers: int) -> set[tuple[str, ...]]:
    """Return the wordings that the rule admits."""
    groups = group_by_wording(uses)
    return {groups[i][0].wording for i in admit(groups, min_customers)} if groups else set()


def admit(groups: Sequence[Sequence[Use]], min_customers: int) -> list[int]:
    """Return the indexes of the admitted wordings, among those of `group_by_wording`."""
    rule = _Rule(groups, min_customers)
    eligible = [*filter(rule.may_be_supported, filter(rule.has_common_words, range(len(groups))))]
    rare = [i for i in eligible if not rule.has_enough_customers([i])]
    near = similar_pairs([rule.wordings[i] for i in rare], rule.wordings, SIMILAR)
    spans = dict(zip(rare, pairwise(near.indptr.tolist()), strict=True))
    admitted: dict[int, None] = {}
    for i in eligible:
        if i in spans:
            span = slice(*spans[i])
            scores = dict(zip(near.indices[span].tolist(), near.data[span].tolist(), strict=True))
            # A rare variant of an admitted reply adds nothing to the pool but its typos.
            variants = (j for j, score in scores.items() if score >= _VARIANT and j in admitted)
            if not rule.is_supported(i, scores) or any(rule.agree(i, j) for j in variants):
                continue
        if not rule.is_remark(i):
            admitted[i] = None
    return list(admitted)


class _Rule:
    """The tests of one wording, which is named by its index among the groups."""

    def __init__(self, groups: Sequence[Sequence[Use]], min_customers: int) -> None:
        self._min_customers = min_customers
        self._uses = [uses[0] for uses in groups]
        self._customers = [{use.customer for use in uses} for uses in groups]
        self.wordings = [numbered(use.wording) for use in self._uses]
        self._parts = [word_parts(use.wording) for use in self._uses]
        self._facts = cache(lambda i: negations_and_numbers(groups[i][0].reply))
        everyone = set().union(*self._customers)
        everyday = max(3 * min_customers, _EVERYDAY_SHARE * len(everyone))
        self._everyday: set[str] = set()
        told: defaultdict[str, set[str]] = defaultdict(set)
        self._holders: defaultdict[str, list[int]] = defaultdict(list)  # of each unusual word
        for i, parts in enumerate(self._parts):
            for part in parts - self._everyday:
                self._holders[part].append(i)
                told[part] |= self._customers[i]
                if len(told[part]) >= everyday:
                    self._everyday.add(part)
        self._common = {part for part, customers in told.items() if len(customers) >= min_customers}

    def has_common_words(self, i: int) -> bool:
        """Say whether it has words beside its slots, and each of them went to enough customers."""
        has_words = any(word[0] != "[" for word in self._uses[i].wording)
        return has_words and self._parts[i] <= self._common

    def may_be_supported(self, i: int) -> bool:
        """Try `is_supported` on its rarest word alone, which spares most a comparison with all."""
        unusual = self._parts[i] - self._everyday
        holders = min((self._holders[part] for part in unusual), key=len, default=None)
        if not holders or len(holders) > _MAX_HOLDERS:
            return True
        own, min_f1 = self.wordings[i], SIMILAR - 0.001  # `similar_pairs` rounds.
        return self.has_enough_customers(j for j in holders if f1(own, self.wordings[j]) >= min_f1)

    def has_enough_customers(self, indexes: Iterable[int]) -> bool:
        found: set[str] = set()
        for i in indexes:
            found |= self._customers[i]
            if len(found) >= self._min_customers:
                return True
        return False

    def agree(self, i: int, j: int) -> bool:
        """Say whether two wordings have the same negations and numbers."""
        return i == j or self._facts(i) == self._facts(j)

    def is_supported(self, i: int, similar: Collection[int]) -> bool:
        """Say whether similar wordings took it, and each unusual word, to enough customers."""
        unusual = self._parts[i] - self._everyday
        supports = [[j for j in similar if part in self._parts[j]] for part in unusual]
        supports = supports or [[*similar]]
        # Comparing negations and numbers is slow, so most wordings are ruled out without it.
        return all(map(self.has_enough_customers, supports)) and all(
            self.has_enough_customers(j for j in support if self.agree(i, j))
            for support in supports
        )

    def is_remark(self, i: int) -> bool:
        if self._min_customers <= 1:  # The team has said that its replies hold nothing private.
            return False
        return any(topic not in self._business for topic in remarked_on(self._uses[i].reply))

    @cached_property
    def _business(self) -> set[Topic]:
        return business_of(zip((use.reply for use in self._uses), self._customers, strict=True))
