"""Texts as hashed n-grams. The hash is stable, so a saved model holds numbers and no words.

Saved models depend on every detail here: a change needs a new model format.
"""

import re
import zlib
from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from rejoinder.core.arrays import Ints
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, is_unspaced

_TOKEN = regex.compile(
    rf"(?V1)(?i:{SLOT.pattern.replace('(', '(?:')})|[\w.+-]{{1,64}}@[\w.-]+"
    rf"|{WORDLIKE}+|[{UNSPACED}]|[?!\p{{Sc}}\p{{So}}]"
)
# The same tokens, found several times faster.
_ASCII_TOKEN = re.compile(rf"{SLOT.pattern.lower().replace('(', '(?:')}|[a-z0-9]+|[?!$]")
# Habits that tell one agent's voice from another's: spacing, punctuation, capitals.
_HABIT = re.compile(r"[^\w\s\[\]]{1,3} {0,2}(?=\w)|  | i | [?!.,]|(?<=[\w,] )[A-Z]\w+|^\w+\W")
_LONG_NUMBER = re.compile(r"\d{3,}")
_PIECE_LENGTH = 4
_MASK = 0xFFFFFFFF


def tokens(text: str) -> list[str]:
    """Return words, slots, emoji and telling punctuation, with identifiers reduced to a shape."""
    is_plain = text.isascii() and "@" not in text
    found = (_ASCII_TOKEN if is_plain else _TOKEN).findall(fold(text))
    return [token if token.isalpha() or len(token) == 1 else _shape(token) for token in found]


def stable_hash(feature: str) -> int:
    return zlib.crc32(feature.encode())


def fingerprints(ids: Iterable[str]) -> Ints:
    """Return what a model keeps of the conversations that it saw."""
    return np.array([*map(stable_hash, ids)], np.uint32)


def word_ngrams(found: list[str]) -> tuple[list[int], list[int]]:
    """Return the hashes of the unigrams, and of the bigrams including both ends of the text."""
    unigrams = list(map(zlib.crc32, map(str.encode, found)))
    return unigrams, [(a * 0x9E3779B1 + b) & _MASK for a, b in pairwise([1, *unigrams, 2])]


def features(text: str, *, pieces: bool) -> "array[int]":
    """Return the hashes of unigrams, bigrams and habits, and perhaps of pieces of words.

    Pieces bridge typos and inflections. In unspaced scripts they are character trigrams.
    """
    found = tokens(text)
    unigrams, bigrams = word_ngrams(found)
    hashes = unigrams + bigrams + _habits(text, len(found))
    if pieces:
        for token in found:
            hashes += _pieces(token)
        # Enough of a long number to notice it being repeated, and too little to recover it.
        hashes += [stable_hash(f"%{stable_hash(n) % 1000}") for n in _LONG_NUMBER.findall(text)]
        if not text.isascii():
            triples = zip(found, bigrams, unigrams[1:], strict=False)
            hashes += [(ab * 0x85EBCA6B + c) & _MASK for b, ab, c in triples if is_unspaced(b)]
    return array("I", hashes)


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
def _pieces(token: str) -> tuple[int, ...]:
    if len(token) <= 3 or token[0] in "<[":
        return ()
    word = f"({token[:30]})"
    starts = range(len(word) - _PIECE_LENGTH + 1)
    return tuple(stable_hash(f"#{word[i : i + _PIECE_LENGTH]}") for i in starts)
