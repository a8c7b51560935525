"""Fragments: texts whose only substance is an open slot, a link, a heading, a lead-in or one step.

They are told by form, so in any language. Word lists only settle the cases that form leaves open.
"""

import re
from functools import cache

from rejoinder.text.languages import pattern, word_list
from rejoinder.text.meaning import is_pleasantry, without_courtesy
from rejoinder.text.slots import LEFT_OPEN, SLOT
from rejoinder.text.tokens import is_unspaced, sentences, words

# "- ", "2. ", "b) ", "B1. ", "(3) ", "Step 4: ", "①", and a number that was taken for a detail.
_MARKER = (
    r"[-*+•◦▪‣·–→]\s|[•・①-⑳]|\d\ufe0f?\u20e3|[(（\[]\d{1,2}[)）\]]|\d{1,2}[、．）]"
    r"|(?:\d{1,2}|[a-hA-H]\d?|\[number\])[.)](?:\s|(?=[^\W\d]{2}))|[^\W\d]{3,8} \d[:.)]\s(?=\D)"
)
ITEM = re.compile(rf"(?m)^[^\S\n]*(?:\*\*)?(?:{_MARKER})")
_LABEL = re.compile(r"([^\W\d]+) \d")  # "Step 4", but also "Error 5" and "Windows 7"
_STEP = pattern(r"(?i)<fragments.steps>")
_REQUEST = pattern(r"(?i)\b<past_answers.requests>\b")
_NAMES_DETAIL = pattern(r"(?i)\b(?:<past_answers.identifiers>|<names.name_words>)\W*$")
_ITEM_IN_LINE = re.compile(r"\s(?:[-•]|\d{1,2}[.)])\s")
_LATER_NUMBER = re.compile(r"\W?(?:[2-9]|1\d)[.)、．）]")
_HEADING = re.compile(r"#{1,6}\s.*|(\*\*|__|==+|--+)[^*_]*[^*_.!?。！？]\1:?|[-=*_]{3,}|【.*】")
_LEAD_IN_END = re.compile(r"[:：][*_\s]*\Z")
_SIGNATURE = re.compile(r"\w+(?:(?: \w+){0,2},)?\s+\[agent name\]\W*")
_URL = re.compile(r"(?<![!-~])[!-~]*?(?:://|www\.)[!-~]*")
_QUESTION_MARK = re.compile("[?？؟]")
_ANSWER = pattern(r"(?i)<meaning.yes>|<meaning.negations>")
_VALUES = LEFT_OPEN - {"name", "handle"}

_MAX_LENGTH = 600  # characters; anything longer says something
_MAX_BEFORE_LEAD_IN = 25  # words
_MAX_POINTER, _MAX_CAPITALS, _MAX_SALUTATION = 3, 2, 3  # words
_UNSPACED_WORD = 3  # characters


def is_fragment(text: str) -> bool:
    """Say whether a text cannot be sent by itself, as "See [link]" and "Try this:" cannot.

    A short reply is none: "Yes.", "ok", "The total is [amount].".
    """
    text = text.strip()
    if len(text) > _MAX_LENGTH or _is_plain(text):
        return False
    if is_lead_in(text) and length_of("".join(sentences(text)[:-1])) <= _MAX_BEFORE_LEAD_IN:
        # After "Please enter your order ID:" it is the customer who goes on.
        return not (_REQUEST.search(text) and _NAMES_DETAIL.search(text))
    if text.endswith((",", "，", "、")) and length_of(text) <= _MAX_SALUTATION:
        return True
    if _SIGNATURE.fullmatch(text):
        return True
    lines = [line.strip() for line in text.split("\n")]
    body = "\n".join(line for line in lines if not is_heading(line))
    return _says_nothing(body) or _is_part_of_list(body.strip()) or _only_points(body)


def is_lead_in(text: str) -> bool:
    """Say whether a text ends by announcing what follows."""
    return bool(_LEAD_IN_END.search(text[-8:]))


def is_heading(line: str) -> bool:
    """Say whether a line is marked as a heading, or is a word or two in capitals."""
    if _HEADING.fullmatch(line):
        return not _QUESTION_MARK.search(line) or line[0] == "#"
    if not line or not all(map(str.isupper, line.replace(" ", ""))):
        return False
    if length_of(line) > _MAX_CAPITALS:
        return False
    return not (is_pleasantry(line) or _ANSWER.fullmatch(line))


def is_bare_link(text: str) -> bool:
    return bool(_URL.search(text) or "[link]" in text) and _says_nothing(text)


def length_of(text: str) -> float:
    """Count the words. In a script without spaces, a few characters make one."""
    return sum(1 / _UNSPACED_WORD if is_unspaced(word) else 1 for word in words(text))


def _is_plain(text: str) -> bool:
    """Pass most replies at little cost, since a whole pool is judged whenever a model is loaded."""
    has_marks = "[" in text or "/" in text or "\n" in text or text.endswith((":", ",", "*", "_"))
    opens_with_word = text[:3].isalpha() and text[1:3].islower()
    return opens_with_word and not has_marks and text.isascii() and not ITEM.match(text)


def _says_nothing(text: str) -> bool:
    return not words(SLOT.sub(" ", _URL.sub(" ", text)))


def _is_part_of_list(text: str) -> bool:
    """Say whether a text is a single item, or a list that lacks its beginning."""
    if not (first := ITEM.match(text)):
        return False
    if (label := _LABEL.match(text)) and not _STEP.fullmatch(label[1]):
        return False
    rest = text[first.end() :]
    has_more = "\n" in rest or len(_ITEM_IN_LINE.findall(rest)) >= (1 if "1" in first[0] else 2)
    return not has_more or bool(_LATER_NUMBER.match(text))


def _only_points(text: str) -> bool:
    """Say whether a text does no more than present an open slot."""
    labels = _VALUES.intersection(SLOT.findall(text))
    if not labels or _URL.search(text):
        return False
    rest = SLOT.sub(" ", text)
    if "link" in labels:
        return length_of(rest) <= _MAX_POINTER or _pointers().issuperset(without_courtesy(rest))
    if _QUESTION_MARK.search(rest):
        return False
    return _pointers().issuperset(words(rest))


@cache
def _pointers() -> frozenset[str]:
    return frozenset(words(" ".join(word_list("fragments.pointers"))))
