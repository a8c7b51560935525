"""Reading what was typed, and finding the positions in the replies that it may have reached."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.completion.word_index import CLAUSE_END, Span, WordIndex, pieces, spelling
from rejoinder.core.arrays import Flags, Floats, Ints
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.tokens import is_unspaced

_READ_LENGTH = 400
_READ_WORDS = 24
_TYPO_LENGTHS = range(3, 30)
_SHORT_NAME = 5  # "Dan" is no typo for "can".
_MIN_RUN = 3  # words, to go on from the middle of a clause
# Weights, beside 1 for a match of all that was typed with the start of a reply:
_CLAUSE = 0.1  # for the last clause alone
_RUN = 0.01  # for the last few words alone
_TYPO = 0.1


class Word(NamedTuple):
    """A typed word."""

    start: int
    end: int
    spans: list[Span]  # the words that it may stand for
    is_known: bool  # If not, the spans are corrections.
    may_be_detail: bool  # such as a name or a number, which a slot may stand for
    opens_clause: bool


class Matches(NamedTuple):
    positions: Ints  # of the last word typed
    depths: Ints  # how many words match, counting back from it
    weights: Floats


class Matcher:
    def __init__(self, index: WordIndex) -> None:
        self._index = index
        self._look_up = lru_cache(maxsize=5000)(self._candidates_for)

    def read(self, typed: str) -> list[Word]:
        """Return the last words typed. A detail of several words, like a full name, is one."""
        end = max(0, len(typed) - _READ_LENGTH)
        parts = pieces(typed[end:])
        words: list[Word] = []
        for gap, word in zip(parts[::2], parts[1::2], strict=False):
            start, end = end + len(gap), end + len(gap) + len(word)
            spans, is_known, is_detail = self._look_up(word, end < len(typed))
            opens = not words or (gap != " " and bool(CLAUSE_END.search(gap)))
            if not (opens or is_known) and is_detail:
                before = words[-1]
                is_joined = " " not in gap or not (typed[before.start].islower() or word.islower())
                if is_joined and not before.is_known:
                    words[-1] = before._replace(end=end, spans=[])
                    continue
                if word.istitle() and len(word) <= _SHORT_NAME:
                    spans = []
            is_detail = is_detail and not (is_known and not words)
            words.append(Word(start, end, spans, is_known, is_detail, opens))
        return words[-_READ_WORDS:]

    def _candidates_for(self, word: str, is_whole: bool) -> tuple[list[Span], bool, bool]:
        """Return the word's `spans`, `is_known` and `may_be_detail`."""
        spelt = spelling(word)
        span, (negations, numbers) = self._index.span(spelt, is_whole), negations_and_numbers(word)
        if span.first < span.last:
            stands_out = word[0].isupper() or bool(numbers) or is_unspaced(word)
            return [span], True, stands_out and not negations and word != "I"
        may_be_typo = len(spelt) in _TYPO_LENGTHS and not negations and not numbers
        return self._index.near(spelt, is_whole) if may_be_typo else [], False, not negations

    def continuing(self, words: list[Word]) -> Matches:
        """Find the last word in the replies, and follow each match back as far as it holds."""
        index, last = self._index, words[-1]
        may_be_slot = last.may_be_detail and len(words) > 1
        positions = index.positions([*last.spans, index.slots] if may_be_slot else last.spans)
        clause = next((n for n, word in enumerate(words[::-1], 1) if word.opens_clause), len(words))
        if clause == 1:
            positions = positions[index.opens_clause.take(positions)]
        else:
            positions = positions[self._fits(words[-2], positions - 1)]
        depths, weights = np.ones(len(positions), int), np.ones(len(positions))
        alive, at = np.arange(len(positions)), positions
        for depth, word in enumerate(words[::-1], 1):
            if depth > 1:
                at = at - 1
                fits = self._fits(word, at)
                alive, at = alive[fits], at[fits]
                if not len(alive):
                    break
                depths[alive] = depth
            if not word.is_known:
                weights[alive[~index.is_slot.take(at)]] *= _TYPO
        is_clause = (depths >= clause) & index.opens_clause.take(
            positions - clause + 1, mode="clip"
        )
        is_clause &= (depths > 1) | ~index.is_slot.take(positions)
        is_whole = (depths == len(words)) & index.opens_reply.take(positions - depths + 1)
        partial = np.where(is_clause, _CLAUSE, _RUN * (depths >= _MIN_RUN))
        weights *= np.where(is_whole, 1, partial * depths / (depths + 2))
        return Matches(positions, depths, weights)

    def _fits(self, word: Word, positions: Ints) -> Flags:
        found = self._index.words.take(positions)
        fits = found == (word.spans[0].first if word.spans else -1)
        for span in word.spans[1:]:
            fits |= found == span.first
        if word.may_be_detail:
            fits |= self._index.is_slot.take(positions)
        return np.asarray(fits)

    def containing(self, typed: str, words: list[Word], count: int) -> Flags:
        """Say which replies contain all the words, or longer ones that begin so, in any order."""
        holds = np.ones(count, bool)
        for word in words:
            spans, is_known, _ = self._look_up(typed[word.start : word.end], False)
            has = np.zeros(count, bool)
            if (
                is_known or word.end - word.start > _TYPO_LENGTHS.start
            ):  # A short typo would match too much.
                has[self._index.reply_of.take(self._index.positions(spans))] = True
            holds &= has
        return holds
