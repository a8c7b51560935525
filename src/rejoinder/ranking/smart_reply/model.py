"""The default model, Smart Reply's dot product (Henderson et al. 2017), as it is served.

For a context x and a reply y,

    score = cos(h_x, h_y) - genericness(y) + keyword_weight * (rare n-grams that they share)

Subtracting the genericness leaves how much better the reply fits this context than it fits any
other. Saved models call the genericness "crowding", and the contexts that measure it "crowd".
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
from rejoinder.ranking.smart_reply.features import KEYWORD_BUCKETS, Featurizer, Input
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Vocabulary

_MAX_EXACT_REPLIES = 3000  # A larger index keeps only the main directions of the vectors.
_SEARCHED_DIMENSIONS = 64
_BLOCK = 4096  # replies; a larger product would wake BLAS's threads, and be slower for it


@dataclass(frozen=True)
class SmartReplySettings:
    """What tuning chooses. It is saved with the model."""

    scale: float  # what cosines are multiplied by before the softmax
    dropout: float  # the share of n-grams left out of a context in training
    epochs: int
    keyword_weight: float = 0.5
    crowd_scale: float = 4.0  # how near the genericness is to a maximum; towards 0 it is a mean


@dataclass(frozen=True)
class Towers:
    """Both towers: a text's vector is the weighted sum of its n-grams' rows, at length one."""

    rows: Ints  # [field or reply, n-gram] -> row of the table
    table: Ints  # [rows, dimensions], as 8-bit steps
    steps: Floats  # [rows], the size of a step

    def encode(self, source: Input, count: int) -> Floats:
        """Return [count, dimensions] for that many contexts or replies."""
        rows, weights = self._weighted_rows(source)
        starts = source.owners.searchsorted(np.arange(count + 1))
        vectors = np.empty((count, self.table.shape[1]), np.float32)
        for i in range(count):
            own = slice(starts[i], starts[i + 1])
            vectors[i] = weights[own] @ self.table.take(rows[own], axis=0).astype(np.float32)
        return np.asarray(vectors / np.sqrt((vectors * vectors).sum(1, keepdims=True) + 1e-12))

    def encode_one(self, source: Input) -> Floats:
        """Return [dimensions] for a single context, more quickly than `encode`."""
        rows, weights = self._weighted_rows(source)
        vector = weights @ self.table.take(rows, axis=0).astype(np.float32)
        return np.asarray(vector / (math.sqrt(vector @ vector) + 1e-6))

    def _weighted_rows(self, source: Input) -> tuple[Ints, Floats]:
        rows = self.rows[source.fields, source.ids]
        return rows, source.weights * self.steps.take(rows)


@dataclass(frozen=True)
class SmartReply:
    settings: SmartReplySettings
    featurizer: Featurizer
    towers: Towers
    sample_contexts: Floats  # [samples, dimensions], from training

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        h_x, buckets, weights = self._encode_context(context)
        in_context = np.bincount(buckets, weights, KEYWORD_BUCKETS)
        source = self.featurizer.replies(replies)
        owners, buckets, weights = source.keywords()
        shared = np.bincount(owners, in_context[buckets] * weights, len(replies))
        h_y = self.towers.encode(source, len(replies))
        scores = h_y @ h_x - self._genericness(h_y) + self.settings.keyword_weight * shared
        return np.asarray(scores, np.float32)

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        source = self.featurizer.replies([examples[0].reply for examples in examples_by_wording])
        h_y = self.towers.encode(source, len(examples_by_wording))
        owners, buckets, weights = source.keywords()
        postings = SparseRows.of(buckets, owners, weights, KEYWORD_BUCKETS)
        _, basis = np.linalg.eigh(sum(v.T @ v / len(v) for v in (self.sample_contexts, h_y)))
        if len(h_y) > _MAX_EXACT_REPLIES:
            basis = basis[:, -_SEARCHED_DIMENSIONS:]
        dense = {"basis": basis, "vectors": h_y @ basis, "crowding": self._genericness(h_y)}
        return dense | nest("keywords", vars(postings))

    def search(self, context: Context, index: Arrays) -> Floats:
        h_x, buckets, weights = self._encode_context(context)
        h_x = h_x @ index["basis"]
        # The product is quicker in column-major order. Only the first search has to convert.
        vectors = index["vectors"] = np.asfortranarray(index["vectors"])
        scores = np.empty(len(vectors), np.float32)
        for i in range(0, len(vectors), _BLOCK):
            np.matmul(vectors[i : i + _BLOCK], h_x, out=scores[i : i + _BLOCK])
        scores -= index["crowding"]
        if len(buckets):
            postings = SparseRows.within(index, "keywords")
            postings.add_to(scores, buckets, self.settings.keyword_weight * weights)
        return scores

    def points(self, replies: Sequence[str], index: Arrays) -> Floats:
        """Return the replies as points. Shared rare n-grams are left out, being no dot product."""
        h_y = self.towers.encode(self.featurizer.replies(replies), len(replies))
        return np.column_stack([h_y @ index["basis"], -self._genericness(h_y)])

    def query(self, context: Context, index: Arrays) -> Floats:
        return np.append(self._encode_context(context)[0] @ index["basis"], np.float32(1))

    @cached_property
    def _encode_context(self) -> Callable[[Context], tuple[Floats, Ints, Floats]]:
        """Return a context's vector, and its keywords' buckets and weights.

        It is cached, since a context comes again for the templates' index and at each keystroke.
        """
        featurizer, towers = self.featurizer, self.towers

        @lru_cache(maxsize=64)
        def encode(context: Context) -> tuple[Floats, Ints, Floats]:
            source = featurizer.contexts([context])
            return towers.encode_one(source), *source.keywords()[1:]

        return encode

    def _genericness(self, vectors: Floats) -> Floats:
        return genericness(vectors, self.sample_contexts, self.settings.crowd_scale)

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.featurizer.vocabulary))
        arrays |= nest("towers", vars(self.towers)) | {"crowd": self.sample_contexts}
        return Saved(asdict(self.settings), arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(
            SmartReplySettings(**saved.config),
            Featurizer(Vocabulary(**unnest("vocabulary", saved.arrays))),
            Towers(**unnest("towers", saved.arrays)),
            saved.arrays["crowd"],
        )


def genericness(vectors: Floats, contexts: Floats, scale: float) -> Floats:
    """Return how well each reply fits any context: a soft maximum of its cosines with a sample."""
    logits = scale * vectors @ contexts.T
    return np.asarray(np.log(np.exp(logits, out=logits).mean(1)) / scale)
