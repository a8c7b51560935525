"""A text as the phrase model reads it: words, slots and the breaks between sentences."""

import re
from functools import lru_cache

import regex

from rejoinder.completion.word_index import spelling
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, WORDLIKE

# These sort before every word, and nothing typed is spelt so.
UNKNOWN, START, BREAK = MARKERS = "\x01", "\x02", "\x03"

_SLOT = SLOT.pattern.replace("(", "(?:", 1)
# A link, a path or an amount is one word, so that it is offered whole or not at all.
_SHAPE = r"{slot}|[$€£]?{letter}(?:[^\s\[{ends}]{{0,200}}{letter})?[%/]?"
_ASCII_WORD = re.compile(f"({_SHAPE.format(slot=_SLOT, letter='[A-Za-z0-9]', ends='')})")
_WORD = regex.compile(
    f"(?V1)([{UNSPACED}]|{_SHAPE.format(slot=_SLOT, letter=WORDLIKE, ends=UNSPACED)})"
)
_BREAK = re.compile(r"[.!?؟।]\S*(?=\s)|[。！？]+|(?=\s*\n)")


def pieces(text: str) -> list[str]:
    """Split into gap, word, gap, ..., word, gap."""
    return (_ASCII_WORD if text.isascii() else _WORD).split(text)


spelt = lru_cache(maxsize=50_000)(spelling)


@lru_cache(maxsize=5000)
def sentence_end(gap: str) -> int | None:
    """Return how much of a gap belongs to the sentence that it ends, or None if it ends none."""
    return found.end() if (found := _BREAK.search(gap[:20])) else None


def read(text: str, *, is_whole: bool = True) -> tuple[list[str], list[str]]:
    """Return the spellings of a text's words and breaks, and each as written, after its gap.

    A text that `is_whole` ends in a break.
    """
    *parts, last = pieces(text)
    spellings: list[str] = []
    written: list[str] = []
    for gap, word in zip(parts[::2], parts[1::2], strict=True):
        if gap != " " and spellings and (end := sentence_end(gap)) is not None:
            spellings.append(BREAK)
            written.append(gap[:end])
            gap = gap[end:]
        spellings.append(spelt(word))
        written.append(gap + word)
    if (end := sentence_end(last + "\n" * is_whole)) is not None and spellings:
        spellings.append(BREAK)
        written.append(last[:end])
    return spellings, written
