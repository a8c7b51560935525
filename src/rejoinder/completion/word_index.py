"""Where each word stands in the replies, and which words a typed one may be meant for."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from rejoinder.core.arrays import Ints
from rejoinder.replies.incremental import Memo, shards
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold

CLAUSE_END = re.compile(r"[.!?,;:…؟،।]+(?=\s)|[。！？，、；：]+|(?=\n)")

_BETWEEN = "\0"  # stands between replies, as a word that nothing typed can match
_SLOT = SLOT.pattern.replace("(", "(?:", 1)
# "3.5", "don't" and "ana@example.com" are one word each.
_SHAPE = r"{0}+(?:['’]{0}*|@(?:[.-]?{0})*|(?<=\d)[.,:/-]\d{0}*)*"
_WORD = regex.compile(rf"(?V1)({_SHAPE.format(WORDLIKE)}|[{UNSPACED}]|{_SLOT})")
_ASCII_WORD = re.compile(rf"({_SHAPE.format('[A-Za-z0-9]')}|{_SLOT})")
_LAST_CHARACTER = "\U0010ffff"


def pieces(text: str) -> list[str]:
    """Split into gap, word, gap, ..., word, gap. A slot is one word."""
    return (_ASCII_WORD if text.isascii() else _WORD).split(text)


def spelling(word: str) -> str:
    return fold(word).replace("'", "")


class Span(NamedTuple):
    """The words from `first` up to `last`, by their numbers in alphabetical order."""

    first: int
    last: int


class WordShard:
    """Some replies' words end to end, with a mark before each reply."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = [""]
        for text in texts:
            parts += [_BETWEEN, *pieces(text)]
        written, gaps = parts[1::2], parts[:-1:2]
        numbers = {word: number for number, word in enumerate(dict.fromkeys(written))}
        breaks = {gap: bool(CLAUSE_END.search(gap)) for gap in set(gaps)}
        self.spellings = [*map(spelling, numbers)]
        self.words = np.array([*map(numbers.__getitem__, written)])  # as indexes in `spellings`
        self.follows_break = np.array([*map(breaks.__getitem__, gaps)])
        is_between = self.words == 0
        ends = np.array([*map(len, parts)]).cumsum()
        origins = ends[1::2][is_between][is_between.cumsum() - 1]
        self.starts, self.ends = ends[:-1:2] - origins, ends[1::2] - origins  # in their own reply


WordMemo = Memo[tuple[str, ...], WordShard]


class WordIndex:
    """The replies' words end to end. A *position* counts along them."""

    def __init__(self, texts: Sequence[str], memo: WordMemo | None = None) -> None:
        """Pass a `memo` on from one to the next, to read only the replies that changed."""
        parts = (memo or Memo(WordShard))(shards([*texts, ""]))
        self._spellings = sorted(set().union(*(part.spellings for part in parts)))
        number_of = {word: number for number, word in enumerate(self._spellings)}.__getitem__
        numbers = (np.array([*map(number_of, part.spellings)])[part.words] for part in parts)

        self.words = np.concatenate([*numbers])
        is_between = self.words == 0
        self.reply_of = is_between.cumsum() - 1  # each position's reply
        self.opens_reply = np.roll(is_between, 1)
        self.opens_clause = self.opens_reply | np.concatenate([p.follows_break for p in parts])
        self.starts = np.concatenate([part.starts for part in parts])
        self.ends = np.concatenate([part.ends for part in parts])
        self._positions = self.words.argsort(kind="stable")
        self._firsts = [0, *np.bincount(self.words).cumsum().tolist()]
        self.slots = self.span("[", is_whole=False)
        self.is_slot = (self.words >= self.slots.first) & (self.words < self.slots.last)

    def positions(self, spans: Sequence[Span]) -> Ints:
        found = [self._positions[self._firsts[first] : self._firsts[last]] for first, last in spans]
        return found[0] if len(found) == 1 else np.concatenate([self._positions[:0], *found])

    def span(self, spelt: str, is_whole: bool) -> Span:
        """Return the word so spelt or, if it is not yet whole, the words that begin so."""
        first = bisect_left(self._spellings, spelt)
        limit = spelt + ("\0" if is_whole else _LAST_CHARACTER)
        return Span(first, bisect_left(self._spellings, limit, first))

    def near(self, spelt: str, is_whole: bool) -> list[Span]:
        """Return the spans that are one letter dropped, added, changed or swapped away."""
        edits = set()
        for i in range(len(spelt) + is_whole):  # A letter added at the end leaves a beginning.
            head, tail = spelt[:i], spelt[i:]
            letters = [*self._letters_after(head)]
            edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
            edits |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
        spans = {self.span(edit, is_whole) for edit in edits if edit.isalpha()}
        return sorted(span for span in spans if span.first < span.last)

    def _letters_after(self, head: str) -> Iterator[str]:
        first, last = self.span(head, is_whole=True).last, self.span(head, is_whole=False).last
        while first < last:
            letter = self._spellings[first][len(head)]
            yield letter
            first = bisect_left(self._spellings, head + letter + _LAST_CHARACTER, first)
