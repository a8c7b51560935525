"""The n-gram input of the Smart Reply towers, shared by training and serving."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.examples.context import Context
from rejoinder.text.ngrams import features, stable_hash
from rejoinder.text.tokens import clip
from rejoinder.text.vocabulary import Bags, Vocabulary


class Field(NamedTuple):
    """One of the bags that a context is made of."""

    texts: Callable[[Context], tuple[str, ...]]
    weight: float  # What is further back counts for less, and is less easily memorised.
    keyword_weight: float = 0.0
    with_pieces: bool = False


FIELDS = (
    Field(lambda c: c.latest[-1:], 1.0, keyword_weight=1.0, with_pieces=True),
    Field(lambda c: c.latest[:-1], 0.7, keyword_weight=1.0, with_pieces=True),
    Field(lambda c: c.subject, 0.7, keyword_weight=0.5, with_pieces=True),
    Field(lambda c: c.opening, 0.6, keyword_weight=0.5, with_pieces=True),
    Field(lambda c: c.earlier, 0.5, keyword_weight=0.5),
    Field(lambda c: c.begun, 1.0),
    Field(lambda c: c.asked[-1:], 1.0),
    Field(lambda c: c.said[-3:-1], 0.4),
    Field(lambda c: c.said, 0.6),
    Field(lambda c: c.turn, 0.5),
)
REPLY = len(FIELDS)  # The reply is one more field, after the context's.
RARE_BUCKETS = 2048
KEYWORD_BUCKETS = 1 << 18

_WEIGHTS = np.array([field.weight for field in FIELDS], np.float32)
_KEYWORD_WEIGHTS = np.array([field.keyword_weight for field in FIELDS], np.float32)
_MIN_KEYWORD_IDF = 4.5
_KEYWORD_PADDING = 1000.0  # so that a one-word "ok" does not simply fetch an "ok"
_REPLY_LENGTH = 2000

Hasher = Callable[..., Sequence[int]]
"""A version of `features` that remembers, since one message is in several fields."""

# Each turn of a conversation brings its earlier messages again.
_recent_features = lru_cache(maxsize=8192)(features)


class Input(NamedTuple):
    """Weighted n-grams. A context is one bag for each field in turn; a reply is one bag."""

    bags: Bags
    ids: Ints  # place in the vocabulary; past its end, a bucket for rare n-grams
    weights: Floats
    idf: Floats


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    hasher: Hasher = _recent_features

    @property
    def size(self) -> int:
        return self.vocabulary.unknown + RARE_BUCKETS

    def contexts(self, contexts: Sequence[Context]) -> Input:
        source = self._weigh([bag for c in contexts for bag in context_hashes(c, self.hasher)])
        return source._replace(weights=source.weights * _WEIGHTS[source.bags.bag % len(FIELDS)])

    def replies(self, replies: Sequence[str]) -> Input:
        return self._weigh([reply_hashes(reply, self.hasher) for reply in replies])

    def _weigh(self, lists: Sequence[Sequence[int]]) -> Input:
        bags = Bags.of(lists)
        places = self.vocabulary.find(bags.hashes)
        is_rare = places == self.vocabulary.unknown
        idf = self.vocabulary.idf.take(places)
        # Unrelated rare n-grams share a bucket, so it gets less say.
        weights = np.sqrt(idf)
        weights[is_rare] = 1
        weights *= 1 + np.log(bags.counts, dtype=np.float32)
        places[is_rare] += bags.hashes[is_rare] % RARE_BUCKETS
        return Input(bags, places, bags.unit(weights), idf)


def context_hashes(context: Context, hasher: Hasher) -> list[Sequence[int]]:
    """Return a list of hashes for each field."""
    lists: list[Sequence[int]] = []
    for field in FIELDS[:-1]:
        hashes = array("I")
        for text in field.texts(context):
            hashes.extend(hasher(text, pieces=field.with_pieces))
        lists.append(hashes)
    return [*lists, turn_hashes(context)]


def turn_hashes(context: Context) -> list[int]:
    return [stable_hash(f"={mark}") for mark in context.turn]


def reply_hashes(reply: str, hasher: Hasher) -> Sequence[int]:
    return hasher(clip(reply, _REPLY_LENGTH), pieces=True)


def keywords(source: Input, *, of_contexts: bool) -> tuple[Ints, Ints, Floats]:
    """Return the uncommon n-grams as (context or reply, bucket, weight).

    Embeddings learned from a small history know little about rare words, yet a reply that
    repeats the customer's rare word is very likely to belong with it.
    """
    owner, weights = (
        source.bags.bag,
        source.bags.unit(source.idf * source.idf**2, padding=_KEYWORD_PADDING),
    )
    if of_contexts:
        owner, field = np.divmod(owner, len(FIELDS))
        weights = weights * _KEYWORD_WEIGHTS[field]
    (kept,) = ((source.idf > _MIN_KEYWORD_IDF) & (weights > 0)).nonzero()
    return owner[kept], source.bags.hashes[kept] % KEYWORD_BUCKETS, weights[kept]
