"""The n-gram input of the Smart Reply towers, shared by training and serving."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Floats, Ints
from rejoinder.examples.context import Context
from rejoinder.text.ngrams import features, stable_hash
from rejoinder.text.tokens import clip
from rejoinder.text.vocabulary import Bags, Vocabulary

FIELDS = Context._fields
REPLY = len(FIELDS)  # The reply is one more field, after the context's.
RARE_BUCKETS = 2048
KEYWORD_BUCKETS = 1 << 18

_WITH_PIECES = ("latest", "opening", "subject")
_KEYWORD_SHARES = {"latest": 1.0, "opening": 0.5, "subject": 0.5, "earlier": 0.5}
_KEYWORD_SHARE = np.array([_KEYWORD_SHARES.get(field, 0) for field in FIELDS], np.float32)
_LEAST_KEYWORD_IDF = 3.0
_KEYWORD_PADDING = 1000.0  # so that a one-word "ok" does not simply fetch an "ok"
_REPLY_LENGTH = 2000

Hasher = Callable[..., list[int]]
"""`features`, or a version of it that remembers."""


class Input(NamedTuple):
    """Weighted n-grams. A context is one bag for each field in turn; a reply is one bag."""

    bags: Bags
    ids: Ints  # place in the vocabulary; past its end, a bucket for rare n-grams
    weights: Floats
    idf: Floats


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    hasher: Hasher = features

    @property
    def size(self) -> int:
        return self.vocabulary.unknown + RARE_BUCKETS

    def contexts(self, contexts: Sequence[Context]) -> Input:
        return self._weigh([bag for c in contexts for bag in context_hashes(c, self.hasher)])

    def replies(self, replies: Sequence[str]) -> Input:
        return self._weigh([reply_hashes(reply, self.hasher) for reply in replies])

    def _weigh(self, lists: Sequence[Sequence[int]]) -> Input:
        bags = Bags.of(lists)
        places = self.vocabulary.find(bags.hashes)
        is_rare = places == self.vocabulary.unknown
        idf = self.vocabulary.idf[places]
        # Unrelated rare n-grams share a bucket, so it gets less say.
        weights = (1 + np.log(bags.counts, dtype=np.float32)) * np.where(is_rare, 1, idf**0.7)
        ids = places + is_rare * (bags.hashes % RARE_BUCKETS)
        return Input(bags, ids, bags.unit(weights), idf)


def context_hashes(context: Context, hasher: Hasher) -> list[list[int]]:
    """Return a list of hashes for each field."""
    seen: dict[tuple[str, bool], list[int]] = {}  # One message can be in several fields.
    lists: list[list[int]] = []
    for field, texts in zip(FIELDS[:-1], context, strict=False):
        lists.append([])
        for text in texts:
            key = text, field in _WITH_PIECES
            if key not in seen:
                seen[key] = hasher(text, pieces=key[1])
            lists[-1] += seen[key]
    return [*lists, [stable_hash(f"={mark}") for mark in context.turn]]


def reply_hashes(reply: str, hasher: Hasher) -> list[int]:
    return hasher(clip(reply, _REPLY_LENGTH), pieces=True)


def keywords(source: Input, *, of_contexts: bool) -> tuple[Ints, Ints, Floats]:
    """Return the uncommon n-grams as (context or reply, bucket, weight).

    Embeddings learned from a small history know little about rare words, yet a reply that
    repeats the customer's rare word is very likely to belong with it.
    """
    owner, weights = source.bags.bag, source.bags.unit(source.idf**3, padding=_KEYWORD_PADDING)
    if of_contexts:
        owner, field = np.divmod(owner, len(FIELDS))
        weights = weights * _KEYWORD_SHARE[field]
    kept = np.flatnonzero((source.idf > _LEAST_KEYWORD_IDF) & (weights > 0))
    return owner[kept], source.bags.hashes[kept] % KEYWORD_BUCKETS, weights[kept]
