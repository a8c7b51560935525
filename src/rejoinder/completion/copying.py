"""Copying names and terms from the conversation that is being answered."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

from rejoinder.completion.words import BREAK, read
from rejoinder.examples.context import Context
from rejoinder.privacy.details import find_details
from rejoinder.privacy.facts import is_surely_technical
from rejoinder.text.tokens import words

_MATCHES = 4  # that are followed
_MAX_MATCH = 6  # words
_TERM = 2  # words that are copied on the strength of one. A longer match is a quotation.
_QUOTED = 14
_MIN_PREFIX = 2
_FIGURE = re.compile(r"[$€£%]|^[\d.,:/-]+(?:st|nd|rd|th|[ap]m)?$")
_VERSION = re.compile(r"\d+\.\d\d?\.\d\d?")


class Copy(NamedTuple):
    spellings: list[str]
    written: list[str]
    matched: int  # how many typed words came before it there too
    share: float  # of the matches


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text
        self.spellings, self.written = read(text)

    @cached_property
    def may_copy(self) -> list[bool]:
        """Leave out details and figures: a customer's sum or date must not become a promise."""
        text = self._text
        kinds = {(d.start, d.end): is_surely_technical(text, d) for d in find_details(text)}
        allowed = []
        for spelling, form, end in zip(
            self.spellings, self.written, accumulate(map(len, self.written)), strict=True
        ):
            own = [kind for (a, b), kind in kinds.items() if a < end and end - len(form) + 1 < b]
            is_plain = not _FIGURE.search(spelling) or bool(_VERSION.fullmatch(spelling))
            allowed.append(spelling != BREAK and (all(own) if own else is_plain))
        return allowed


class Transcript:
    """The public messages that a ranker reads, by their words."""

    def __init__(self, context: Context, names: Sequence[str]) -> None:
        texts = dict.fromkeys([*names, *context.said, *context.opening, *context.recent])
        self.words = {word for text in texts for word in words(text)}
        self._places: defaultdict[str, list[tuple[_Text, int]]] = defaultdict(list)
        for text in map(_Text, reversed(texts)):
            for at, spelling in enumerate(text.spellings):
                self._places[spelling].append((text, at))
        self._spellings = sorted(self._places)

    def count(self, spelling: str) -> int:
        return len(self._places.get(spelling, ()))

    def bears_out(self, spelling: str) -> bool:
        """Say whether the conversation has a word, and that is no figure that a customer claims."""
        return spelling in self._places and not _FIGURE.search(spelling)

    def following(self, before: Sequence[str], prefix: str) -> Iterator[Copy]:
        """Yield what followed the last words typed, or began with the prefix, at a few lengths."""
        places = self._candidates(before[-1], prefix)
        matches = [(_matched(before, text, at), text, at) for text, at in places]
        total = sum(4**matched for matched, _, _ in matches)
        for matched, text, at in sorted(matches, key=lambda match: -match[0])[:_MATCHES]:
            most = _QUOTED if matched > 1 else _TERM
            ends = [*takewhile(text.may_copy.__getitem__, range(at, at + most))]
            for end in {*ends[:_TERM], *ends[3::3], *ends[-1:]}:
                span = slice(at, end + 1)
                yield Copy(text.spellings[span], text.written[span], matched, 4**matched / total)

    def _candidates(self, last: str, prefix: str) -> list[tuple[_Text, int]]:
        if len(prefix) >= _MIN_PREFIX:
            later = self._spellings[bisect_left(self._spellings, prefix) :]
            begun = takewhile(lambda spelling: spelling.startswith(prefix), later)
            return [place for spelling in begun for place in self._places[spelling]]
        after = self._places.get(last, []) if last != BREAK else []
        return [(text, at + 1) for text, at in after if text.spellings[at + 1].startswith(prefix)]


def _matched(before: Sequence[str], text: _Text, at: int) -> int:
    matched, most = 0, min(_MAX_MATCH, len(before), at)
    while matched < most and before[-1 - matched] == text.spellings[at - 1 - matched]:
        matched += 1
    return matched
