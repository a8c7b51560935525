"""Splitting text into words, in any script."""

import re
import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts written without spaces, for use in a character class. Each character is a word."""

LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
WORDLIKE = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"

_WORD = regex.compile(rf"(?V1){WORDLIKE}+|[{UNSPACED}]")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_UNSPACED = regex.compile(f"[{UNSPACED}]")


def fold(text: str) -> str:
    """Remove differences of case and of Unicode spelling."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def words(text: str) -> list[str]:
    """Return the folded runs of letters and digits; in unspaced scripts, the characters."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(fold(text))


def is_unspaced(text: str) -> bool:
    """Say whether the text begins in a script that is written without spaces."""
    return bool(_UNSPACED.match(text))


def clip(text: str, length: int) -> str:
    """Keep both ends of a long text: they hold the subject and the question."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]} {text[-length // 2 :]}"
