"""Naming a text's language."""

from collections.abc import Collection

from rejoinder.text.ngrams import tokens

_READ_LENGTH = 600
_MIN_TOKENS = 4


def language_code(stated: str) -> str:
    """Turn "pt_BR" into "pt"."""
    return stated.strip().lower().replace("_", "-").partition("-")[0]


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
