"""Comparing texts by their words: BM25, idf-weighted bags of words, and links.

Every word is hashed, so that an index holds no word of its texts.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from urllib.parse import unquote

import numpy as np

from rejoinder.core.arrays import Arrays, Flags, Floats, Ints, Ragged, SparseRows
from rejoinder.text.lexicon import terms
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import fold, words

# Cosines of two `BagsOfWords`. Unlike word F1, they tell whether long answers give the same fix.
CLOSE_COSINE = 0.15  # They share several rare words, which random answers hardly ever do.
DUPLICATE_COSINE = 0.6  # They are one answer in two wordings.

_K1, _B = 1.2, 0.75
_STEM_LENGTH = 5  # On support tickets this did as well as Snowball, and it needs no language.
_GOOD_MATCH_TERMS = 3
_MAX_POSTINGS = 150_000  # read for one query, the rarest terms' first
_COMPOUND = re.compile(r"(?<![\w.-])v?([a-z\d]{1,40}+(?:[._-][a-z\d]{1,40}+){1,8})")
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_CODE = re.compile(r"[\d_]")
_LINK = re.compile(r"(?i)https?://(?:www\.)?([^\s/?#]+)([^\s?#<>\"')\]]*)(?:\?([^\s#<>\"')]*))?")
_ID_IN_QUERY = re.compile(r"(?i)(?:^|&)(?:p|\w*id|article)=(\w+)")
_ID_BEFORE_TITLE = re.compile(r"\d{5,}(?=-)")
_ENDING = re.compile(r"(?:/index)?(?:\.(?:html?|php|md))?[/.,;:!]*$")


def hashed_terms(text: str) -> list[int]:
    """Return the hashes of the stems of a text's content words, and of its codes."""
    text = SLOT.sub(" ", text)
    stems = [
        term.removesuffix("s")[:_STEM_LENGTH] if term.isalpha() else term for term in terms(text)
    ]
    return [*map(stable_hash, stems + _compound_codes(text))]


@lru_cache(maxsize=60_000)
def cached_terms(text: str) -> Sequence[int]:
    """Return `hashed_terms` of a template or a passage. One edit reindexes them all."""
    return array("I", hashed_terms(text))


def hashed_codes(text: str) -> list[int]:
    """Return the hashes of a text's error codes and versions, which must match exactly."""
    rest = _COMPOUND.sub(" ", fold(text))
    plain = [term for term in terms(rest) if len(term) > 2 and _CODE.search(term)]
    return [*map(stable_hash, plain + _compound_codes(text))]


def _compound_codes(text: str) -> list[str]:
    """Return codes such as "ERR_NO_DISK" whole, and "128.5.1esr" as "128.5.1"."""
    found = filter(_CODE.search, _COMPOUND.findall(fold(text))) if _CODE.search(text) else ()
    return [version[0] if (version := _VERSION.match(code)) else code for code in found]


def link_keys(text: str) -> list[int]:
    """Return a hash of each link's host and page, ignoring locales, sections and anchors."""
    keys = []
    for host, path, query in _LINK.findall(text) if "://" in text else ():
        page = _ENDING.sub("", unquote(path)[-300:]).rpartition("/")[2]
        if numbered := _ID_BEFORE_TITLE.match(page):  # Its title may have been edited since.
            page = numbered[0]
        if page := " ".join([page, *_ID_IN_QUERY.findall(query)]).strip():
            keys.append(stable_hash(f"{host} {page}".lower()))
    return keys


@dataclass(frozen=True)
class Bm25:
    """An inverted index, with BM25's term weights worked out in advance."""

    terms: Ints  # ascending
    postings: SparseRows  # [terms, documents]
    size: int  # documents

    @classmethod
    def of(cls, documents: Iterable[Sequence[int]]) -> Self:
        """Index documents, each given as its hashed terms."""
        flat, sizes = array("I"), []
        for document in documents:
            flat.extend(document)
            sizes.append(len(document))
        lengths = np.array(sizes, np.int64)
        keys = np.asarray(flat, np.uint64) << np.uint64(32)
        keys |= np.arange(len(sizes), dtype=np.uint64).repeat(lengths)
        keys, counts = np.unique(keys, return_counts=True)
        columns = keys.astype(np.uint32).astype(np.int32)
        relative = lengths[columns] * len(sizes) / max(1, len(flat))
        weights = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative))
        hashes = (keys >> np.uint64(32)).astype(np.uint32)
        return cls._of_entries(hashes, columns, weights.astype(np.float16), len(sizes))

    @classmethod
    def _of_entries(cls, hashes: Ints, columns: Ints, weights: Floats, size: int) -> Self:
        distinct, starts = np.unique(hashes, return_index=True)
        return cls(distinct, SparseRows(np.append(starts, len(hashes)), columns, weights), size)

    @classmethod
    def within(cls, arrays: Arrays, prefix: str) -> Self:
        postings = SparseRows.within(arrays, f"{prefix}.postings")
        return cls(arrays[f"{prefix}.terms"], postings, int(arrays[f"{prefix}.size"][0]))

    def keeping(self, kept: Flags) -> Self:
        """Return the index of just these documents, with no trace of the others' terms."""
        hashes, old = self.terms.repeat(np.diff(self.postings.starts)), self.postings
        stays, renumbered = kept[old.columns], (kept.cumsum() - 1).astype(np.int32)
        columns = renumbered[old.columns[stays]]
        return self._of_entries(hashes[stays], columns, old.values[stays], int(kept.sum()))

    def followed_by(self, other: "Bm25") -> Self:
        """Return the index of these documents and then the other's."""
        hashes = np.concatenate([i.terms.repeat(np.diff(i.postings.starts)) for i in (self, other)])
        order = np.argsort(hashes, kind="stable")
        columns = np.append(self.postings.columns, other.postings.columns + self.size)[order]
        weights = np.append(self.postings.values, other.postings.values)[order]
        return self._of_entries(hashes[order], columns, weights, self.size + other.size)

    def scores(self, query: Sequence[int]) -> Floats:
        """Return each document's score. A term that the query repeats counts a little more."""
        hashes, repeats = np.unique(np.array(query, np.uint32), return_counts=True)
        starts, ends = self._spans(hashes)
        rarest = np.argsort(ends - starts)
        rarest = rarest[(ends - starts)[rarest].cumsum() <= max(_MAX_POSTINGS, self.size)]
        starts, ends = starts[rarest], ends[rarest]
        weights = np.sqrt(repeats[rarest]) * self._idf(ends - starts)
        spans = [slice(0, 0), *map(slice, starts.tolist(), ends.tolist())]
        columns = np.concatenate([self.postings.columns[span] for span in spans])
        values = np.concatenate([self.postings.values[span] for span in spans])
        totals = np.bincount(columns, values * weights.repeat(ends - starts), self.size)
        return totals.astype(np.float32)

    def scale(self, query: Sequence[int]) -> float:
        """Return a good match's score: for all of a short query's terms, or some of a long one."""
        weights = self._idf(np.maximum(self.counts([*{*query}]), 1))
        return float(weights.sum() / max(1, len(weights) / _GOOD_MATCH_TERMS) ** 0.5) or 1.0

    def counts(self, hashes: Sequence[int] | Ints) -> Ints:
        """Return how many documents hold each term."""
        starts, ends = self._spans(np.array(hashes, np.uint32))
        return ends - starts

    def containing(self, term: int) -> Flags:
        """Return which documents have a term."""
        (start,), (end,) = self._spans(np.array([term], np.uint32))
        found = np.zeros(self.size, bool)
        found[self.postings.columns[start:end]] = True
        return found

    def _spans(self, hashes: Ints) -> tuple[Ints, Ints]:
        """Return where each term's postings start and end. An unknown term has none."""
        rows = (self.terms.searchsorted(hashes, side) for side in ("left", "right"))
        starts, ends = (self.postings.starts[row] for row in rows)
        return starts, ends

    def _idf(self, counts: Ints) -> Floats:
        return np.log1p((self.size - counts + 0.5) / (counts + 0.5))


@dataclass(frozen=True)
class BagsOfWords:
    """Texts as unit vectors with an idf for each word. Methods take texts by their rows."""

    rows: SparseRows  # [texts, hashed words]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        bags = Ragged.of([*map(_hashed_words, texts)], np.uint32)
        distinct, counts = np.unique(bags.items, return_counts=True)
        idfs = np.log((len(texts) + 1) / counts).astype(np.float32)
        weights = idfs[distinct.searchsorted(bags.items)]
        owners = np.arange(len(texts), dtype=np.int32).repeat(np.diff(bags.starts))
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        return cls(SparseRows(bags.starts, bags.items, weights.astype(np.float16)))

    def keeping(self, kept: Flags) -> "BagsOfWords":
        return BagsOfWords(self.rows.keeping(kept))

    def followed_by(self, other: "BagsOfWords") -> "BagsOfWords":
        return BagsOfWords(self.rows.followed_by(other.rows))

    def sizes(self, texts: Ints) -> Ints:
        return self.rows.starts[texts + 1] - self.rows.starts[texts]

    def cosines_among(self, texts: Ints) -> Floats:
        """Return the cosine of each of these texts with each other."""
        sizes, hashes, values = self.rows.take(texts)
        distinct, columns = np.unique(hashes, return_inverse=True)
        dense = np.zeros((len(texts), len(distinct)), np.float32)
        dense[np.arange(len(texts)).repeat(sizes), columns] = values
        return dense @ dense.T

    def cosines_with(self, texts: Ints, other: int) -> Floats:
        """Return the cosine of each of these texts with one other."""
        sizes, hashes, values = self.rows.take(texts)
        _, own, weights = self.rows.take(np.array([other]))
        if not len(own):
            return np.zeros(len(texts))
        positions = own.searchsorted(hashes) % len(own)
        shared = (own[positions] == hashes) * weights[positions].astype(np.float32)
        return _sums(sizes, shared * values)

    def share_within(self, texts: Ints, other: str) -> Floats:
        """Return how much of each of these texts, by idf, another text contains."""
        sizes, hashes, values = self.rows.take(texts)
        return _sums(sizes, np.isin(hashes, _hashed_words(other)) * values.astype(np.float32) ** 2)


def _hashed_words(text: str) -> Ints:
    return np.array(sorted({*map(stable_hash, {*words(SLOT.sub(" ", text))})}), np.uint32)


def _sums(sizes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(np.arange(len(sizes)).repeat(sizes), values, len(sizes)), float)
