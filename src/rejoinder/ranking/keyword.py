"""Keyword search as a baseline: TF-IDF (Lowe et al. 2015; Liu et al. 2016) and BM25.

The context variant scores a past reply by the nearest context that it answered. The response
variant compares the context with the reply's own words, which is also all that either variant
can do for a text that was never sent.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, SparseRows, nest
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example, Fold
from rejoinder.ranking.training import seconds_allowed
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Bags, Vocabulary, word_ngrams
from rejoinder.text.tokens import is_unspaced, words

_K1, _B = 1.5, 0.75


@dataclass(frozen=True)
class KeywordSettings:
    weighting: str  # "tfidf" or "bm25"
    match: str  # "context" or "response"
    documents: int
    mean_length: float


@dataclass(frozen=True)
class KeywordRanker:
    settings: KeywordSettings
    vocabulary: Vocabulary

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        documents = Bags.of([terms([reply]) for reply in replies])
        query = Bags.of([terms(context.recent)])
        wanted = np.zeros(self.vocabulary.unknown + 1)
        wanted[self.vocabulary.find(query.hashes)] = self._query_weights(query)
        matched = wanted[self.vocabulary.find(documents.hashes)] * self._weights(documents)
        return np.bincount(documents.bag, matched, len(replies)).astype(np.float32)

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        match = self.settings.match
        groups = [group[:1] if match == "response" else group for group in examples_by_wording]
        bags = Bags.of([_document(example, match) for group in groups for example in group])
        starts = np.cumsum([0, *map(len, groups)])
        rows, height = self.vocabulary.find(bags.hashes), self.vocabulary.unknown + 1
        postings = SparseRows.of(rows, bags.bag, self._weights(bags), height)
        return {"starts": starts} | nest("postings", vars(postings))

    def search(self, context: Context, index: Arrays) -> Floats:
        query, starts = Bags.of([terms(context.recent)]), index["starts"]
        scores, postings = np.zeros(starts[-1], np.float32), SparseRows.within(index, "postings")
        postings.add_to(scores, self.vocabulary.find(query.hashes), self._query_weights(query))
        return np.asarray(np.maximum.reduceat(scores, starts[:-1]))

    def _query_weights(self, query: Bags) -> Floats:
        is_bm25 = self.settings.weighting == "bm25"
        return query.counts.astype(np.float32) if is_bm25 else self._weights(query)

    def _weights(self, bags: Bags) -> Floats:
        total = self.settings.documents
        df = self.vocabulary.counts[self.vocabulary.find(bags.hashes)]
        if self.settings.weighting == "tfidf":
            return bags.unit(np.where(df > 0, bags.counts * np.log(total / np.maximum(df, 1)), 0.0))
        idf = (df > 0) * np.log1p((total - df + 0.5) / (df + 0.5))
        length = np.bincount(bags.bag, bags.counts)[bags.bag] / self.settings.mean_length
        return np.asarray(idf * bags.counts / (bags.counts + _K1 * (1 - _B + _B * length)))

    def save(self) -> Saved:
        return Saved(asdict(self.settings), vars(self.vocabulary))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(KeywordSettings(**saved.config), Vocabulary(**saved.arrays))


class KeywordLearner:
    def __init__(self, weighting: str, options: TrainingOptions) -> None:
        self._weighting, self._match = weighting, options.match or "context"
        self._seconds = seconds_allowed(options)

    def tune(self, fold: Fold, progress: Progress) -> KeywordRanker:
        return self.fit(fold.train, progress)

    def fit(self, examples: Sequence[Example], progress: Progress) -> KeywordRanker:
        """Count the words, from the newest example back for as long as the time allows."""
        deadline, documents = time.monotonic() + self._seconds, []
        for example in reversed(examples):
            documents.append(_document(example, self._match))
            if time.monotonic() > deadline:
                break
        mean_length = max(1.0, sum(map(len, documents)) / len(documents))
        settings = KeywordSettings(self._weighting, self._match, len(documents), mean_length)
        return KeywordRanker(settings, Vocabulary.fit(documents))


def terms(texts: Iterable[str]) -> list[int]:
    """Return the hashes of the words, and in unspaced scripts of pairs of characters too."""
    found = words(" ".join(texts))
    unigrams, bigrams = word_ngrams(found)
    return unigrams + [pair for pair, w in zip(bigrams, found, strict=False) if is_unspaced(w)]


def _document(example: Example, match: str) -> list[int]:
    return terms(example.context.recent if match == "context" else [example.reply])
