"""Stemming, by the Snowball stemmers that the language files name. Words must come folded.

A text's language is guessed from its common words. A word in another script goes to the stemmer of
that script's best-listed language. Where Snowball has none, a word's first letters are its stem.

A lone word has no language to guess. It gets its script's stemmer and the `stems` lists' endings,
which join a word's forms more precisely than all the Latin-script stemmers together. A Latin-script
language with no file is taken for English or for a neighbour, and is hardly stemmed.
"""

import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache, partial

import Stemmer

from rejoinder.text.language_id import guess_language
from rejoinder.text.languages import by_language, word_list, word_pairs

PREFIX_LENGTH = 5
_CACHED_WORDS = 20_000
_MIN_STEM = 3
_MIN_ASCII_STEM = 5  # Shorter ones are too often other words: "suede" and "sued".
_MIN_PREFIXED = 5  # letters, for a word to lose a prefix

_affixes = cache(word_list)


def stems(wording: Collection[str], language: str | None = None) -> list[str]:
    """Return each word's stem. Give the language, if the words are not a whole text."""
    return [*map(_cached_stem(language or guess_language(wording)), wording)]


@lru_cache(_CACHED_WORDS)
def possible_stems(word: str) -> frozenset[str]:
    """Return what a word's stem may be in any language. Forms of one word share one of these.

    This is for words whose language cannot be told, and it tries the listed endings beside one
    stemmer. Trying every stemmer of the script instead joins too many unrelated words.
    """
    if irregular := word_pairs("stems.irregular").get(word):
        return frozenset([irregular])
    stemmer = _stemmer(_main_language(_script(word)))
    stem = stemmer(word) if stemmer else word
    is_another_word = word[len(stem) :].endswith(_affixes("stems.meaningful"))
    found = set() if is_another_word else {stem, *_underived(stem)}
    if len(word) >= _MIN_PREFIXED:
        found.update(map(word.removeprefix, _affixes("stems.prefixes")))
    shortest = _MIN_ASCII_STEM if word.isascii() else _MIN_STEM
    bare = (word.removesuffix(end) for end in _affixes("stems.endings") if word.endswith(end))
    found.update(stem for stem in bare if len(stem) >= shortest)
    return frozenset([word, *(stem for stem in found if len(stem) >= _MIN_STEM)])


@cache
def _cached_stem(language: str) -> Callable[[str], str]:
    return lru_cache(_CACHED_WORDS)(partial(_stem, language))


def _stem(language: str, word: str) -> str:
    script = _script(word)
    if script not in word_list("language.script", language):
        language = _main_language(script)
    stemmer = _stemmer(language)
    return stemmer(word) if stemmer else word[:PREFIX_LENGTH]


def _underived(stem: str) -> Iterable[str]:
    for ending, plain in word_pairs("stems.derived").items():
        if stem.endswith(ending):
            yield stem.removesuffix(ending) + plain


def _script(word: str) -> str:
    """Return the first word of the first letter's Unicode name, such as "LATIN"."""
    return unicodedata.name(word[0], "").partition(" ")[0] if word else ""


@cache
def _main_language(script: str) -> str:
    """Return the language of a script that lists the most function words, or else ""."""
    codes = [code for code, scripts in by_language("language.script").items() if script in scripts]
    return max(codes, key=lambda code: len(word_list("words.function", code)), default="")


@cache
def _stemmer(language: str) -> Callable[[str], str] | None:
    """Return a language's stemmer, if its file names one that this PyStemmer has."""
    names = [n for n in word_list("language.stemmer", language) if n in Stemmer.algorithms()]
    return Stemmer.Stemmer(names[0], maxCacheSize=0).stemWord if names else None
