"""The words that may name a subject, and finding one again in another form or mistyped."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex

from rejoinder.text.languages import pattern, word_list
from rejoinder.text.stems import PREFIX_LENGTH, possible_stems
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, is_unspaced, words

FUNCTION_WORDS = frozenset(words(" ".join(word_list("words.function"))))
EVERYDAY_WORDS = frozenset(words(" ".join(word_list("words.everyday"))))
UNSPACED_FUNCTION_WORDS = pattern("(?V1)<words.function_unspaced>")

_RUN = regex.compile(rf"(?V1){WORDLIKE}+|\p{{Han}}+|[\p{{Katakana}}ー]+|[[{UNSPACED}]--\p{{Han}}]+")
_OFTEN_LEFT_OUT = pattern(
    r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0655]|^<words.attached_articles>(?=...)"
)
_HEAD, _TAIL = 3, 4  # the letters at each end of a word, by which it is looked up
_MIN_MISSPELT, _MAX_MISSPELT = 6, 30  # letters
_MIN_BADLY_MISSPELT = 8  # "lawyer" less a letter is "layer".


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
    """Known words, indexed by their first and their last letters."""

    def __init__(self, known: Iterable[str]) -> None:
        self._by_end: dict[str, list[str]] = {}
        for word in known:
            for end in _ends(word):
                self._by_end.setdefault(end, []).append(word)

    def sharing(self, end: str) -> list[str]:
        return self._by_end.get(end, [])


def similar_words(word: str, lexicons: Sequence[Lexicon]) -> dict[str, float]:
    """Return the known words that may be this one, each with a similarity of up to 1."""
    near = {other for end in _ends(word) for known in lexicons for other in known.sharing(end)}
    if word in near and not word.isalpha() and word.isascii():
        return {word: 1.0}  # A code that is nearly the same is another code.
    return {other: alike for other in near if (alike := _similarity(word, other))}


def _ends(word: str) -> tuple[str, str]:
    """Return a word's two index keys. Another ending or a typo leaves one of them as it was."""
    return "".join(sorted(word[:_HEAD])) + "-", "-" + word[-_TAIL:]


def _similarity(one: str, other: str) -> float:
    """Score two words as forms of one word, as a typo, or as a compound and its part."""
    if one == other:
        return 1.0
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    if len(short) < _HEAD or short[-1].isdigit() or long[-1].isdigit():
        return 0.0
    if possible_stems(one) & possible_stems(other):
        return 0.9
    same = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    ending = len(short) - same
    # Snowball lacks some scripts, such as Korean. There a long common start must do.
    if not short.isascii() and 2 * ending < same and len(long) - same < min(same, PREFIX_LENGTH):
        return 0.9 if same > _HEAD or not ending else 0.3
    if len(long) >= 5 and _is_typo(short[same:], long[same:]):
        # With one letter for another, it is as often a different word: shipping, shopping.
        is_doubtful = len(long) == 5 or short[same + 1 :] == long[same + 1 :]
        return 0.5 if is_doubtful else 0.8
    is_part = len(short) >= 4 and (not ending or long.endswith(short))
    if is_part or same >= max(5, 2 * ending):
        return 0.6 if len(short) > 4 else 0.35
    return 0.0


def _is_typo(short: str, long: str) -> bool:
    """Say whether texts that differ at the start do so by one letter, or two that are swapped."""
    if len(short) != len(long):
        return short == long[1:]
    return short[1:] == long[1:] or (short[:2] == long[1::-1] and short[2:] == long[2:])


def misspellings(word: str) -> set[str]:
    """Return a long word with each obvious typo after its first letter."""
    if not (_MIN_MISSPELT <= len(word) <= _MAX_MISSPELT and word.isalpha()):
        return set()
    is_long = len(word) >= _MIN_BADLY_MISSPELT
    typos = set()
    for i in range(1, len(word)):
        head, letter, rest = word[:i], word[i], word[i + 1 :]
        typos |= {head + rest[:1] + letter + rest[1:], head + letter * 2 + rest}
        if is_long or rest.startswith(letter):
            typos.add(head + rest)
        if is_long and letter in "aeiou":
            typos.update(head + kept + vowel + rest for vowel in "aeiou" for kept in ("", letter))
    return typos.difference(word_list("stems.not_typos"))
