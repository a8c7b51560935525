"""Names that are everyday words too, which a small history cannot show by itself."""

import re

from rejoinder.text.tokens import fold, words

_MODALS = frozenset({"will", "may", "can"})
WORD_NAMES = _MODALS | frozenset(
    words(
        """bill mark grant chase hope rose sue rob pat jack drew miles penny price page chip frank
        grace faith joy art ray max rich dawn summer april june august amber ruby crystal pearl ivy
        brown white black green gray grey young long short day week case cash park hall wood stone
        bell cook best love post rice lane hill field ward booth carry wade chance guy major"""
    )
)
_DETERMINER = re.compile(
    r"(?i)\b(?:an?|the|y?our|my|his|their|its|each|every|any|next|last|first|final|latest|new"
    r"|full|monthly|per|\d+) \Z"
)
_BEFORE_VERB = re.compile(r"(?i)\b(?:i|we|they|will|can|could|not|please|\w+['’](?:ll|t)) \Z")
_INFINITIVE = re.compile(r"(?i)\bto \w+ (?:an?|the|y?our?|this|that|it|them)\b")
_QUESTION = re.compile(r"(?i) (?:i|we|you|it|this|that|the|there) [^.!?\n]{1,200}\?")
_ANOTHER_WORD = re.compile(r" (?!i\b)\w")
_CALLING = re.compile(r"(?i)\b(?:hi|hello|hey|dear|thanks|thank you|sorry|ok|okay),? \Z")


def is_plain_word(text: str, start: int, end: int) -> bool:
    """Say whether the neighbours show a word, as in "we will" and "your bill". Doubt says no."""
    word, before = text[start:end], text[max(0, start - 20) : start]
    if fold(word) not in WORD_NAMES or _CALLING.search(before):
        return False
    if fold(word) in _MODALS and _QUESTION.match(text, end):
        return word.islower() or before.rstrip(" ")[-1:] in ("", ".", "!", "?", "\n")
    if not word.islower():
        return False
    if _DETERMINER.search(before) or _INFINITIVE.match(text, max(0, start - 3)):
        return True
    is_verb = word in _MODALS or _BEFORE_VERB.search(before)
    return bool(is_verb and _ANOTHER_WORD.match(text, end))
