"""Telling a text's language: quickly by its commonest words, or surely by py3langid's model."""

from collections import Counter
from collections.abc import Collection
from functools import cache

from rejoinder.text.languages import by_language
from rejoinder.text.ngrams import tokens
from rejoinder.text.tokens import words

_READ_LENGTH = 600
_MIN_TOKENS = 4


def language_code(stated: str) -> str:
    """Turn "pt_BR" into "pt"."""
    return stated.strip().lower().replace("_", "-").partition("-")[0]


def guess_language(wording: Collection[str]) -> str:
    """Return the language whose file lists most of these words as common. English wins ties."""
    languages_of, foreign = _common_words()
    if foreign.isdisjoint(wording):
        return "en"
    votes = Counter(code for word in wording for code in languages_of.get(word, ()))
    return min(votes, key=lambda code: (-votes[code], code != "en", code))


def identify(text: str) -> str:
    """Return the code of a text's likeliest language."""
    from py3langid import classify  # Slow to import.

    return str(classify(text[:_READ_LENGTH])[0])


def identify_among(text: str, codes: Collection[str]) -> str | None:
    """Return the likeliest of these languages, or None if the text is too short to tell."""
    from py3langid import rank

    if len(tokens(text := text[:_READ_LENGTH])) < _MIN_TOKENS:
        return None
    return next((str(code) for code, _ in rank(text) if code in codes), None)


@cache
def _common_words() -> tuple[dict[str, set[str]], frozenset[str]]:
    """Return the languages in which each word is common, and those words that English lacks."""
    languages_of: dict[str, set[str]] = {}
    for lists in by_language("words.function"), by_language("language.common_words"):
        for code, entries in lists.items():
            for word in words(" ".join(entries)):
                languages_of.setdefault(word, set()).add(code)
    return languages_of, frozenset(w for w, codes in languages_of.items() if "en" not in codes)
