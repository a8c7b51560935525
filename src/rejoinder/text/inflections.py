"""Guessing which words are forms of one another, without knowing their language.

Two words count as forms of one word when their stems meet. Words come folded and unaccented.
"""

import re

# An ending, and what stands in its place in the plain word.
_ENGLISH = (("s", ""), ("ies", "y"), ("ied", "y"), ("ed", "e"), ("ing", "e"), ("ying", "ie"))
_ENGLISH_ENDING = re.compile(r"(?:ed|ing|(?<=[sxzh])es)$")
_DOUBLED = re.compile(r"(.{2,}([bdglmnprt]))\2(?:ed|ing|ers?)")
_WOULD_DOUBLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")  # "rated" is no form of "rat".
_IRREGULAR = {"stole": "steal", "stolen": "steal", "fell": "fall", "fallen": "fall"}
_IRREGULAR |= {"broke": "break", "broken": "break", "burnt": "burn", "bled": "bleed"}
_IRREGULAR |= {"took": "take", "taken": "take", "caught": "catch", "children": "child"}

_LATIN_ENDINGS = (
    "e es y ies ed ing ly ic ous ious ion ions ation ations ment ments ulent ulently ulento ulenta "
    "ster sters en er ern em n t te ten et st ung ungen a as o os i ar ir ado ada ados adas ido "
    "ida idos idas ando aron ee ees ez ent are ato ata ati ate ou u om ow ami ach owi ie"
)
_OTHER_ENDINGS = (
    "а я у ю ы и е о ь ом ем ои еи ов ев ам ям ами ями ах ях ыи ии ая ое ые ую ого ому ым ыми ых "
    "ть л ла ли ло ет ит ют ут ος ου ο οι ων ους η ης ες α ας ة ات ون ين ي ים ות ה ों ें"
)
_ENDINGS = frozenset(f"{_LATIN_ENDINGS} {_OTHER_ENDINGS}".split())
_LONGEST_ENDING = max(map(len, _ENDINGS))
_PREFIXES = ("ال", "وال", "بال", "لل", "و", "ب", "ה", "ו", "ל", "ב")
# Everyday words that lie one ending or one slip from a grave one, such as "police" or "contract".
_LOOK_ALIKES = {"policy": "policy", "policies": "policy", "news": "news"}
_EVERYDAY = frozenset({"contact", "compliant"})

_SHORTEST_MISSPELT = 6
_SHORTEST_BADLY_MISSPELT = 8  # "lawyer" less a letter is "layer".
_LONGEST_MISSPELT = 30


def stems(word: str) -> set[str]:
    """Return the word, and what it may be without an ending."""
    if word in _LOOK_ALIKES:
        return {_LOOK_ALIKES[word]}
    if word.isascii():  # Short Latin stems are too often other words: "suede" and "sued".
        found, shortest = _english_stems(word), 5
    else:
        found, shortest = {word, *(word.removeprefix(p) for p in _PREFIXES if len(word) > 4)}, 3
    cuts = range(max(shortest, len(word) - _LONGEST_ENDING), len(word))
    return found | {word[:cut] for cut in cuts if word[cut:] in _ENDINGS}


def _english_stems(word: str) -> set[str]:
    found = {word.removesuffix(end) + plain for end, plain in _ENGLISH if word.endswith(end)}
    if doubled := _DOUBLED.fullmatch(word):
        found.add(doubled[1])
    bare = _ENGLISH_ENDING.sub("", word)
    if not _WOULD_DOUBLE.fullmatch(bare):
        found.add(bare)
    return {word, _IRREGULAR.get(word, word), *(stem for stem in found if len(stem) > 2)}


def misspellings(word: str) -> set[str]:
    """Return a long word with each obvious slip after its first letter."""
    if not (_SHORTEST_MISSPELT <= len(word) <= _LONGEST_MISSPELT and word.isalpha()):
        return set()
    is_long = len(word) >= _SHORTEST_BADLY_MISSPELT
    slips = set()
    for i in range(1, len(word)):
        head, letter, tail = word[:i], word[i], word[i + 1 :]
        slips |= {head + tail[:1] + letter + tail[1:], head + letter * 2 + tail}
        if is_long or tail.startswith(letter):
            slips.add(head + tail)
        if is_long and letter in "aeiou":
            slips.update(head + kept + vowel + tail for vowel in "aeiou" for kept in ("", letter))
    return slips - _EVERYDAY
