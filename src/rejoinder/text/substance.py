"""Telling whether two texts say the same, but for politeness, typos, inflection and word order.

Every word of substance needs its counterpart. A word that no list knows counts as substance, so in
an unlisted language two texts are the same less often, and never wrongly for want of a list.
"""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from rejoinder.text.function_words import FUNCTION_WORDS, UNSPACED_FUNCTION_WORDS
from rejoinder.text.inflections import misspellings, stems
from rejoinder.text.meaning import content_stems, is_formality, is_pleasantry, negations_and_numbers
from rejoinder.text.slots import NAMES, SLOT, slotted_words
from rejoinder.text.tokens import fold, words

# These may be left out, or exchanged for one another.
_FILLERS = frozenset(
    words(
        """a an the am is are be been being have has do does s m re ve please pls plz kindly just
        hi hello hey dear there thanks ok okay alright oh well so also and sorry sure great good
        nice lovely wonderful perfect awesome very really much
        hola gracias por favor el la los las un una hallo danke bitte der das ein eine bonjour merci
        le les une svp ciao grazie favore il olá obrigado obrigada alstublieft bedankt het een
        proszę prosimy dziękuję dziękujemy witam prosím děkuji lütfen merhaba teşekkürler kiitos
        здравствуйте спасибо пожалуйста 请 請"""
    )
)
# These may be added, but not exchanged: "before" is not "after".
_MINOR = FUNCTION_WORDS | {"right", "quickly", "currently", "actually", "simply", "unfortunately"}
_SPELLINGS = {"could": "can", "may": "can", "would": "can", "ll": "will", "shall": "will"}
_SPELLINGS |= {"we": "i", "us": "me", "our": "my", "u": "you", "您": "你"}
_CONTRACTIONS = {"won't": "will not", "can't": "can not", "cannot": "can not", "n't": " not"}
_CONTRACTION = regex.compile("|".join(_CONTRACTIONS))
_CLAUSE_BREAK = regex.compile(r"[.!?,;:](?![!-~])|[\n。、]| [-–—] ")
_PROMISE = regex.compile(r"\b(?:will|ll)\b")
_ACCENT = regex.compile("[\u0300-\u036f]")
_DOUBLED = regex.compile(r"(.)(?=\1)")
_STROKES = str.maketrans("łøđı", "lodi")
_JOINERS = frozenset({"or", "y", "o", "und", "oder", "et", "ou", "e", "и", "или"})
_MAX_ADDED_SHARE, _MIN_ADDED = 0.25, 2
_PREFIX_LENGTH = 3
_SHORT_WORD = 5


class Substance(NamedTuple):
    key: Hashable  # Texts that say the same have the same key, so they can be looked up by it.
    words: tuple[str, ...]  # in order, without politeness

    def is_same(self, other: "Substance") -> bool:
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
def substance(text: str) -> Substance:
    plain = SLOT.sub(lambda slot: " " if slot[1] in NAMES else slot[0], text)
    plain = _CONTRACTION.sub(lambda short: _CONTRACTIONS[short[0]], fold(plain))
    if not is_pleasantry(plain):
        clauses = _CLAUSE_BREAK.split(plain)
        plain = "\n".join(c for c in clauses if not is_formality(c) or _PROMISE.search(c))
    kept = tuple(
        _SPELLINGS.get(word, word) for word in slotted_words(plain) if word not in _FILLERS
    )
    initials = "".join(sorted(_unaccented(word)[0] for word in kept if not _is_minor(word)))
    return Substance((negations_and_numbers(text), initials or content_stems(text)), kept)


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
    return not _MINOR.isdisjoint(stems(word)) or bool(UNSPACED_FUNCTION_WORDS.fullmatch(word))


def _are_one_word(one: str, other: str) -> bool:
    if min(len(one), len(other)) >= _SHORT_WORD:  # A short word with another accent is another.
        one, other = _unaccented(one), _unaccented(other)
    if one[0] == "[" or other[0] == "[":
        return False
    return not stems(one).isdisjoint(stems(other)) or _is_typo(one, other) or _is_typo(other, one)


def _is_typo(typed: str, meant: str) -> bool:
    """A prefix of one letter can reverse a word: "włączony" is on, and "wyłączony" is off."""
    same = next((i for i, letter in enumerate(typed) if letter != meant[i : i + 1]), len(typed))
    if same < _PREFIX_LENGTH and sorted(_DOUBLED.sub("", typed)) != sorted(_DOUBLED.sub("", meant)):
        return False
    lacks_vowel = meant[same : same + 1] in "aeiou" and typed[same:] == meant[same + 1 :]
    return (lacks_vowel and same < len(typed) >= _SHORT_WORD) or typed in misspellings(meant)


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word.translate(_STROKES)))
    return unicodedata.normalize("NFC", bare) or word
