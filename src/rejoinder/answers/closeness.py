"""How close two answers are: the cosine of their sets of words, each weighted by its rarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Flags, Floats, Ints, Ragged, SparseRows
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words

CLOSE = 0.15  # They share several rare words, which answers drawn at random hardly ever do.
SAME = 0.6  # They are one answer in two wordings.


@dataclass(frozen=True)
class Bags:
    rows: SparseRows  # [texts, hashed words], each of length one

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        bags = Ragged.of([*map(_hashed_words, texts)], np.uint32)
        distinct, counts = np.unique(bags.items, return_counts=True)
        rarities = np.log((len(texts) + 1) / counts).astype(np.float32)
        weights = rarities[distinct.searchsorted(bags.items)]
        owners = np.arange(len(texts), dtype=np.int32).repeat(np.diff(bags.starts))
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        return cls(SparseRows(bags.starts, bags.items, weights.astype(np.float16)))

    def keeping(self, kept: Flags) -> "Bags":
        return Bags(self.rows.keeping(kept))

    def sizes(self, texts: Ints) -> Ints:
        return self.rows.starts[texts + 1] - self.rows.starts[texts]

    def among(self, texts: Ints) -> Floats:
        """Return the closeness of each of these texts to each other."""
        sizes, hashes, values = self.rows.take(texts)
        distinct, columns = np.unique(hashes, return_inverse=True)
        dense = np.zeros((len(texts), len(distinct)), np.float32)
        dense[np.arange(len(texts)).repeat(sizes), columns] = values
        return dense @ dense.T

    def to(self, texts: Ints, other: int) -> Floats:
        """Return the closeness of each of these texts to one other."""
        sizes, hashes, values = self.rows.take(texts)
        _, own, weights = self.rows.take(np.array([other]))
        if not len(own):
            return np.zeros(len(texts))
        places = own.searchsorted(hashes) % len(own)
        return _sums(sizes, (own[places] == hashes) * weights[places].astype(np.float32) * values)

    def share_within(self, texts: Ints, other: str) -> Floats:
        """Return how much of each of these texts, by rarity, another text holds."""
        sizes, hashes, values = self.rows.take(texts)
        return _sums(sizes, np.isin(hashes, _hashed_words(other)) * values.astype(np.float32) ** 2)


def _hashed_words(text: str) -> Ints:
    return np.array(sorted({*map(stable_hash, {*words(SLOT.sub(" ", text))})}), np.uint32)


def _sums(sizes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(np.arange(len(sizes)).repeat(sizes), values, len(sizes)), float)
