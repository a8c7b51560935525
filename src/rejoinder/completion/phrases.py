"""The team's phrases, and how likely each is to follow what was typed.

A phrase is a run of words that went to enough customers. They form a trie, in which each phrase
knows the past messages that had it. Weighting those messages gives an n-gram model for any
conversation or agent. The order of words is stored only within a phrase, and nothing longer than
one phrase is ever offered.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rejoinder.completion.words import MARKERS
from rejoinder.core.arrays import Arrays, Floats, Ints

ORDER = 5  # the typed words that are looked at
_SMOOTHING = 5.0  # the uses of a context at which it counts as much as all shorter ones
_MIN_PREFIX = 2  # letters that are completed with no regard to the words before them
_LAST_CHARACTER = "\U0010ffff"


class Following(NamedTuple):
    """The phrases that go on from one context."""

    phrases: slice
    context: int  # the phrase that they all begin with
    chances: Floats  # [weightings, phrases]
    orders: Floats  # [phrases], the most typed words that each has followed


@dataclass(frozen=True)
class PhraseTrie:
    """Phrases are numbered in alphabetical order. Phrase 0 is empty, and begins all others."""

    vocabulary: list[str]  # spellings, sorted
    forms: list[str]  # words as they are written, each after its gap
    parents: Ints  # [phrases], without the last word
    tails: Ints  # [phrases], without the first word
    words: Ints  # [phrases], the last word in `vocabulary`
    written: Ints  # [phrases], the last word in `forms`
    depths: Ints  # [phrases], in words and breaks
    lengths: Ints  # [phrases], in characters
    firsts: Ints  # [phrases], where its uses begin in `messages`
    counts: Ints  # [phrases], of uses
    messages: Ints  # [uses], the past message of each

    def number(self, spelling: str) -> int:
        """Return a word's index in the vocabulary, which is 0 for an unknown one."""
        return self._numbers.get(spelling, 0)

    def find(self, words: Sequence[int]) -> int:
        """Return the phrase of these words, or 0."""
        (keys, children), phrase = self._edges, 0
        for word in words:
            key = phrase * len(self.vocabulary) + word
            if keys[at := bisect_left(keys, key)] != key:
                return 0
            phrase = children[at]
        return phrase

    def path(self, phrase: int, context: int) -> list[int]:
        """Return the phrases that lead from a context to this one, a word at a time."""
        steps = []
        while phrase != context:
            steps.append(phrase)
            phrase = self.parents.item(phrase)
        return steps[::-1]

    def uses(self, phrase: int) -> Ints:
        return self.messages[self.firsts[phrase] :][: self.counts[phrase]]

    def following(self, before: Sequence[int], prefix: str, weights: Floats) -> Following | None:
        """Return what may follow some words and begin with a prefix, under several weightings.

        The first weighting counts each use once. `weights` [messages, weightings] has the others.
        Each interpolates the longer contexts with the shorter, and falls back on the first.
        """
        ranges = self._ranges(before[-ORDER:], prefix)
        if not ranges:
            return None
        left, longer = np.ones((weights.shape[1] + 1, 1)), None
        for context, phrases, uses in ranges:
            starts, counts = self.firsts[phrases] - uses.start, self.counts[phrases]
            sums = np.zeros((len(left) - 1, uses.stop - uses.start + 1))
            weights.take(self.messages[uses], axis=0).T.cumsum(axis=1, out=sums[:, 1:])
            chances = np.empty((len(left), len(counts)))
            chances[0] = counts
            chances[1:] = sums.take(starts + counts, axis=1) - sums.take(starts, axis=1)
            totals = np.array([uses.stop - uses.start, *sums[:, -1]])[:, None] + _SMOOTHING
            chances *= left / totals
            left *= _SMOOTHING / totals
            orders = np.full(len(counts), float(self.depths[context]))
            if longer:
                same = self.tails[longer.phrases] - phrases.start
                chances[:, same] += longer.chances
                orders[same] = longer.orders
            longer = Following(phrases, context, chances, orders)
        chances[1:] += left[1:] * chances[0]
        return longer

    def _ranges(self, before: Sequence[int], prefix: str) -> list[tuple[int, slice, slice]]:
        """Return each context, longest first, with the phrases and the uses that go on from it."""
        (keys, children), size = self._edges, len(self.vocabulary)
        first = bisect_left(self.vocabulary, prefix) if prefix else len(MARKERS)
        last = bisect_left(self.vocabulary, prefix + _LAST_CHARACTER)
        context = next(filter(None, (self.find(before[i:]) for i in range(len(before)))), 0)
        found: list[tuple[int, slice, slice]] = []
        while context or (prefix and (len(prefix) >= _MIN_PREFIX or not found)):
            start, stop = (bisect_left(keys, context * size + word) for word in (first, last))
            if start < stop:
                eldest, youngest = children[start], children[stop - 1]
                end = self.firsts.item(youngest) + self.counts.item(youngest)
                phrases = slice(eldest, bisect_left(self._firsts, end, youngest))
                own = (eldest, youngest) if prefix else (context, context)
                uses = slice(self._firsts[own[0]], self._firsts[own[1]] + self.counts.item(own[1]))
                found.append((context, phrases, uses))
            if not context:
                break
            context = self.tails.item(context)
        return found

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {spelling: number for number, spelling in enumerate(self.vocabulary)}

    @cached_property
    def _firsts(self) -> Sequence[int]:
        return self.firsts.data

    @cached_property
    def _edges(self) -> tuple[Sequence[int], Sequence[int]]:
        """The sorted keys of (parent, word), and the phrase for each. Bisecting beats NumPy."""
        keys = self.parents.astype(np.int64) * len(self.vocabulary) + self.words
        keys[0] = np.iinfo(np.int64).max
        order = keys.argsort(kind="stable")
        return keys[order].data, order.data

    def save(self) -> Arrays:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return parts | {"vocabulary": packed(self.vocabulary), "forms": packed(self.forms)}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        vocabulary, forms, *rest = (arrays[field.name] for field in fields(cls))
        return cls(unpacked(vocabulary), unpacked(forms), *rest)


def packed(texts: Sequence[str]) -> Ints:
    return np.frombuffer("".join(f"{text}\0" for text in texts).encode(), np.uint8)


def unpacked(array: Ints) -> list[str]:
    return array.tobytes().decode().split("\0")[:-1]
