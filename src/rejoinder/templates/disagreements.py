"""Answers that make the same statement with another number, or negated, and which to propose.

Answers go by their positions, oldest first. A score of minus infinity rules one out.

Numbers in words, and amounts that were cut to a slot, show no disagreement.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from rejoinder.answers.lexical import hashed_terms
from rejoinder.core.answer import PastAnswer
from rejoinder.core.arrays import Floats
from rejoinder.templates.problems import Group, tickets_of
from rejoinder.text.languages import pattern
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.tokens import sentences

_NOT_STATED = re.compile(r"\w+://\S+|(?m:^\s*\d+[.)] )")  # a link, or a step's number
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_NO_CENTS = re.compile(r"(?<=\d)[.,:]00\b")
_CUT_NUMBER = re.compile(r"\[(?:amount|number)\]")  # It may have been any.
_CONTRAST = pattern(r"(?i)\b<secrets.contrasts>\b")  # A negation does not reach across it.
_ASKS = re.compile(r"[?？؟]")
_MIN_TERMS = 2
_SAME_BUT_FOR_NUMBER, _SAME_BUT_FOR_NEGATION = 0.7, 0.8  # F1 of two statements' terms
_MAX_SENTENCES, _MAX_COMPARED = 40, 200
_CHANGE = 2  # So many answers in a row show a change of policy, where one may be a slip.


class _Statement(NamedTuple):
    terms: frozenset[int]
    numbers: frozenset[str]
    is_negated: bool

    def contradicts(self, other: "_Statement") -> bool:
        overlap = 2 * len(self.terms & other.terms) / (len(self.terms) + len(other.terms))
        if self.is_negated != other.is_negated:
            return overlap >= _SAME_BUT_FOR_NEGATION
        differ = self.numbers - other.numbers and other.numbers - self.numbers
        return bool(differ) and overlap >= _SAME_BUT_FOR_NUMBER


def split(group: Group, answers: Sequence[PastAnswer], scores: Floats) -> Iterator[Group]:
    """Yield a group for each thing that its answers state a different fact about."""
    while True:
        best = answers[group.agreeing[0]]
        compared = group.agreeing[:_MAX_COMPARED]
        apart = [i for i in compared if _are_about_different_things(best, answers[i])]
        yield Group([i for i in group.agreeing if i not in apart], group.others)
        if not np.isfinite(scores[apart]).any():
            return
        group = Group(sorted(apart, key=lambda i: -scores[i]), [])


def settled(group: Group, answers: Sequence[PastAnswer], scores: Floats) -> Group:
    """Where answers disagree, put the newer side first; or the larger, if neither is newer."""
    against = dissenters(group, answers)
    if not (rivals := [i for i in against if np.isfinite(scores[i])]):
        return group
    # There may be more than two sides, so take that of the latest.
    theirs = [i for i in against if not _disagree(answers[i], answers[rivals[-1]])]
    ours = [i for i in group.agreeing if i not in against]

    def standing(side: list[int], other: list[int]) -> tuple[bool, int]:
        later = tickets_of(answers[i] for i in side if i > max(other))
        return len(later) >= min(_CHANGE, len(other)), len(side)

    if standing(theirs, ours) <= standing(ours, theirs):
        return group
    theirs.sort(key=lambda i: -scores[i])
    agreeing = [*dict.fromkeys(theirs + group.agreeing)]
    return Group(agreeing, [i for i in group.others if i not in theirs])


def dissenters(group: Group, answers: Sequence[PastAnswer]) -> list[int]:
    """Return the answers that disagree with a group's best, oldest first."""
    best, *others = group.members
    compared = {*others[:_MAX_COMPARED], *sorted(others)[-_MAX_COMPARED:]}
    others = [i for i in sorted(compared) if answers[i].conversation != answers[best].conversation]
    return [i for i in others if _disagree(answers[best], answers[i])]


def _disagree(one: PastAnswer, other: PastAnswer) -> bool:
    """Say whether a statement in one answer is contradicted in the other, and not also made."""
    return not all(_conflicts(one, other))


def _are_about_different_things(one: PastAnswer, other: PastAnswer) -> bool:
    """Say whether answers differ only as their questions do, as on standard and express post."""
    return any(_conflicts(one, other))


def _conflicts(one: PastAnswer, other: PastAnswer) -> Iterator[bool]:
    """Yield, for each two statements that conflict, whether the questions explain that."""
    mine, theirs = _statements(one.text), _statements(other.text)
    for a, b in product(mine - theirs, theirs - mine):
        if a.contradicts(b):
            yield _echoes(a, b, one, other) and _echoes(b, a, other, one)


def _echoes(own: _Statement, opposed: _Statement, answer: PastAnswer, other: PastAnswer) -> bool:
    """Say whether a statement is about something that only its own customer asked about."""
    said = {*own.terms, *own.numbers} - {*opposed.terms, *opposed.numbers}
    return bool(said & _mentioned(answer.question) - _mentioned(other.question))


def _mentioned(question: str) -> set[int | str]:
    return {*hashed_terms(question), *_NUMBER.findall(question)}


@lru_cache(10_000)
def _statements(answer: str) -> frozenset[_Statement]:
    found = set()
    stated = _CONTRAST.sub("\n", _NO_CENTS.sub("", _NOT_STATED.sub(" ", answer)))
    for sentence in sentences(stated)[:_MAX_SENTENCES]:
        terms = frozenset(hashed_terms(_NUMBER.sub(" ", sentence)))
        if len(terms) >= _MIN_TERMS and not _ASKS.search(sentence):
            negations, _ = negations_and_numbers(sentence)
            numbers = [] if _CUT_NUMBER.search(sentence) else _NUMBER.findall(sentence)
            found.add(_Statement(terms, frozenset(numbers), negations > 0))
    return frozenset(found)
