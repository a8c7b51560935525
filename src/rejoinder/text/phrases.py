"""Finding a lead's phrases in a text, in any script. A phrase is never read as a pattern."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, count, pairwise

import regex

from rejoinder.text.languages import pattern, word_list
from rejoinder.text.lexicon import misspellings
from rejoinder.text.stems import possible_stems
from rejoinder.text.tokens import UNSPACED, fold, unaccented, words

_CACHED_WORDS = 20_000
_CACHED_TEXTS = 60_000
_MIN_PART = 2  # letters of a compound, so that "it's cam" is no scam

# Korean particles are written onto the word before them, so each syllable stands alone too.
_ALONE = rf"{UNSPACED}\p{{Hangul}}"
_RUN = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_ALONE}]]+"
_PIECE = regex.compile(rf"(?V1){_RUN}(?:(?<=\d)[.,](?=\d){_RUN})*|\S")
_ASCII_PIECE = re.compile(r"[a-z0-9]+(?:(?<=\d)[.,]\d[a-z0-9]*)*|\S")
_WORD = regex.compile(rf"(?V1){_RUN}|[{_ALONE}]")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
_HYPHEN = re.compile(r"[-‐](?<=[^\W\d].)(?=[^\W\d])")
_SCHEME = re.compile(r"\b(?:https?://(?:www\.)?|www\.)")
_VERB_ENDING = pattern("<stems.verb_endings>$")


class Phrases:
    """A set of phrases, matched at word boundaries whatever the case and spacing.

    So "chargeback", "charge-back" and "charge back" all find each other.

    Inflected phrases also match other forms of their words and obvious typos, and ignore
    punctuation and accents. The time taken hardly depends on the number of phrases.
    """

    def __init__(self, phrases: Iterable[str], *, inflected: bool) -> None:
        self._finder = _InflectedPhrases(phrases) if inflected else LiteralPhrases(phrases)

    def found_in(self, text: str) -> bool:
        return self._finder.found_in(text)


@dataclass(slots=True)
class _Trie:
    branches: dict[str, "_Trie"] = field(default_factory=dict)
    ends_phrase: bool = False

    def add(self, steps: Iterable[str]) -> None:
        node = self
        for step in steps:
            node = node.branches.setdefault(step, _Trie())
        node.ends_phrase = node is not self

    def after(self, steps: Iterable[str]) -> "_Trie | None":
        node = self
        for step in steps:
            if step not in node.branches:
                return None
            node = node.branches[step]
        return node


class LiteralPhrases:
    """Phrases spelt without their spaces, which must begin and end where a text's pieces do."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._root = _Trie()
        for phrase in phrases:
            self._root.add("".join(_pieces(phrase)).removesuffix("/"))
        self._opened_by = lru_cache(_CACHED_WORDS)(self._root.after)

    def found_in(self, text: str) -> bool:
        return bool(self._root.branches) and self._is_among(_pieces(text))

    def indexes_in(self, texts: Iterable[str]) -> list[int]:
        """Return the indexes of the texts that hold a phrase. It is quick for texts seen before."""
        return [i for i, text in enumerate(texts) if self._is_among(_cached_pieces(text))]

    def _is_among(self, pieces: Sequence[str]) -> bool:
        for start in compress(count(), map(self._opened_by, pieces)):
            node, end = self._opened_by(pieces[start]), start + 1
            while node:
                if node.ends_phrase:
                    return True
                node, end = node.after(pieces[end]) if end < len(pieces) else None, end + 1
        return False


class _InflectedPhrases:
    """Phrases as runs of words, each of which stands for any word that shares a stem with it."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._root = _Trie()
        listed, compounds = set[str](), set[str]()
        for phrase in phrases:
            steps = _plain_words(_VERB_ENDING.sub("", phrase.strip()))
            self._root.add(steps)
            listed.update(steps)
            for i, compound in _compounds(steps):
                self._root.add([*steps[: i - 1], compound, *steps[i + 1 :]])
                compounds.add(compound)
        self._by_stem: dict[str, list[str]] = {}
        for word in listed | compounds:
            for stem in possible_stems(word) | (misspellings(word) if word in listed else set()):
                self._by_stem.setdefault(stem, []).append(word)
        self._heads = {word[:end] for word in listed for end in range(_MIN_PART, len(word))}
        self._read_as = lru_cache(_CACHED_WORDS)(self._listed_forms)
        self._as_head = lru_cache(_CACHED_WORDS)(self._listed_heads)

    def found_in(self, text: str) -> bool:
        steps = _plain_words(text) if self._root.branches else []
        begun = [[self._root]]  # at each boundary between words
        for i, word in enumerate(steps):
            reached = _following(begun[i], forms) if (forms := self._read_as(word)) else []
            for head in self._as_head(steps[i - 1]) if i and len(word) >= _MIN_PART else ():
                if forms := self._read_as(head + word):
                    reached += _following(begun[i - 1], forms)
            if reached and any(node.ends_phrase for node in reached):
                return True
            begun.append([*reached, self._root])
        return False

    def _listed_forms(self, word: str) -> set[str]:
        return {form for stem in possible_stems(word) for form in self._by_stem.get(stem, ())}

    def _listed_heads(self, word: str) -> set[str]:
        """Return the forms of a word with which a listed one begins, as "charge" for "charged"."""
        return self._heads & possible_stems(word)


def _following(nodes: list[_Trie], forms: set[str]) -> list[_Trie]:
    return [node.branches[form] for form in forms for node in nodes if form in node.branches]


def _compounds(steps: Sequence[str]) -> list[tuple[int, str]]:
    """Return each word written onto the one before it, with its index."""
    pairs = enumerate(pairwise(steps), 1)
    return [(i, "".join(pair)) for i, pair in pairs if min(map(len, pair)) >= _MIN_PART]


def _pieces(text: str) -> list[str]:
    """Return the words, whole numbers and single signs of a text."""
    text = _HYPHEN.sub(" ", fold(text if text.isascii() else _INVISIBLE.sub("", text)))
    if "://" in text or "www." in text:
        text = _SCHEME.sub(" ", text)
    return (_ASCII_PIECE if text.isascii() else _PIECE).findall(text)


@lru_cache(_CACHED_TEXTS)
def _cached_pieces(text: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, _pieces(text)))


def _plain_words(text: str) -> list[str]:
    if text.isascii():
        return words(text)
    return _WORD.findall(unaccented(fold(_INVISIBLE.sub("", text))))


def starter_phrases(topic: str) -> tuple[str, ...]:
    """Return customers' words for injury, legal threats or fraud, if a topic is named for one."""
    return tuple(
        phrase
        for kind in ("injury", "legal", "fraud")
        if _InflectedPhrases(word_list(f"stop_topics.{kind}_names")).found_in(topic)
        for phrase in word_list(f"stop_topics.{kind}")
    )
