"""Finding the vectors with the largest dot product: exactly if they are few, else by an index."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, largest
from rejoinder.ranking.quantised import QuantisedIndex
from rejoinder.store.models import Saved

QUANTISED_FROM = 30_000  # vectors; `benchmarks/scale.py` measures where the index overtakes
FOUND = 30
_AIM = 0.993  # the share of exact search's finds that the index is tuned to find too


@dataclass(frozen=True)
class VectorSearch:
    vectors: Floats  # [vectors, dimensions]
    index: QuantisedIndex | None = None

    @classmethod
    def of(cls, vectors: Floats, queries: Floats, seed: int) -> Self:
        """`queries` are a sample of those to come, for which an index is shaped and tuned."""
        if len(vectors) < QUANTISED_FROM or not has_faiss():
            return cls(vectors)
        wanted = [cls(vectors).exactly(query)[0] for query in queries]
        return cls(vectors, QuantisedIndex.of(vectors, queries, seed).tuned(queries, wanted, _AIM))

    def best(self, query: Floats) -> tuple[Ints, Floats]:
        """Return the places of the best vectors, best first, and their exact scores."""
        if not self.index:
            return self.exactly(query)
        shortlist = self.index.search(query)[0]
        scores = self.vectors.take(shortlist, 0) @ query
        best = largest(scores, FOUND)
        return shortlist[best], scores[best]

    def exactly(self, query: Floats) -> tuple[Ints, Floats]:
        scores = self.vectors @ query
        best = largest(scores, FOUND)
        return best, scores[best]

    def save(self) -> Saved:
        parts = {"index": self.index.save()} if self.index else {}
        return Saved.of_parts(exact=Saved({}, {"vectors": self.vectors}), **parts)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        """Without faiss the same model still answers, only more slowly."""
        is_indexed = "index" in saved.config and has_faiss()
        index = QuantisedIndex.load(saved.part("index")) if is_indexed else None
        return cls(np.asarray(saved.part("exact").arrays["vectors"]), index)


def has_faiss() -> bool:
    return find_spec("faiss") is not None
