"""METEOR (Banerjee and Lavie 2005): words are aligned exactly, then by stem, then as synonyms."""

import heapq
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import Stemmer

from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.settings import Tokens
from rejoinder.text.tokens import fold

Alignment = dict[int, int]  # from a position in the hypothesis to one in the reference
Choices = dict[int, Set[int]]  # for each position in the hypothesis, those that it may take


@dataclass(frozen=True)
class _Stage:
    """Two words match if they share a key."""

    hypothesis_keys: Callable[[str], Set[str]]
    reference_keys: Callable[[str], Set[str]]

    def choices(self, hypothesis: Tokens, reference: Tokens, aligned: Alignment) -> Choices:
        taken = set(aligned.values())
        positions: dict[str, set[int]] = {}
        for position, word in enumerate(reference):
            if position not in taken:
                for key in self.reference_keys(word):
                    positions.setdefault(key, set()).add(position)
        keys = set(positions)
        choices: Choices = {}
        for position, word in enumerate(hypothesis):
            if position not in aligned:
                for key in self.hypothesis_keys(word) & keys:
                    found = positions[key]
                    choices[position] = choices[position] | found if position in choices else found
        return choices


def meteor(corpus: Corpus) -> Tally:
    alignment = corpus.settings.alignment
    stages, align = _stages(corpus), _ALIGNERS[alignment]

    def score(hypothesis: Tokens, reference: Tokens) -> float:
        aligned: Alignment = {}
        for stage in stages:
            if choices := stage.choices(hypothesis, reference, aligned):
                align(choices, aligned)
                if len(aligned) in (len(hypothesis), len(reference)):
                    break
        if not aligned:
            return 0
        chunks = sum(aligned.get(i - 1) != j - 1 for i, j in aligned.items())
        mean = 10 * len(aligned) / (len(hypothesis) + 9 * len(reference))
        return mean * (1 - 0.5 * (chunks / len(aligned)) ** 3)

    settings = {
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
        joins = (aligned.get(start - 1) == start - 1 + shift) + (aligned.get(end) == end + shift)
        return start - end - joins, abs(shift), start, end, shift

    runs = [entry(*run) for run in _runs(choices)]
    heapq.heapify(runs)
    taken: set[int] = set()
    while runs:
        _, _, start, end, shift = heapq.heappop(runs)
        free = [i for i in range(start, end) if i not in aligned and i + shift not in taken]
        if len(free) == end - start:
            for i in free:
                aligned[i] = i + shift
                taken.add(i + shift)
        elif free:
            for _, piece in groupby(enumerate(free), lambda pair: pair[1] - pair[0]):
                positions = [i for _, i in piece]
                heapq.heappush(runs, entry(positions[0], positions[-1] + 1, shift))


def _runs(choices: Choices) -> Iterable[tuple[int, int, int]]:
    """Yield each run's start and end in the hypothesis, and its shift in the reference."""
    for start, positions in choices.items():
        before = choices.get(start - 1, ())
        for position in positions:
            if position - 1 not in before:
                end, shift = start + 1, position - start
                while end in choices and end + shift in choices[end]:
                    end += 1
                yield start, end, shift


def _last_first(choices: Choices, aligned: Alignment) -> None:
    """Match from the end backwards, whatever chunks result, as NLTK does."""
    taken: set[int] = set()
    for i in reversed(choices):
        if free := choices[i] - taken:
            aligned[i] = max(free)
            taken.add(aligned[i])


_ALIGNERS = {"chunks": _longest_first, "nltk": _last_first}
