"""Counting hashed n-grams, and turning lists of them into weighted bags."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints


class Bags(NamedTuple):
    """Several bags of n-grams, flattened: one entry for each distinct n-gram of each bag."""

    bag: Ints
    hashes: Ints
    counts: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Bags":
        flat = array("I")
        for hashes in lists:
            flat.extend(hashes)
        keys = np.arange(0, len(lists) << 32, 1 << 32).repeat([*map(len, lists)])
        keys |= np.asarray(flat)
        keys.sort()  # `np.unique` does the same, at twice the cost for a single request.
        is_edge = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        (edges,) = is_edge.nonzero()
        keys = keys[edges[:-1]]
        return cls(keys >> 32, keys & 0xFFFFFFFF, edges[1:] - edges[:-1])

    def unit(self, weights: Floats, padding: float = 1e-6) -> Floats:
        """Scale the entries' weights so that each bag has length one.

        `padding` is counted as one more weight, which keeps a bag of slight weights slight.
        """
        lengths = np.sqrt(np.bincount(self.bag, weights * weights) + padding**2)
        return np.asarray(weights / lengths.take(self.bag), np.float32)


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams that recur, and in how many documents. The last entry stands for the rest."""

    hashes: Ints  # ascending
    counts: Ints
    idf: Floats

    @classmethod
    def fit(
        cls, documents: Iterable[Sequence[int]], min_count: int = 1, max_size: int = 500_000
    ) -> "Vocabulary":
        distinct = [np.fromiter(set(document), np.uint32) for document in documents]
        every = np.concatenate([*distinct, np.empty(0, np.uint32)])
        hashes, counts = np.unique(every, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:max_size])
        kept = kept[counts[kept] >= min_count]
        counts = np.append(counts[kept], 0).astype(np.int32)
        idf = np.log((len(distinct) + 2) / (counts + 1)).astype(np.float32)
        return cls(np.append(hashes[kept].astype(np.int64), 1 << 32), counts, idf)

    @property
    def unknown(self) -> int:
        return len(self.hashes) - 1

    def find(self, hashes: Ints) -> Ints:
        """Return each hash's place, or `unknown`."""
        places = self.hashes.searchsorted(hashes)
        places[self.hashes.take(places) != hashes] = self.unknown
        return places
