"""Splitting text into words, in any script."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts written without spaces, for use in a character class. Each character is a word."""

LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
WORDLIKE = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"

_WORD = regex.compile(rf"(?V1){WORDLIKE}+|[{UNSPACED}]")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_LATIN_WORD = re.compile(r"[^\W_]+")  # several times quicker than `_WORD`, but blind to marks
_BEYOND_LATIN = re.compile(r"[^\x00-\u02af\u2000-\u206f]")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SENTENCE = re.compile(r".*?(?:(?<=[.!?؟।])\s+|[。！？\n]+\s*|\Z)", re.DOTALL)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_LINE_OF_ITS_OWN = re.compile(r"(?<=[.!?。！？])[^\S\n]*\n(?![-*•\d])")


def fold(text: str) -> str:
    """Remove differences of case and of Unicode spelling."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def words(text: str) -> list[str]:
    """Return the folded runs of letters and digits; in unspaced scripts, the characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = fold(text)
    return (_WORD if _BEYOND_LATIN.search(text) else _LATIN_WORD).findall(text)


def is_unspaced(text: str) -> bool:
    """Say whether the text begins in a script that is written without spaces."""
    return bool(_UNSPACED.match(text))


def word_parts(wording: Sequence[str]) -> set[str]:
    """Return the words. Without spaces a word's ends are unknown, so pairs stand in for words."""
    pairs = (a + b for a, b in pairwise(wording) if is_unspaced(a) and is_unspaced(b))
    return {*wording, *pairs}


def sentences(text: str) -> list[str]:
    """Each keeps the space that follows it, so that they join up to the text."""
    return [sentence for sentence in _SENTENCE.findall(text) if sentence]


def paragraphs(text: str) -> list[str]:
    """Split at blank lines; in a text without any, where a sentence ends a line outside a list."""
    if "\n" not in text:
        return [text]
    parts = (_BLANK_LINE if _BLANK_LINE.search(text) else _LINE_OF_ITS_OWN).split(text)
    return [part.strip() for part in parts if part.strip()]


def clip(text: str, length: int) -> str:
    """Keep both ends of a long text: they hold the subject and the question."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]} {text[-length // 2 :]}"
