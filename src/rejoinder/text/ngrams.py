"""Texts as hashed n-grams, as bags of those, and a vocabulary that counts them.

The hash is stable, so a saved model holds numbers and no words. Saved models depend on every detail
of the tokens and the hashes: a change needs a new model format.
"""

import re
import zlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import regex

from rejoinder.core.arrays import Floats, Ints
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, is_unspaced

_TOKEN = regex.compile(
    rf"(?V1)(?i:{SLOT.pattern.replace('(', '(?:')})|[\w.+-]{{1,64}}@[\w.-]+"
    rf"|{WORDLIKE}+|[{UNSPACED}]|[?!\p{{Sc}}\p{{So}}]"
)
# Two faster ways to the same tokens. The second knows no slots.
_ASCII_TOKEN = re.compile(rf"{SLOT.pattern.lower().replace('(', '(?:')}|[a-z0-9]+|[?!$]")
_ASCII_TOKENS = bytes(c if bytes([c]).isalnum() or c in b"?!$" else ord(" ") for c in range(256))
# Habits that tell one agent's voice from another's: spacing, punctuation, capitals.
# Most branches begin with a single character, by which a search is quick to rule them out.
_HABIT = re.compile(
    r"[^\w\s\[\]][^\w\s\[\]]{0,2} {0,2}(?=\w)| (?: |i |[?!.,])|[A-Z](?<=[\w,] .)\w+|^\w+\W"
)
_LONG_NUMBER = re.compile(r"\d\d\d+")
_PIECE_LENGTH = 4
_MASK = 0xFFFFFFFF
_DOCUMENTS_AT_ONCE = 2000


def tokens(text: str) -> list[str]:
    """Return words, slots, emoji and telling punctuation, with identifiers reduced to a shape."""
    text = fold(text)
    if not text.isascii() or "@" in text:
        found = _TOKEN.findall(text)
    elif "[" in text:
        found = _ASCII_TOKEN.findall(text)
    else:
        spaced = text.encode().translate(_ASCII_TOKENS).decode()
        found = spaced.replace("?", " ? ").replace("!", " ! ").replace("$", " $ ").split()
    return [token if token.isalpha() or len(token) == 1 else _shape(token) for token in found]


def stable_hash(feature: str) -> int:
    return zlib.crc32(feature.encode())


def fingerprints(ids: Iterable[str]) -> Ints:
    """Hash conversations' ids, which is all that a model keeps of them."""
    return np.array([*map(stable_hash, ids)], np.uint32)


def word_ngrams(found: list[str]) -> tuple[list[int], list[int]]:
    """Return the hashes of the unigrams, and of the bigrams including both ends of the text."""
    unigrams = list(map(zlib.crc32, map(str.encode, found)))
    return unigrams, [(a * 0x9E3779B1 + b) & _MASK for a, b in pairwise([1, *unigrams, 2])]


def features(text: str, pieces: bool) -> "array[int]":
    """Return the hashes of unigrams, bigrams and habits, and perhaps of pieces of words.

    Pieces bridge typos and inflections. In unspaced scripts they are character trigrams.
    """
    found = tokens(text)
    unigrams, bigrams = word_ngrams(found)
    hashes = array("I", unigrams + bigrams + _habits(text, len(found)))
    if pieces:
        hashes.frombytes(b"".join(map(_pieces, found)))
        # Enough of a long number to notice it being repeated, and too little to recover it.
        for number in _LONG_NUMBER.findall(text):
            hashes.append(stable_hash(f"%{stable_hash(number) % 1000}"))
        if not text.isascii():
            triples = zip(found, bigrams, unigrams[1:], strict=False)
            hashes.extend((ab * 0x85EBCA6B + c) & _MASK for b, ab, c in triples if is_unspaced(b))
    return hashes


def _shape(token: str) -> str:
    if "@" in token:
        return "<address>"
    if token.isdigit():
        return token if len(token) < 3 else f"<{min(len(token), 11)} digits>"
    return "<code>" if any(map(str.isdigit, token)) else token


def _habits(text: str, length: int) -> list[int]:
    text = text.strip()
    outline = _outline(text[:1], text[-1:], ((length + 1) ** 2).bit_length())
    return [*outline, *map(_habit_hash, dict.fromkeys(_HABIT.findall(text)))]


@lru_cache(maxsize=5000)
def _outline(first: str, last: str, size: int) -> tuple[int, ...]:
    first, last = _kind(first), _kind(last)
    return tuple(map(_habit_hash, [f"{first}…", f"…{last}", f"{first}…{last}", str(size)]))


@lru_cache(maxsize=5000)
def _habit_hash(habit: str) -> int:
    return stable_hash(f"~{habit}")


def _kind(character: str) -> str:
    return "A" if character.isupper() else "a" if character.isalnum() else character


@lru_cache(maxsize=16_000)
def _pieces(token: str) -> bytes:
    """Return the hashes of a word's pieces, packed, since bytes are quick to join."""
    if len(token) <= 3 or token[0] in "<[":
        return b""
    word = f"({token[:30]})"
    starts = range(len(word) - _PIECE_LENGTH + 1)
    return array("I", [stable_hash(f"#{word[i : i + _PIECE_LENGTH]}") for i in starts]).tobytes()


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
        unread, total, distinct = iter(documents), 0, [np.empty(0, np.uint32)]
        while chunk := [*islice(unread, _DOCUMENTS_AT_ONCE)]:
            distinct.append(Bags.of(chunk).hashes.astype(np.uint32))
            total += len(chunk)
        hashes, counts = np.unique(np.concatenate(distinct), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:max_size])
        kept = kept[counts[kept] >= min_count]
        counts = np.append(counts[kept], 0).astype(np.int32)
        idf = np.log((total + 2) / (counts + 1)).astype(np.float32)
        return cls(np.append(hashes[kept].astype(np.int64), 1 << 32), counts, idf)

    @property
    def unknown(self) -> int:
        return len(self.hashes) - 1

    def find(self, hashes: Ints) -> Ints:
        """Return each hash's index, or `unknown`."""
        indexes = self.hashes.searchsorted(hashes)
        indexes[self.hashes.take(indexes) != hashes] = self.unknown
        return indexes
