"""METEOR (Banerjee and Lavie 2005): words are aligned exactly, then by stem, then as synonyms."""

import heapq
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import Stemmer

from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.tokenizers import Tokens
from rejoinder.text.tokens import fold

Alignment = dict[int, int]  # from a place in the hypothesis to one in the reference
Choices = Sequence[Set[int]]  # for each place in the hypothesis, those that it may take
_NOWHERE: frozenset[int] = frozenset()


@dataclass(frozen=True)
class _Stage:
    """Two words match if they share a key."""

    hypothesis_keys: Callable[[str], Set[str]]
    reference_keys: Callable[[str], Set[str]]

    def choices(self, hypothesis: Tokens, reference: Tokens, aligned: Alignment) -> Choices:
        taken = set(aligned.values())
        places: dict[str, set[int]] = {}
        for place, word in enumerate(reference):
            if place not in taken:
                for key in self.reference_keys(word):
                    places.setdefault(key, set()).add(place)
        keys = set(places)
        by_word = {
            word: _NOWHERE.union(*(places[key] for key in shared))
            for word in set(hypothesis)
            if (shared := self.hypothesis_keys(word) & keys)
        }
        return [
            _NOWHERE if place in aligned else by_word.get(word, _NOWHERE)
            for place, word in enumerate(hypothesis)
        ]


def meteor(corpus: Corpus) -> Tally:
    alignment = corpus.settings.alignment
    stages, align = _stages(corpus), _ALIGNERS[alignment]

    def score(hypothesis: Tokens, reference: Tokens) -> float:
        aligned: Alignment = {}
        for stage in stages:
            if any(choices := stage.choices(hypothesis, reference, aligned)):
                align(choices, aligned)
        if not aligned:
            return 0
        chunks = sum(aligned.get(i - 1) != j - 1 for i, j in aligned.items())
        mean = 10 * len(aligned) / (len(hypothesis) + 9 * len(reference))
        return mean * (1 - 0.5 * (chunks / len(aligned)) ** 3)

    settings: dict[str, object] = {
        "case": "lower",
        "stem": corpus.settings.stemmer,
        "wordnet": corpus.wordnet.version if corpus.wordnet else "no",
        "align": alignment,
    }
    scores = [max(score(ours, other) for other in others) for ours, others in corpus.pairs()]
    return Tally.mean(scores, settings, (0, 1))


def _stages(corpus: Corpus) -> list[_Stage]:
    stemmer, wordnet = Stemmer.Stemmer(corpus.settings.stemmer, maxCacheSize=0), corpus.wordnet

    def stem(word: str) -> str:
        return str(stemmer.stemWord(fold(word)))

    spellings, stems = cache(lambda word: {fold(word)}), cache(lambda word: {stem(word)})
    stages = [_Stage(spellings, spellings), _Stage(stems, stems)]
    if wordnet is None:
        return stages
    if corpus.settings.alignment == "nltk":  # It looks up stems, though many are not words.
        return [*stages, _Stage(cache(lambda word: wordnet.synonyms(stem(word))), stems)]
    synonyms = cache(lambda word: wordnet.synonyms(fold(word)))
    return [*stages, _Stage(synonyms, cache(lambda word: wordnet.base_forms(fold(word))))]


def _longest_first(choices: Choices, aligned: Alignment) -> None:
    """Take the longest runs of matches first. The fewest chunks are NP-hard to find."""

    def entry(start: int, end: int, shift: int) -> tuple[int, int, int, int, int]:
        joins = sum(aligned.get(i) == i + shift for i in (start - 1, end))
        return start - end - joins, abs(shift), start, end, shift

    runs = [entry(*run) for run in _runs(choices)]
    heapq.heapify(runs)
    taken: set[int] = set()
    while runs:
        _, _, start, end, shift = heapq.heappop(runs)
        free = [i for i in range(start, end) if i not in aligned and i + shift not in taken]
        if len(free) == end - start:
            aligned.update((i, i + shift) for i in free)
            taken.update(range(start + shift, end + shift))
        elif free:
            for _, piece in groupby(enumerate(free), lambda pair: pair[1] - pair[0]):
                places = [i for _, i in piece]
                heapq.heappush(runs, entry(places[0], places[-1] + 1, shift))


def _runs(choices: Choices) -> Iterable[tuple[int, int, int]]:
    """Yield each run's start and end in the hypothesis, and its shift in the reference."""
    for start, places in enumerate(choices):
        for place in places:
            if not start or place - 1 not in choices[start - 1]:
                end, shift = start + 1, place - start
                while end < len(choices) and end + shift in choices[end]:
                    end += 1
                yield start, end, shift


def _last_first(choices: Choices, aligned: Alignment) -> None:
    """Match from the end backwards, whatever chunks result, as NLTK does."""
    taken: set[int] = set()
    for i in reversed(range(len(choices))):
        if free := choices[i] - taken:
            aligned[i] = max(free)
            taken.add(aligned[i])


_ALIGNERS = {"chunks": _longest_first, "nltk": _last_first}
