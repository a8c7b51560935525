"""Hiding card numbers, passwords, PINs and keys, in plain text or HTML, before anything is stored.

A mask can't be undone, so a value goes only if its form proves it a secret (`cards`, `keys`) or
the text gives it as one (`announcements`).

Every imported message comes through here, so quick tests rule out most of them first. Every
repeat in these patterns is bounded or anchored, so a search takes linear time. A repeated group
is made atomic, not possessive, which early releases of Python 3.11 match wrongly (Debian 12's too).
"""

import re
from collections.abc import Callable, Iterable, Iterator

from rejoinder.privacy.masking.announcements import (
    announced,
    answered,
    is_announcement,
    may_name_secret,
)
from rejoinder.privacy.masking.cards import card_numbers, security_codes
from rejoinder.privacy.masking.keys import command_passwords, keys, link_passwords
from rejoinder.privacy.masking.markup import Span, Visible
from rejoinder.privacy.masking.values import Look, is_other_number, look

__all__ = ["announced_codes", "is_announcement", "mask", "repeat_masker", "secrets"]

CARD, CODE = "[card number]", "[code]"
MAX_ROUNDS = 8
MAX_QUESTION_LENGTH = 600  # A request comes at the end.
MAX_REPEATED_SECRETS = 100  # in one conversation; any others are still masked where announced
MIN_REPEATED_LENGTH, MIN_REPEATED_WORD_LENGTH = 4, 6

_UNNAMED = re.compile(r"[\d<&=:]")  # A secret without a name has one of these in or around it.


def mask(text: str, question: str = "") -> str:
    """Replace the secrets in a text. `question` is the message that the text answers."""
    return _hide(text, question)[0] if _may_hold_secret(text, question) else text


def secrets(text: str, question: str = "") -> list[str]:
    """Return what `mask` would hide, each value once and as it was written."""
    return list(dict.fromkeys(_hide(text, question)[1]))


def announced_codes(text: str) -> Iterator[Span]:
    """Yield the places of the PINs, passwords and keys that the text introduces, in order."""
    visible = Visible(text)
    return map(visible.source, announced(visible.text))


def repeat_masker(values: Iterable[str], texts: Iterable[str]) -> Callable[[str], str]:
    """Return a function that hides these secrets where a conversation repeats them unannounced.

    A word or a number may recur by chance. So a word stays if it is short, or if the
    conversation's `texts` also use it in a name, as in "postgres://". A number stays where it is
    plainly something else, as in "error 4031".
    """
    whole = "\n".join(texts)
    telling = [value for value in dict.fromkeys(values) if len(value) >= MIN_REPEATED_LENGTH]
    telling = [v for v in telling[:MAX_REPEATED_SECRETS] if not _recurs_by_chance(v, whole)]
    if not telling:
        return lambda text: text
    any_value = "|".join(map(re.escape, sorted(telling, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![a-zA-Z\d])(?:{any_value})(?![a-zA-Z\d])")

    def slot(repeat: re.Match[str]) -> str:
        if re.fullmatch(r"(?:\d[ .-]{0,3}){13,19}", repeat[0]):
            return CARD
        if repeat[0].isdecimal() and is_other_number(repeat.string, *repeat.span()):
            return repeat[0]
        return CODE

    return lambda text: pattern.sub(slot, text)


def _recurs_by_chance(value: str, conversation: str) -> bool:
    if look(value) > Look.ORDINARY or re.search(r"[\d ]", value):
        return False
    word = re.escape(value)
    in_name = rf"(?i){word}(?:://|[_./-]\w|:\d)|\w[_./-]{word}|(?://|user\w{{0,4}}\W{{1,8}}){word}"
    return len(value) < MIN_REPEATED_WORD_LENGTH or bool(re.search(in_name, conversation))


def _may_hold_secret(text: str, question: str) -> bool:
    question = question[-MAX_QUESTION_LENGTH:]
    if may_name_secret(text) or may_name_secret(question):
        return True
    return " -" in text or bool(_UNNAMED.search(text))  # An option may take a password.


def _hide(text: str, question: str) -> tuple[str, list[str]]:
    """Return the masked text, and the values that it hides."""
    hidden: list[str] = []
    for _ in range(MAX_ROUNDS):  # One mask can uncover another, as in a run of numbers.
        pieces, position = [], 0
        for (start, end), slot in _find(text, question):
            hidden.append(text[start:end])
            pieces += [text[position:start], slot]
            position = end
        if not pieces:
            break
        text = "".join([*pieces, text[position:]])
    return text, hidden


def _find(text: str, question: str) -> Iterator[tuple[Span, str]]:
    """Yield each secret's place and slot, in order. Of two that overlap, the first wins."""
    visible, question = Visible(text), question[-MAX_QUESTION_LENGTH:]
    shown = visible.text
    cards = card_numbers(shown, question)
    codes = [
        *security_codes(shown, cards),
        *keys(shown),
        *command_passwords(shown),
        *announced(shown),
    ]
    if question:
        codes += answered(shown, question)
    found = [(visible.source(span), CARD) for span in cards]
    found += [(visible.source(span), CODE) for span in codes]
    found += [(span, CODE) for span in link_passwords(text)]  # A link's address is not visible.
    position = 0
    for (start, end), slot in sorted(found, key=lambda each: (each[0][0], -each[0][1])):
        if start >= position:
            yield (start, end), slot
            position = end
