"""The ways in which customers put a problem: one as its title, and others to match it by."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from rejoinder.answers.lexical import Bm25, hashed_terms
from rejoinder.answers.question import shortened
from rejoinder.core.arrays import Floats, largest
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import EVERYDAY_WORDS
from rejoinder.text.meaning import is_pleasantry, negations_and_numbers, without_courtesy
from rejoinder.text.tokens import sentences, words

_MAX_WORDINGS = 9  # with the title
_MAX_LENGTH, _USUAL_LENGTH = 160, 70
_MAX_READ = 25  # tickets of each kind
_MAX_TITLED, _TITLE_PLACES, _TITLE_WORDS = 80, 4, 5  # tickets, their sentences, and enough words
_KEY_TERMS = 8
_OWN, _OTHERWISE_ANSWERED = 1.5, 0.3  # a ticket's weight, if it is not 1
_REPEATS = 0.8  # the share of their terms from which two wordings are one
_NEAR, _VERY_NEAR = 0.25, 0.4  # of the best wording's score
_PREFIX = pattern(r"(?i)^(?:<mail.subject_prefixes>: *)+|^[-*•#>\s]+|^\[[^\]]*\]:? ")
_FIRST_CLAUSE = re.compile(r"([^,.!;—–，、！]{1,30})(?:[,.!;—–，、！]+| - )\s*")
_LEAD_IN = pattern(r"(?i)^(?:(?:<meaning.lead_ins>|<meaning.yes>),? )+(?=\w+\W+\w+\W+\w)")
_ASKS = re.compile(r"[?？؟]$")
_UNREADABLE = re.compile(r"\w/\S*/|[\[\]{}<>=|\\…]|://|^[$/]| --?\w|\w\(.+\)")


def wordings(answer: str, agreeing: Sequence[str], others: Sequence[str], known: Bm25) -> list[str]:
    """Return the sentence of each question that best states the problem, the best first.

    The `agreeing` questions got this answer or much the same: its own, and then the nearest. The
    `others` got another. `known` has all the history's questions, and tells which words are rare.
    """
    questions = [(q, i**-0.15 if i else _OWN) for i, q in enumerate(agreeing[:_MAX_READ])]
    questions += [(q, _OTHERWISE_ANSWERED) for q in others[:_MAX_READ]]
    shared: Counter[int] = Counter()
    for question, weight in questions:
        shared.update(dict.fromkeys(_terms(question), weight))
    said, counts = _terms(answer), known.counts([*shared]).clip(1)
    worth = {
        term: (weight - 0.75 * min(weight, _OWN))
        * math.log1p(known.size / count)
        * (1 + (term in said))
        for (term, weight), count in zip(shared.items(), counts, strict=True)
    }

    def score(sentence: str, place: int) -> float:
        terms = _terms(sentence)
        on_point = sum(worth.get(term, 0) for term in terms) / math.sqrt(max(len(terms), 3))
        form = (1.2 if _ASKS.search(sentence) else 1) * (
            1 if place else 1.6
        )  # It may be a subject.
        return float(on_point) * form * math.pow(min(1, _USUAL_LENGTH / len(sentence)), 0.8)

    values: dict[str, float] = {}
    for question, weight in questions:
        own = [(score(s, place) * weight**0.6, s) for place, s in _readable(question)]
        for value, sentence in sorted(own)[-1:]:
            values.setdefault(sentence, value)
    top = max(values.values(), default=0)
    # A question that was answered otherwise may be on another problem, so it must fit better.
    sure = {s for question in agreeing[:_MAX_READ] for _, s in _readable(question)}
    kept = {s: v for s, v in values.items() if v >= top * (_NEAR if s in sure else _VERY_NEAR)}
    return [*islice(_varied(kept), _MAX_WORDINGS)]


def title(questions: Sequence[str], known: Bm25, hidden: Callable[[str], str]) -> str | None:
    """Return the sentence that best states what many questions share, if any is readable.

    The most typical questions come first. `hidden` hides the words that may be one customer's.
    """
    read = [[*_readable(question)][:_TITLE_PLACES] for question in questions[:_MAX_TITLED]]
    shared: Counter[int] = Counter()
    for own in read:
        shared.update(_terms(" ".join(sentence for _, sentence in own)))
        shared.update(_terms(own[0][1]) if own else ())
    idfs = dict(zip(shared, _idfs([*shared], known), strict=True))

    def score(entry: tuple[int, int, str]) -> tuple[bool, float]:
        rank, place, sentence = entry
        terms, length = _terms(sentence), len(words(sentence))
        weights = [idfs.get(term, 0) for term in terms]
        on_point = sum(shared[t] * weight**2 for t, weight in zip(terms, weights, strict=True))
        cosine = on_point / (math.hypot(*weights) or 1)
        # One or two words name a subject, but do not say what is wrong with it.
        form = min(1, length / _TITLE_WORDS) * math.sqrt(min(1, _USUAL_LENGTH / len(sentence)))
        form *= (0.8 if place else 1) * (0.7 if sentence.count('"') % 2 else 1)
        form *= 1.2 if _ASKS.search(sentence) or negations_and_numbers(sentence)[0] else 1
        return hidden(sentence) == sentence, cosine * form * (1 + rank) ** -0.05

    found = [(rank, *placed) for rank, own in enumerate(read) for placed in own]
    return hidden(max(found, key=score)[2]) if found else None


def key_terms(questions: Sequence[str], known: Bm25) -> set[int]:
    """Return the few terms that tell these questions from the history's others."""
    shared = Counter(term for question in questions for term in _terms(question))
    worth = np.array([*shared.values()]) * _idfs([*shared], known)
    return {*np.array([*shared])[largest(worth, _KEY_TERMS)].tolist()}


def _idfs(terms: Sequence[int], known: Bm25) -> Floats:
    return np.asarray(np.log1p(known.size / known.counts(terms).clip(1)))


def _varied(values: dict[str, float]) -> Iterator[str]:
    """Yield the best sentence, then the best of those least like the earlier ones, and so on."""
    while values:
        yield (chosen := max(values, key=values.__getitem__))
        terms = _terms(chosen)
        shares = {s: len(terms & _terms(s)) / len(terms | _terms(s)) for s in values}
        values = {s: v * (1 - shares[s] ** 2) for s, v in values.items() if shares[s] < _REPEATS}


def _readable(question: str) -> Iterator[tuple[int, str]]:
    """Yield the sentences that hold no details or code, without greetings, each after its place."""
    for place, sentence in enumerate(sentences(question)):
        sentence = " ".join(_PREFIX.sub("", sentence).split())
        while (opening := _FIRST_CLAUSE.match(sentence)) and is_pleasantry(opening[1]):
            sentence = sentence[opening.end() :]
        sentence = _LEAD_IN.sub("", sentence)
        if not _UNREADABLE.search(sentence) and _terms(sentence):
            sentence = shortened(sentence, _MAX_LENGTH).rstrip(".,;:!。！ ")
            yield place, sentence[0].upper() + sentence[1:]


@lru_cache(10_000)
def _terms(text: str) -> frozenset[int]:
    kept = (w for w in without_courtesy(text) if w not in EVERYDAY_WORDS and w[0] != "[")
    return frozenset(hashed_terms(" ".join(kept)))
