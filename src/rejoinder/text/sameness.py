"""When two replies are the same. There are four degrees, from the strictest to the loosest.

same spelling     only spacing, case and punctuation differ, and no link or amount does
same id           the same words in the same order
near-duplicates   only politeness, typos, inflection and word order differ
paraphrases       mostly the same words, with the same negations and numbers

A block or an edit reaches near-duplicates, where a mistake takes a good reply away. Paraphrases are
only kept from being shown together. A word that no list knows counts as meaningful, so in an
unlisted language two texts are near-duplicates less often, and never wrongly for want of a list.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, SparseRows
from rejoinder.core.template import CACHED_TEMPLATES
from rejoinder.text.languages import pattern, word_list, word_pairs
from rejoinder.text.lexicon import FUNCTION_WORDS, UNSPACED_FUNCTION_WORDS, misspellings
from rejoinder.text.meaning import (
    expand_contractions,
    is_formality,
    is_pleasantry,
    negations_and_numbers,
    polarity,
    stemmed_content,
)
from rejoinder.text.overlap import CLOSE, f1, numbered, similar_pairs
from rejoinder.text.slots import SLOT, slotted_words, without_name_slots
from rejoinder.text.stems import possible_stems
from rejoinder.text.tokens import clauses, fold, unaccented, words

SIMILAR = 0.7  # the word F1 from which two wordings pool their customers, to be admitted
_PARAPHRASE = 0.8  # F1 of all the words, or of the content stems
_RELATED = 0.5  # F1 of the content stems, from which vectors may show a paraphrase
_MAX_COSINE_ASKED = 0.6  # Where replies are canned, the usual cosine is nearly 1.
_TOKEN = re.compile(r"[^\s，。！？、]+")
_LITERAL = re.compile(r"[\d./@]")  # a number, a link or an address
# These may be left out, or exchanged for one another.
_FILLERS = frozenset(words(" ".join(word_list("sameness.fillers"))))
# These may be added, but not exchanged: "before" is not "after".
_MINOR = FUNCTION_WORDS.union(word_list("sameness.minor"))
_JOINERS = frozenset(word_list("sameness.joiners"))
_FUTURE = pattern(r"\b<sameness.future>\b")
_DOUBLED = re.compile(r"(.)(?=\1)")
_MAX_ADDED_SHARE, _MIN_ADDED = 0.25, 2
_PREFIX_LENGTH = 3
_SHORT_WORD = 5


@dataclass(frozen=True)
class Wording:
    """A text, with what comparing it needs. Each part is worked out once, on first use."""

    text: str

    @cached_property
    def wording_id(self) -> str:
        return reply_id(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return numbered(words(SLOT.sub(" ", self.text)))

    @cached_property
    def content_stems(self) -> frozenset[str]:
        return stemmed_content(self.text)

    @cached_property
    def negations_and_numbers(self) -> tuple[int, tuple[str, ...]]:
        return negations_and_numbers(self.text)

    @cached_property
    def substance(self) -> "_Substance":
        return _substance(self.text)

    @cached_property
    def is_pleasantry(self) -> bool:
        return is_pleasantry(self.text)

    @cached_property
    def polarity(self) -> int:
        return polarity(self.text)


@lru_cache(CACHED_TEMPLATES)
def as_wording(text: str) -> Wording:
    """Return a Wording that is shared by all who compare this text."""
    return Wording(text)


@lru_cache(maxsize=10_000)
def spelling(text: str) -> tuple[str, ...]:
    """Return a text without its spacing, its sentences' punctuation and its words' case.

    Unlike a reply's id, it tells pay.shop.example from pay-shop.example, and $5 from €5.
    """
    tokens = (token.rstrip(".,;:!?") for token in _TOKEN.findall(text))
    return tuple(token if _LITERAL.search(token) else fold(token) for token in tokens if token)


def reply_id(text: str) -> str:
    """Return a text's id, which is the same in every training."""
    return id_of_words(slotted_words(text))


def id_of_words(wording: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(wording).encode()).hexdigest()[:12]


def are_near_duplicates(a: Wording, b: Wording) -> bool:
    """Say whether every meaningful word of each has its counterpart in the other."""
    return a.substance.is_same(b.substance)


class NearDuplicateIndex:
    """Finds a text's near-duplicates among some wordings, without comparing it with them all."""

    def __init__(self, wordings: Sequence[Wording]) -> None:
        self._wordings = wordings

    def find(self, wording: Wording) -> list[int]:
        """Return the indexes of its near-duplicates, in order."""
        indexes = self._by_key.get(wording.substance.key, ()) if self._wordings else ()
        return [i for i in indexes if are_near_duplicates(wording, self._wordings[i])]

    @cached_property
    def _by_key(self) -> dict[Hashable, list[int]]:
        found: dict[Hashable, list[int]] = {}
        for i, wording in enumerate(self._wordings):
            if wording.text:
                found.setdefault(wording.substance.key, []).append(i)
        return found


def are_paraphrases(a: Wording, b: Wording) -> bool:
    """Say whether they share most of their words or stems, and all negations and numbers."""
    if a.content_stems.isdisjoint(b.content_stems):
        return False
    is_alike = (
        f1(a.content_stems, b.content_stems) >= _PARAPHRASE or f1(a.words, b.words) >= _PARAPHRASE
    )
    return is_alike and a.negations_and_numbers == b.negations_and_numbers


def find_paraphrases(wordings: Sequence[Wording], vectors: Floats | None) -> SparseRows:
    """Return each wording's paraphrases, itself among them. `vectors` help where words differ."""
    stems, all_words = [w.content_stems for w in wordings], [w.words for w in wordings]
    pairs = similar_pairs(stems, stems, _RELATED).tocoo()
    is_same = pairs.data >= _PARAPHRASE - 1e-5
    close = similar_pairs(all_words, all_words, CLOSE)
    if vectors is not None and len(typical := _cosines(vectors, close.tocoo())):
        # Vectors tell when replies are used, not what they say: two different answers to one
        # question have much the same vector. So they only settle pairs with related stems.
        enough = min(float(np.median(typical)), _MAX_COSINE_ASKED)
        is_same[pairs.row != pairs.col] |= _cosines(vectors, pairs) >= enough
    pairs.data = is_same.astype(np.float32)
    pairs = (pairs + (close >= _PARAPHRASE - 1e-5)).tocoo()
    labels: dict[object, int] = {}
    group = np.array(
        [labels.setdefault(w.negations_and_numbers, len(labels)) for w in wordings], int
    )
    pairs.data *= group[pairs.row] == group[pairs.col]
    pairs.eliminate_zeros()
    return SparseRows.from_scipy(pairs)


def _cosines(vectors: Floats, pairs: Any) -> Floats:
    """Return the cosine of each pair of two different replies."""
    one, other = pairs.row[pairs.row != pairs.col], pairs.col[pairs.row != pairs.col]
    blocks = np.array_split(np.arange(len(one)), len(one) // 50_000 + 1)
    return np.concatenate([np.vecdot(vectors[one[i]], vectors[other[i]]) for i in blocks])


class _Substance(NamedTuple):
    """What is left of a text for comparing near-duplicates."""

    key: Hashable  # Texts that say the same have the same key, so they can be looked up by it.
    words: tuple[str, ...]  # in order, without politeness

    def is_same(self, other: "_Substance") -> bool:
        if self.key != other.key or _are_exchanged(self.words, other.words):
            return False
        mine, theirs = Counter(self.words), Counter(other.words)
        left, right = [*(mine - theirs).elements()], [*(theirs - mine).elements()]
        for word in list(left):
            if twin := next((found for found in right if _are_one_word(word, found)), None):
                left.remove(word)
                right.remove(twin)
        if left and right:
            return False
        added = left or right
        is_little = len(added) <= max(
            _MIN_ADDED, _MAX_ADDED_SHARE * min(mine.total(), theirs.total())
        )
        return is_little and all(map(_is_minor, added))


@lru_cache(maxsize=20_000)
def _substance(text: str) -> _Substance:
    plain = expand_contractions(fold(without_name_slots(text)))
    if not is_pleasantry(plain):
        plain = "\n".join(c for c in clauses(plain) if not is_formality(c) or _FUTURE.search(c))
    synonyms = word_pairs("sameness.synonyms")
    kept = tuple(
        part
        for word in slotted_words(plain)
        if word not in _FILLERS
        for part in (synonyms[word].split() if word in synonyms else [word])
    )
    initials = "".join(sorted(unaccented(word)[0] for word in kept if not _is_minor(word)))
    return _Substance((negations_and_numbers(text), initials or stemmed_content(text)), kept)


def _are_exchanged(one: Sequence[str], other: Sequence[str]) -> bool:
    """Say whether two words have changed roles, as in "from savings to checking"."""
    changed = [i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b]
    if len(one) != len(other) or len(changed) != 2:
        return False
    first, last = changed
    is_exchange = (one[first], one[last]) == (other[last], other[first])
    return is_exchange and not _JOINERS.issuperset(one[first + 1 : last])


@lru_cache(maxsize=100_000)
def _is_minor(word: str) -> bool:
    return bool(_MINOR & possible_stems(word) or UNSPACED_FUNCTION_WORDS.fullmatch(word))


def _are_one_word(one: str, other: str) -> bool:
    if min(len(one), len(other)) >= _SHORT_WORD:  # A short word with another accent is another.
        one, other = unaccented(one), unaccented(other)
    if one[0] == "[" or other[0] == "[":
        return False
    share_a_stem = not possible_stems(one).isdisjoint(possible_stems(other))
    return share_a_stem or _is_typo(one, other) or _is_typo(other, one)


def _is_typo(typed: str, meant: str) -> bool:
    """Say whether a word is another, mistyped. A new letter near the start may be a prefix.

    In Polish, "włączony" is on, and "wyłączony" is off.
    """
    same = next((i for i, letter in enumerate(typed) if letter != meant[i : i + 1]), len(typed))
    if same < _PREFIX_LENGTH and sorted(_DOUBLED.sub("", typed)) != sorted(_DOUBLED.sub("", meant)):
        return False
    lacks_vowel = meant[same : same + 1] in "aeiou" and typed[same:] == meant[same + 1 :]
    return (lacks_vowel and same < len(typed) >= _SHORT_WORD) or typed in misspellings(meant)
