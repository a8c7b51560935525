"""Finding a word again under another ending, within a compound, or mistyped, in any language."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex

from rejoinder.text.function_words import FUNCTION_WORDS, UNSPACED_FUNCTION_WORDS
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, is_unspaced, words

_RUN = regex.compile(rf"(?V1){WORDLIKE}+|\p{{Han}}+|[\p{{Katakana}}ー]+|[[{UNSPACED}]--\p{{Han}}]+")
_OFTEN_LEFT_OUT = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0655]|^[وبف]?ال(?=...)")
_HEAD, _TAIL = 3, 4


def terms(text: str) -> list[str]:
    """Return the words that may name a subject, without accents.

    In unspaced scripts they are pairs of characters, and Chinese characters on their own too.
    """
    if text.isascii():
        return [word for word in words(text) if word not in FUNCTION_WORDS]
    found = []
    for run in _RUN.findall(UNSPACED_FUNCTION_WORDS.sub(" ", fold(text))):
        if run in FUNCTION_WORDS:
            continue
        if run.isascii():
            found.append(run)
        elif is_unspaced(run):
            size = 3 if run[0] < "\u3000" else 2  # Thai and its neighbours spell with letters.
            found += [run[i : i + size] for i in range(len(run) - size + 1)]
            found += run if run[0] >= "\u3400" else ""
        else:  # Decomposing also spells Korean syllables out, so that their stems show.
            found.append(_OFTEN_LEFT_OUT.sub("", unicodedata.normalize("NFD", run)))
    return found


class Lexicon:
    def __init__(self, known: Iterable[str]) -> None:
        self._by_end: dict[str, list[str]] = {}
        for word in known:
            for end in _ends(word):
                self._by_end.setdefault(end, []).append(word)

    def sharing(self, end: str) -> list[str]:
        return self._by_end.get(end, [])


def similar_words(word: str, lexicons: Sequence[Lexicon]) -> dict[str, float]:
    """Return the known words that may be this one, each with a likeness of up to 1."""
    near = {other for end in _ends(word) for known in lexicons for other in known.sharing(end)}
    if word in near and not word.isalpha() and word.isascii():
        return {word: 1.0}  # A code that is nearly the same is another code.
    return {other: alike for other in near if (alike := _likeness(word, other))}


def _ends(word: str) -> tuple[str, str]:
    """An ending or a slip leaves one end of a word as it was, or swaps its first letters."""
    return "".join(sorted(word[:_HEAD])) + "-", "-" + word[-_TAIL:]


def _likeness(one: str, other: str) -> float:
    if one == other:
        return 1.0
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    if len(short) < _HEAD or short[-1].isdigit() or long[-1].isdigit():
        return 0.0
    stem = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    ending, long_ending = len(short) - stem, len(long) - stem
    doubled = stem > 0 and long[stem] == long[stem - 1]  # as in ship, shipping
    if 2 * ending < stem and long_ending - doubled < min(stem, 5) - (stem == _HEAD):
        return 0.9 if stem > _HEAD or not ending else 0.3
    if len(long) >= 5 and _is_a_slip(short[stem:], long[stem:]):
        # With one letter for another, it is as often a different word: shipping, shopping.
        is_doubtful = len(long) == 5 or short[stem + 1 :] == long[stem + 1 :]
        return 0.5 if is_doubtful else 0.8
    is_part = len(short) >= 4 and (not ending or long.endswith(short))
    if is_part or stem >= max(5, 2 * ending):
        return 0.6 if len(short) > 4 else 0.35
    return 0.0


def _is_a_slip(short: str, long: str) -> bool:
    """Say whether texts that differ at the start do so by one letter, or two that are swapped."""
    if len(short) != len(long):
        return short == long[1:]
    return short[1:] == long[1:] or (short[:2] == long[1::-1] and short[2:] == long[2:])
