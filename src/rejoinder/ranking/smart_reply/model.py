"""The Smart Reply dot-product model (Henderson et al. 2017), running in NumPy.

`neural/models/smart_reply.py` trains it. For a context x and a reply y,

    score = cos(h_x, h_y) - crowding(y) + keyword_weight * (rare n-grams that they share)

where crowding(y) is a soft maximum of cos(h, h_y) over sample contexts h. Subtracting it leaves
how much better the reply fits this context than it fits any context.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, Ints, SparseRows, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.ranking.smart_reply.features import (
    FIELDS,
    KEYWORD_BUCKETS,
    REPLY,
    Featurizer,
    Input,
    keywords,
)
from rejoinder.store.models import Saved
from rejoinder.text.vocabulary import Vocabulary

_SEARCHED_DIMENSIONS = 80
_BLOCK = 4096
_EXACT_UP_TO = 3000  # replies


@dataclass(frozen=True)
class SmartReplySettings:
    scale: float  # what cosines are multiplied by before the softmax
    dropout: float  # the share of n-grams left out of a context in training
    epochs: int
    keyword_weight: float = 0.5
    crowd_scale: float = 4.0  # how near `crowding` is to a maximum; towards 0 it is a mean


@dataclass(frozen=True)
class Towers:
    """Both towers: a text's vector is the weighted sum of its n-grams' rows, at length one."""

    rows: Ints  # [field or reply, n-gram] -> row of the table
    table: Ints  # [rows, dimensions], as 8-bit steps
    steps: Floats  # [rows], the size of a step

    def encode(self, source: Input, fields: Ints | int, owners: Ints, count: int) -> Floats:
        rows = self.rows[fields, source.ids]
        weights = source.weights * self.steps[rows]
        starts = owners.searchsorted(np.arange(count + 1))
        vectors = np.empty((count, self.table.shape[1]), np.float32)
        for i in range(count):
            own = slice(starts[i], starts[i + 1])
            vectors[i] = weights[own] @ self.table.take(rows[own], axis=0).astype(np.float32)
        return np.asarray(vectors / np.sqrt((vectors * vectors).sum(1, keepdims=True) + 1e-12))

    def context(self, source: Input) -> Floats:
        """Encode a single context, without the cost of keeping several apart."""
        rows = self.rows[source.bags.bag, source.ids]
        vector = (source.weights * self.steps.take(rows)) @ self.table.take(rows, 0).astype("f4")
        return np.asarray(vector / (math.sqrt(vector @ vector) + 1e-6))

    def contexts(self, source: Input, count: int) -> Floats:
        owners, fields = np.divmod(source.bags.bag, len(FIELDS))
        return self.encode(source, fields, owners, count)

    def replies(self, source: Input, count: int) -> Floats:
        return self.encode(source, REPLY, source.bags.bag, count)


@dataclass(frozen=True)
class SmartReply:
    settings: SmartReplySettings
    featurizer: Featurizer
    towers: Towers
    crowd: Floats  # [samples, dimensions], vectors of training contexts

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        asked, answers = self.featurizer.contexts([context]), self.featurizer.replies(replies)
        vectors = self.towers.replies(answers, len(replies))
        _, buckets, weights = keywords(asked, of_contexts=True)
        wanted = np.bincount(buckets, weights, KEYWORD_BUCKETS)
        owners, buckets, weights = keywords(answers, of_contexts=False)
        shared = np.bincount(owners, wanted[buckets] * weights, len(replies))
        fit = vectors @ self.towers.context(asked) - self.crowding(vectors)
        return np.asarray(fit + self.settings.keyword_weight * shared, np.float32)

    def index(self, uses: Sequence[Sequence[Example]]) -> Arrays:
        answers = self.featurizer.replies([examples[0].reply for examples in uses])
        vectors = self.towers.replies(answers, len(uses))
        owners, buckets, weights = keywords(answers, of_contexts=False)
        postings = SparseRows.of(buckets, owners, weights, KEYWORD_BUCKETS)
        # A search is as slow as the vectors are long, and most directions say next to nothing.
        _, directions = np.linalg.eigh(sum(v.T @ v / len(v) for v in (self.crowd, vectors)))
        basis = directions[:, -_SEARCHED_DIMENSIONS:] if len(uses) > _EXACT_UP_TO else directions
        dense = {"basis": basis, "vectors": vectors @ basis, "crowding": self.crowding(vectors)}
        return dense | nest("keywords", vars(postings))

    def search(self, context: Context, index: Arrays) -> Floats:
        h_x, buckets, weights = self._encoded(context)
        h_x, vectors = h_x @ index["basis"], index["vectors"]
        # In blocks, since a product big enough for BLAS to wake its threads is slower for it.
        fit = np.empty(len(vectors), np.float32)
        for i in range(0, len(vectors), _BLOCK):
            np.matmul(vectors[i : i + _BLOCK], h_x, out=fit[i : i + _BLOCK])
        fit -= index["crowding"]
        if len(buckets):
            postings = SparseRows.within(index, "keywords")
            postings.add_to(fit, buckets, self.settings.keyword_weight * weights)
        return fit

    def points(self, replies: Sequence[str], index: Arrays) -> Floats:
        """Shared rare n-grams are no dot product, so they are left out."""
        vectors = self.towers.replies(self.featurizer.replies(replies), len(replies))
        return np.column_stack([vectors @ index["basis"], -self.crowding(vectors)])

    def query(self, context: Context, index: Arrays) -> Floats:
        return np.append(self._encoded(context)[0] @ index["basis"], np.float32(1))

    @cached_property
    def _encoded(self) -> Callable[[Context], tuple[Floats, Ints, Floats]]:
        """A context comes again for the templates' index, and at each key that the agent types."""
        featurizer, towers = self.featurizer, self.towers

        @lru_cache(maxsize=64)
        def encode(context: Context) -> tuple[Floats, Ints, Floats]:
            asked = featurizer.contexts([context])
            return towers.context(asked), *keywords(asked, of_contexts=True)[1:]

        return encode

    def crowding(self, vectors: Floats) -> Floats:
        scale = self.settings.crowd_scale
        return np.asarray(np.log(np.exp(scale * vectors @ self.crowd.T).mean(1)) / scale)

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.featurizer.vocabulary))
        arrays |= nest("towers", vars(self.towers)) | {"crowd": self.crowd}
        return Saved(asdict(self.settings), arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(
            SmartReplySettings(**saved.config),
            Featurizer(Vocabulary(**unnest("vocabulary", saved.arrays))),
            Towers(**unnest("towers", saved.arrays)),
            saved.arrays["crowd"],
        )
