"""The n-gram input of the default model, shared by training and serving.

A context is one bag of n-grams for each of `FIELDS`, and a reply is one bag. Saved models depend
on every detail here.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.examples.context import Context
from rejoinder.text.ngrams import Bags, Vocabulary, features, stable_hash
from rejoinder.text.tokens import clip


class Field(NamedTuple):
    """One of the bags that a context is made of."""

    texts: Callable[[Context], tuple[str, ...]]
    weight: float  # Older messages count for less, so that they are less easily memorised.
    keyword_weight: float = 0.0
    with_pieces: bool = False  # of words, which bridge typos and inflections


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
TURN = len(FIELDS) - 1  # how far along the conversation is
REPLY = len(FIELDS)  # The reply is one more field, after the context's.
RARE_BUCKETS = 2048  # for the n-grams outside the vocabulary
KEYWORD_BUCKETS = 1 << 18

_WEIGHTS = np.array([*(field.weight for field in FIELDS), 1], np.float32)
_KEYWORD_WEIGHTS = np.array([*(field.keyword_weight for field in FIELDS), 1], np.float32)
_MIN_KEYWORD_IDF = 4.5
_KEYWORD_PADDING = 1000.0  # so that a one-word "ok" does not simply fetch an "ok"
_REPLY_LENGTH = 2000  # characters
_HASH_TABLE_SIZE = 1 << 17

Hasher = Callable[[str, bool], Sequence[int]]
"""A cached version of `features`, since one message is in several fields and many contexts."""

_recent_features = lru_cache(maxsize=8192)(features)


class Input(NamedTuple):
    """Weighted n-grams. Each array has an entry for each distinct n-gram of each bag."""

    bags: Bags
    owners: Ints  # the number of the context or the reply
    fields: Ints
    ids: Ints  # the index in the vocabulary or, past its end, a bucket for rare n-grams
    weights: Floats
    idf: Floats

    def keywords(self) -> tuple[Ints, Ints, Floats]:
        """Return the uncommon n-grams as (owner, bucket, weight).

        Embeddings learned from a small history know little about rare words, yet a reply that
        repeats the customer's rare word is very likely to belong with it.
        """
        weights = self.bags.unit(self.idf * self.idf * self.idf, padding=_KEYWORD_PADDING)
        weights *= _KEYWORD_WEIGHTS.take(self.fields)
        (kept,) = np.logical_and(self.idf > _MIN_KEYWORD_IDF, weights).nonzero()
        return self.owners[kept], self.bags.hashes[kept] % KEYWORD_BUCKETS, weights[kept]


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    hasher: Hasher = _recent_features

    @property
    def size(self) -> int:
        return self.vocabulary.unknown + RARE_BUCKETS

    def contexts(self, contexts: Sequence[Context]) -> Input:
        bags = Bags.of(
            [
                field_hashes(number, field.texts(context), self.hasher)
                for context in contexts
                for number, field in enumerate(FIELDS)
            ]
        )
        return self._weigh(bags, *np.divmod(bags.bag, len(FIELDS)))

    def replies(self, replies: Sequence[str]) -> Input:
        return self.field(REPLY, [(reply,) for reply in replies])

    def field(self, field: int, contents: Sequence[Sequence[str]]) -> Input:
        """Featurise one field alone, given its texts in each of several examples."""
        bags = Bags.of([field_hashes(field, texts, self.hasher) for texts in contents])
        return self._weigh(bags, bags.bag, np.full(len(bags.bag), field))

    def _weigh(self, bags: Bags, owners: Ints, fields: Ints) -> Input:
        ids = self._find(bags.hashes)
        idf, weights = self.vocabulary.idf.take(ids), self._ngram_weights.take(ids)
        weights = bags.unit(weights * (1 + np.log(bags.counts, dtype=np.float32)))
        (rare,) = (ids == self.vocabulary.unknown).nonzero()
        ids[rare] += bags.hashes[rare] % RARE_BUCKETS
        return Input(bags, owners, fields, ids, weights * _WEIGHTS.take(fields), idf)

    def _find(self, hashes: Ints) -> Ints:
        """Return what `Vocabulary.find` does. A hash table spares most n-grams its search."""
        ids = self._hash_table.take(hashes & (_HASH_TABLE_SIZE - 1))
        (missed,) = (self.vocabulary.hashes.take(ids) != hashes).nonzero()
        ids[missed] = self.vocabulary.find(hashes[missed])
        return ids

    @cached_property
    def _hash_table(self) -> Ints:
        """The id of one n-gram for each ending of a hash."""
        table, known = np.zeros(_HASH_TABLE_SIZE, np.intp), self.vocabulary.hashes
        table[known & (_HASH_TABLE_SIZE - 1)] = np.arange(len(known))
        return table

    @cached_property
    def _ngram_weights(self) -> Floats:
        """The root of the IDF. Unrelated rare n-grams share a bucket, so those weigh only 1."""
        return np.append(np.sqrt(self.vocabulary.idf[:-1]), np.float32(1))


def field_hashes(field: int, texts: Sequence[str], hasher: Hasher) -> Sequence[int]:
    """Return the n-grams of one field of a context, or of a reply."""
    if field == TURN:
        return turn_hashes(texts)
    if field == REPLY:
        return hasher(clip(texts[0], _REPLY_LENGTH), True)
    if len(texts) == 1:
        return hasher(texts[0], FIELDS[field].with_pieces)
    hashes = array("I")
    for text in texts:
        hashes.extend(hasher(text, FIELDS[field].with_pieces))
    return hashes


@lru_cache(maxsize=4096)
def turn_hashes(labels: Sequence[str]) -> Sequence[int]:
    return array("I", [stable_hash(f"={label}") for label in labels])
