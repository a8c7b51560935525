"""Telling whether an address or a name that a customer typed is theirs, another's, or in doubt.

What would fill a slot is theirs. So is an address that they introduce themselves by.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from rejoinder.core.conversation import Message
from rejoinder.privacy.filling import customer_details
from rejoinder.privacy.own_identifiers import names_someone_else, requested_kinds
from rejoinder.text.tokens import clip, fold, words

Owner = Literal["own", "other", "unknown"]

EMAIL = re.compile(r"(?a)(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")
_SEARCHED_LENGTH, _REACH = 4000, 160
_NEAR_WORDS, _FILLER_WORDS = 8, 2  # "Sure, it's ..."

_JUST_BEFORE = r"(?: \w+){0,3}[ ,:<(]*\Z"
_INTRODUCES = re.compile(
    r"(?:\b(?:i am|i'?m|it'?s me|this is|my name is|soy|je suis|ich bin|(?:send|e-?mail) m[ey])"
    rf"|\Afrom:){_JUST_BEFORE}"
)
_CLAIMS = re.compile(r"[ >)]*(?:here\b|is (?:mine|me|my (?:\w+ )?(?:e-?mail|address|login))\b)")
_CORRESPONDS = re.compile(
    r"(?:\b(?:your|them|b?cc|invite|(?:wrote|written|spoke|spoken|speaking|talked) (?:to|with)"
    rf"|e-?mailed|contacted|(?:mails?|messages?) from)|\A(?:to|b?cc):){_JUST_BEFORE}(?<!, )"
    r"|\bnot \Z"
)
_SENTENCE_END = re.compile(r"[.!?。！？](?:\s|$)|(?<!:)(?<!\bto)\n")


def typed_addresses(messages: Sequence[Message]) -> Iterator[tuple[Message, str, Owner]]:
    """Yield each e-mail address that a customer typed, with its message and whose it is."""
    typed = [m for m in messages if m.role == "customer" and "@" in m.text and EMAIL.search(m.text)]
    if not typed:
        return
    # Reading details is slow, so the customer's other messages only mark their turns.
    read = (m if m.role != "customer" or m in typed else Message(m.role, "") for m in messages)
    own = {fold(detail.text) for detail in customer_details(read)}
    question = previous = ""
    for message in messages:
        if message.role == "customer":
            text = fold(clip(message.text, _SEARCHED_LENGTH))
            for match in EMAIL.finditer(text):
                whose = "own" if match[0] in own else owner(text, *match.span(), question, previous)
                yield message, match[0], whose
            previous = message.text[-_REACH:]
        elif message.role in ("agent", "bot"):
            question = previous = message.text[-_REACH:]


def owner(text: str, start: int, end: int, question: str = "", previous: str = "") -> Owner:
    """Say whose the address or name at a place in a folded text is, by its sentence.

    `question` is the agent's last message, and `previous` the last by anyone.
    """
    *earlier, before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])
    after = _SENTENCE_END.split(text[end : end + _REACH])[0]
    introduction = _INTRODUCES.search(before)
    near = introduction[0] if introduction else " ".join(before.split()[-_NEAR_WORDS:])
    if names_someone_else(near) or _CORRESPONDS.search(before):
        return "other"
    if introduction or _CLAIMS.match(after):
        return "own"
    if after.startswith(" is ") and names_someone_else(after):
        return "other"
    is_alone = len(words(before)) <= _FILLER_WORDS and not words(after) and " to " not in before
    if is_alone or "email address" in requested_kinds(question):
        lead_in = next(filter(str.strip, reversed(earlier)), previous)
        return "unknown" if names_someone_else(lead_in) else "own"
    return "unknown"
