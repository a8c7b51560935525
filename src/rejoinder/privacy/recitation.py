"""Telling when a summary recites the training pairs in place of summarising its conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import regex

from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.privacy.name_cues import NOT_A_NAME
from rejoinder.text.languages import word_set
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.tokens import WORDLIKE, words

_CAPITALISED = regex.compile(rf"(?V1)(?<!{WORDLIKE})\p{{Lu}}{WORDLIKE}*")
_OPENER = regex.compile(r"(?:\A|[.!?:\n])\W*\Z")
_OPENERS = NOT_A_NAME | word_set("names.sentence_openers")


@dataclass(frozen=True)
class Style:
    """What a summariser may add to its conversation's words."""

    words: frozenset[str]  # that summaries of several conversations added; never a name
    rare_trigrams: frozenset[int]  # hashes of those in too few conversations' summaries

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Learn it from sources and their summaries."""
        summaries: defaultdict[str, set[str]] = defaultdict(set)
        for source, summary in pairs:
            summaries[source].add(summary)
        added: Counter[str] = Counter()
        trigrams: Counter[int] = Counter()
        names: Counter[str] = Counter()
        for source, own in summaries.items():
            new = {word for summary in own for word in words(summary)}.difference(words(source))
            added.update(new)
            names.update({name for summary in own for name in _names(summary)} & new)
            trigrams.update({_hash(three) for summary in own for three in _trigrams(summary)})
        frequent = len(summaries) / 4  # German nouns have capitals, but no name is so common.
        return cls(
            frozenset(
                w for w, n in added.items() if n - names[w] >= MIN_CUSTOMERS or n >= frequent > 3
            ),
            frozenset(trigram for trigram, count in trigrams.items() if count < MIN_CUSTOMERS),
        )

    def __or__(self, other: "Style") -> "Style":
        return Style(self.words | other.words, self.rare_trigrams | other.rare_trigrams)

    def allows(self, text: str, source: str) -> bool:
        """Say whether a text adds only common words, and no phrase of one training summary."""
        added = {*words(text)}.difference(words(source))
        phrases = (three for three in _trigrams(text) if sum(w in added for w in three) > 1)
        return added <= self.words and self.rare_trigrams.isdisjoint(map(_hash, phrases))


def adds_no_name(text: str, source: str) -> bool:
    """Say whether the source has each capitalised word: the test for a model with no `Style`."""
    return _OPENERS.union(words(source)).issuperset(words(" ".join(_CAPITALISED.findall(text))))


def _names(summary: str) -> Iterator[str]:
    """Yield the words that have a capital within a sentence."""
    for match in _CAPITALISED.finditer(summary):
        if not _OPENER.search(summary[max(0, match.start() - 8) : match.start()]):
            yield from words(match[0])


def _trigrams(text: str) -> Iterator[Sequence[str]]:
    found = words(text)
    return zip(found, found[1:], found[2:], strict=False)


def _hash(trigram: Sequence[str]) -> int:
    return stable_hash(" ".join(trigram))
