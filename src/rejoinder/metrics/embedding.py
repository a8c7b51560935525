"""Similarity by word vectors (Liu et al. 2016), to the best reference, skipping unknown words."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from rejoinder.core.arrays import Floats, Ints, unit
from rejoinder.core.errors import InputError
from rejoinder.metrics.contract import Corpus, Tally
from rejoinder.metrics.settings import Tokens
from rejoinder.metrics.vectors import WordVectors

_SIF_A = 1e-3
_MIN_SIF_TEXTS = 50  # Removing the common direction of fewer would remove their meaning.


def average(corpus: Corpus) -> Tally:
    space = _Space(corpus)
    return space.tally(lambda rows: space.take(rows).mean(0), _cosine)


def idf_average(corpus: Corpus) -> Tally:
    space = _Space(corpus)
    texts = space.frequencies([np.unique(rows) for rows in space.background()])
    weights = np.log((1 + len(corpus.background)) / (1 + texts)) + 1
    return space.tally(
        lambda rows: weights[rows] @ space.take(rows), _cosine, counts=corpus.background_name
    )


def sif_average(corpus: Corpus) -> Tally:
    """Smooth inverse frequency (Arora, Liang and Ma 2017)."""
    space = _Space(corpus)
    background = space.background()
    counts = space.frequencies(background)
    weights = _SIF_A / (_SIF_A + counts / max(counts.sum(), 1))

    def mean(rows: Ints) -> Floats:
        return np.asarray(weights[rows] @ space.take(rows) / len(rows))

    common = np.zeros(space.vectors.matrix.shape[1])
    if len(background) >= _MIN_SIF_TEXTS:
        means = np.array([mean(rows) for rows in background])
        common = np.linalg.eigh(means.T @ means).eigenvectors[:, -1]

    def encode(rows: Ints) -> Floats:
        vector = mean(rows)
        rest = vector - common * (common @ vector)
        # A text that is all common direction leaves only rounding errors.
        return np.asarray(rest if abs(rest).max() > 1e-6 * abs(vector).max() else vector)

    direction = "removed" if common.any() else "kept"
    return space.tally(encode, _cosine, counts=corpus.background_name, a=_SIF_A, common=direction)


def greedy_matching(corpus: Corpus) -> Tally:
    def match(left: Floats, right: Floats) -> float:
        cosines = left @ right.T
        return float(cosines.max(0).mean() + cosines.max(1).mean()) / 2

    space = _Space(corpus)
    return space.tally(lambda rows: unit(space.take(rows)), match)


def vector_extrema(corpus: Corpus) -> Tally:
    def extrema(rows: Ints) -> Floats:
        vectors = space.take(rows)
        highest, lowest = vectors.max(0), vectors.min(0)
        return np.asarray(np.where(highest >= -lowest, highest, lowest))

    space = _Space(corpus)
    return space.tally(extrema, _cosine)


class _Space:
    """A corpus as rows of its word vectors."""

    def __init__(self, corpus: Corpus) -> None:
        if corpus.vectors is None:
            raise InputError("The embedding metrics need word vectors. Give some as `vectors`.")
        self.corpus = corpus
        self.vectors: WordVectors = corpus.vectors
        self._rows_of = cache(corpus.vectors.rows)

    def rows(self, tokens: Tokens) -> Ints:
        return np.array([row for token in tokens for row in self._rows_of(token)], int)

    def take(self, rows: Ints) -> Floats:
        return self.vectors.matrix[rows].astype(float)

    def background(self) -> list[Ints]:
        return [rows for rows in map(self.rows, self.corpus.background) if len(rows)]

    def frequencies(self, texts: Sequence[Ints]) -> Ints:
        rows = np.concatenate([np.zeros(0, int), *texts])
        return np.bincount(rows, minlength=len(self.vectors.matrix))

    def tally(
        self,
        encode: Callable[[Ints], Floats],
        similarity: Callable[[Floats, Floats], float],
        **settings: object,
    ) -> Tally:
        def best(hypothesis: Tokens, references: Sequence[Tokens]) -> float:
            if not len(rows := self.rows(hypothesis)):
                return 0
            ours = encode(rows)
            others = (encode(rows) for rows in map(self.rows, references) if len(rows))
            return max((similarity(ours, other) for other in others), default=0)

        scores = np.clip([best(*pair) for pair in self.corpus.pairs()], -1, 1)
        vectors = {"vectors": self.vectors.name, "dim": self.vectors.matrix.shape[1]}
        return Tally.mean(scores, vectors | settings, (-1, 1))


def _cosine(left: Floats, right: Floats) -> float:
    lengths = math.sqrt(float(left @ left) * float(right @ right))
    return float(left @ right) / lengths if lengths else 0
