"""Telling whether two answers make the same statement with another number, or negated."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from rejoinder.answers.lexical import hashed_terms
from rejoinder.core.answer import PastAnswer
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
_MAX_SENTENCES = 40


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


def disagree(one: PastAnswer, other: PastAnswer) -> bool:
    """Say whether a statement in one answer is contradicted in the other, and not also made."""
    return not all(_conflicts(one, other))


def are_about_different_things(one: PastAnswer, other: PastAnswer) -> bool:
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
